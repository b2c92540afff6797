"""Refusing what a later release has stored."""

import json

from sinterwatch.errors import InputError


def check_format_version(what: object, version: int, supported: int) -> None:
    if version > supported:
        raise InputError(
            f"{what} has format version {version}, but this release reads only up to "
            f"{supported}: upgrade sinterwatch"
        )


def check_json_version(what: object, text: str | bytes, supported: int) -> None:
    """Check a JSON object's `format_version`. Damaged text is left for the caller to report."""
    try:
        version = int(json.loads(text)["format_version"])
    except ValueError, TypeError, LookupError, OverflowError, RecursionError:
        return
    check_format_version(what, version, supported)
