"""The one error that a user can correct."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(Exception):
    """Bad usage, config or input. The text is one line that names the cause and the remedy."""

    def __str__(self) -> str:
        return printable(super().__str__())


def printable(text: str) -> str:
    r"""Show the bytes of a file name that are not UTF-8 as `\xb8`. No message can hold them."""
    try:
        return text.encode(errors="surrogateescape").decode(errors="backslashreplace")
    except UnicodeEncodeError:  # half a surrogate pair, as JSON may hold
        return text.encode(errors="backslashreplace").decode()


@contextmanager
def explain_os_error(problem: str, remedy: str) -> Iterator[None]:
    """Turn an OSError into an InputError that reads "problem (cause): remedy"."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{problem} ({error.strerror or error}): {remedy}") from None
