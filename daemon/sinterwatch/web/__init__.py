"""The web interface and its JSON API."""
