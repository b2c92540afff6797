"""The one error that a user can correct."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(Exception):
    """Bad usage, config or input. The text is one line that names the cause and the remedy."""


@contextmanager
def explain_os_error(problem: str, remedy: str) -> Iterator[None]:
    """Turn an OSError into an InputError that reads "problem (cause): remedy"."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{problem} ({error.strerror or error}): {remedy}") from None
