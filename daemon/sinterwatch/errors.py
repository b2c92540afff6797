"""The one error that a user can correct."""


class InputError(Exception):
    """Bad usage, config or input. The text is one line that names the cause and the remedy."""
