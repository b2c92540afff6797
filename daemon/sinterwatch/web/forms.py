"""What people type, and what is wrong with it."""

from datetime import UTC, datetime, tzinfo

from sinterwatch.errors import InputError
from sinterwatch.tables.times import DATE, AmbiguousDate, parse_bound


class FieldError(InputError):
    """A form shows it beside that field."""

    def __init__(self, field: str, problem: str) -> None:
        super().__init__(f"{field}: {problem}")
        self.field, self.problem = field, problem


def typed_bound(field: str, text: str, zone: tzinfo, *, is_end: bool) -> datetime:
    """The start or the end of a period. A date alone includes that day."""
    text = text.strip()
    is_date = DATE.fullmatch(text) or (text.isdigit() and len(text) == len("20270314"))
    try:
        if is_date and is_end:
            text = f"{parse_bound(text, UTC):%Y-%m-%d} 24:00"
        return parse_bound(text, zone)
    except AmbiguousDate:
        raise FieldError(
            field, "the order of day and month is unclear: write the date as 2027-03-14"
        ) from None
    except InputError as error:
        raise FieldError(field, str(error)) from None
