"""The config: its sections put together, and how it is loaded."""
