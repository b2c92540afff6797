"""Where a frame is kept in the archive."""

from datetime import datetime
from urllib.parse import unquote

from sinterwatch.disk.names import folder_name
from sinterwatch.frames.files import FRAME_SUFFIX


def place_of(camera: str, time: datetime, verdict_id: str) -> str:
    clock = f"{time:%H%M%S.%f}"[:-3]
    return f"{folder_name(camera)}/{time.date()}/{clock}-{folder_name(verdict_id)}{FRAME_SUFFIX}"


def parse_place(place: str) -> tuple[str, datetime, str] | None:
    """Undo `place_of`. None for a file that is not named as ours are."""
    camera, day, name = place.removesuffix(FRAME_SUFFIX).split("/")
    clock, _, verdict_id = name.partition("-")
    try:
        return unquote(camera), datetime.fromisoformat(f"{day}T{clock}Z"), unquote(verdict_id)
    except ValueError:
        return None
