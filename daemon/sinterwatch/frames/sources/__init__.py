"""Sources of frames, one per module."""
