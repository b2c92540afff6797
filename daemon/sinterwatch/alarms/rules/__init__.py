"""When each stream's alarms are raised and cleared."""
