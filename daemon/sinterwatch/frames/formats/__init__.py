"""Frame file formats, one per module."""
