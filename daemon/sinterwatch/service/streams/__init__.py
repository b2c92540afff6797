"""The streams, a file each. `base.py` says what a stream is."""
