"""How reports write times, amounts and names."""

from datetime import datetime, tzinfo


def local(time: float, zone: tzinfo, form: str = "%Y-%m-%d %H:%M") -> str:
    return datetime.fromtimestamp(time, zone).strftime(form)


def duration(seconds: float) -> str:
    if (seconds := round(seconds)) < 120:
        return f"{seconds} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes:02} min" if hours else f"{minutes} min"


def percent(share: float) -> str:
    """Rounding never makes it look like all or nothing."""
    text = f"{share:.0%}"
    return {"0%": "<1%", "100%": ">99%"}.get(text, text) if 1e-6 < share < 1 - 1e-6 else text


def toml_key(name: str) -> str:
    """A camera's name has only letters, digits, _ and -, but TOML's bare keys are ASCII."""
    return name if name.isascii() else f'"{name}"'


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
