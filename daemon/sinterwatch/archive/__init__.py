"""Key frames kept on disk, each with its verdict."""
