"""The quality flag that a gateway sends with a value."""

from sinterwatch.tables.cells import as_text, fold

_GOOD = frozenset({"true", "ok", "1", *map(str, range(192, 256))})  # the range is OPC DA's
_BAD_WORDS = ("bad", "uncertain", "false", "stale", "invalid")


def quality_text(quality: object) -> str:
    """The same for 192, 192.0 and "192", and in any letter case."""
    return fold(as_text(quality))


def is_good(quality: object) -> bool:
    """For a field that is known to be a quality flag: any value that is not good is bad."""
    text = quality_text(quality)
    return text in _GOOD or text.startswith("good")


def is_bad(quality: object) -> bool:
    """For a field that only has a flag's name. Other text may be a product's grade."""
    text = quality_text(quality)
    return not is_good(text) if text.removeprefix("-").isdecimal() else text.startswith(_BAD_WORDS)
