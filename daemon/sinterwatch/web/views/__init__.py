"""One file for each view of the web interface."""
