"""The templates, and how they format times, figures and addresses."""

import zlib
from collections.abc import Iterable
from datetime import datetime, timedelta, tzinfo
from pathlib import Path
from urllib.parse import quote, urlencode

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from sinterwatch import __version__
from sinterwatch.drawing.pictures import zone_stretches
from sinterwatch.drawing.thermal import PALETTE
from sinterwatch.labels.store import usual_classes
from sinterwatch.sinter.settings import FaceSettings
from sinterwatch.web.status import preview_is_current

FOLDER = Path(__file__).parent
NOTHING = "–"


def build_templates(zone: tzinfo) -> Environment:
    def local(time: datetime, form: str = "%Y-%m-%d %H:%M:%S") -> str:
        return time.astimezone(zone).strftime(form)

    templates = Environment(
        loader=FileSystemLoader(FOLDER / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters.update(local=local, age=age, figure=figure, words=words, digest=digest)
    templates.filters.update(duration=duration)
    templates.globals.update(
        link=link,
        in_burn_order=in_burn_order,
        preview_is_current=preview_is_current,
        zone_stretches=zone_stretches,
        version=__version__,
        palette=[f"#{red:02x}{green:02x}{blue:02x}" for blue, green, red in PALETTE[::15]],
    )
    return templates


def link(*steps: str, **query: object) -> str:
    """A local address, in which any text stays one step or one value."""
    path = "/" + "/".join(quote(step, safe="") for step in steps)
    given = {name: value for name, value in query.items() if value is not None}
    return f"{path}?{urlencode(given)}" if given else path


def in_burn_order(classes: Iterable[str], normal: str) -> list[str]:
    """Under, normal and over as the burn advances, then the plant's other classes."""
    names, usual = list(classes), usual_classes(normal)
    return list(dict.fromkeys([name for name in usual if name in names] + names))


def age(elapsed: timedelta) -> str:
    seconds = max(0, elapsed.total_seconds())
    for unit, length in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds // length:.0f} {unit}"
    return f"{seconds:.0f} s"


def duration(seconds: float) -> str:
    hours, minutes = divmod(round(seconds / 60), 60)
    parts = [f"{count} {unit}" for count, unit in ((hours, "h"), (minutes, "min")) if count]
    return " ".join(parts) or f"{seconds:.0f} s"


def figure(value: float | None, form: str = "z.0f", unit: str = "") -> str:
    return NOTHING if value is None else f"{value:{form}} {unit}".rstrip().replace("-", "−")


def words(name: str) -> str:
    return name.replace("_", " ")


def digest(face: FaceSettings) -> str:
    """Goes into a picture's address, so that browsers fetch it anew after a re-aim."""
    return f"{zlib.crc32(face.model_dump_json().encode()):08x}"
