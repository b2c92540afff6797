"""The worst pallets of a span, as pictures."""

from datetime import tzinfo

import numpy as np

from sinterwatch.archive.store import FrameArchive, read_note
from sinterwatch.drawing.pictures import as_jpeg, face_picture
from sinterwatch.errors import InputError
from sinterwatch.messages.sinter import Verdict
from sinterwatch.reports.page import Figure
from sinterwatch.reports.shift.strand import Pallets, StrandHistory
from sinterwatch.reports.wording import local
from sinterwatch.sinter.settings import FaceSettings

PICTURES = 4
BOX = (480, 160)
CANDIDATES = 5000
# Pallets are shown this far apart, so that one bad burn does not take every place.
APART_SHARE, MAX_APART_SECONDS = 1 / 24, 3600


def worst_pallets(
    history: StrandHistory, face: FaceSettings, zone: tzinfo
) -> tuple[list[Figure], str]:
    """The pictures, and a remark if the very worst cannot be shown."""
    pallets, span = history.pallets, history.span
    archive, ranked = FrameArchive(span.state_dir), _worst_first(pallets)[:CANDIDATES].tolist()
    if not ranked:
        return [], ""
    try:
        kept = archive.kept(pallets.ids[index] for index in ranked)
    except InputError as error:
        return [], f"No frames are shown: {error}."
    apart = min(APART_SHARE * np.ptp(pallets.start), MAX_APART_SECONDS)
    shown: dict[int, Figure] = {}
    for index in (index for index in ranked if pallets.ids[index] in kept):
        distances = abs(pallets.start[list(shown)] - pallets.start[index])
        is_apart = (distances >= apart).all()
        if is_apart and (picture := _picture(archive, pallets.ids[index], face, zone)):
            shown[index] = picture
        if len(shown) == PICTURES:
            break
    if not shown:
        return [], "The archive does not contain their frames."
    remark = "" if ranked[0] in shown else "The archive does not contain the worst one."
    return list(shown.values()), remark


def _worst_first(pallets: Pallets) -> np.ndarray:
    """By severity, then by how far the layer is from the usual one, then by confidence."""
    measured = np.isfinite(pallets.thickness)
    distance = np.zeros(len(measured))
    if measured.any():
        sound = measured & (pallets.severity == 0)
        usual = np.median(pallets.thickness[sound if sound.any() else measured])
        distance[measured] = abs(pallets.thickness[measured] - usual)
    order = np.lexsort((pallets.confidence, distance, pallets.severity))[::-1]
    return order[(measured | (pallets.severity > 0))[order]]


def _picture(
    archive: FrameArchive, verdict_id: str, face: FaceSettings, zone: tzinfo
) -> Figure | None:
    """None if the frame is damaged, or has just been deleted."""
    try:
        entry, frame = archive.entry(verdict_id), archive.frame(verdict_id)
    except InputError:
        return None
    if not (entry and frame and (note := read_note(entry.path))):
        return None
    face = FaceSettings(corners=note.corners) if note.corners else face
    time = local(entry.time.timestamp(), zone, "%m-%d %H:%M:%S")
    return Figure(as_jpeg(face_picture(frame, BOX, face)), f"{time} {_describe(note.verdict)}")


def _describe(verdict: Verdict) -> str:
    names = {"good": verdict.state, "unfamiliar": "unfamiliar"}
    layer = verdict.red_layer
    parts = [names.get(verdict.quality), layer and f"{layer.thickness:.0%}"]
    return " ".join(f"· {part}" for part in parts if part)
