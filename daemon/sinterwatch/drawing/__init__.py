"""Frames drawn for people, in the web interface and over MQTT."""
