"""Frames drawn for people, on the page and over MQTT."""
