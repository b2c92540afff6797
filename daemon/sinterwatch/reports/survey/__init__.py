"""A survey of recordings: their pallets, found and measured as the daemon would."""
