"""What training needs to know of each frame file. An unchanged file is read only once."""

import hashlib
import json
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from pydantic import TypeAdapter

import sinterwatch
from sinterwatch.errors import InputError
from sinterwatch.frames.files import FRAME_SUFFIX, read_frame
from sinterwatch.frames.frame import CameraInfo, Frame, StatedUnit, Unit
from sinterwatch.sinter.face import face_aspect, rectify
from sinterwatch.sinter.manifest import frame_digest
from sinterwatch.sinter.redlayer import measure
from sinterwatch.sinter.settings import WatchSettings
from sinterwatch.training.sinter.cache import FeatureCache
from sinterwatch.training.sinter.workers import in_parallel

THUMBNAIL_SIZE = (48, 32)
# File times can be this coarse, so a newer file could change again and keep its times.
MIN_AGE_SECONDS = 2


@dataclass(frozen=True)
class FrameSummary:
    digest: str
    unit: Unit
    aspect: float  # of the face
    lowest: float
    highest: float
    time: datetime | None  # only where the frame itself says
    camera: CameraInfo
    simulated: bool
    red_layer: tuple[float, ...] | None  # its figures, for a frame in °C


_SUMMARY = TypeAdapter(FrameSummary)


def summarise(
    paths: Sequence[Path], settings: WatchSettings, unit: StatedUnit | None, cache: FeatureCache
) -> list[FrameSummary | InputError]:
    """For each file, its summary or the reason why it cannot be read."""
    context = repr((_code_digest(), time.tzname, time.timezone, settings, unit))
    keys = {path: key for path in paths if (key := _key(path, context))}
    cached = cache.get([*keys.values()])
    stored = {path: cached[key] for path, key in keys.items() if key in cached}
    errors: dict[Path, InputError] = {}

    def read(path: Path) -> None:
        try:
            summary = asdict(_summary(path, settings, unit))
            stored[path] = json.dumps(summary, default=datetime.isoformat).encode()
        except InputError as error:
            errors[path] = error.with_traceback(None)

    list(in_parallel(read, [path for path in paths if path not in stored], "Reading frames"))
    cache.put({k: stored[path] for path, k in keys.items() if path in stored and k not in cached})
    # New summaries also go through JSON, so that the cache's state cannot change a model.
    return [errors.get(p) or _SUMMARY.validate_python(json.loads(stored[p])) for p in paths]


def _key(path: Path, context: str) -> str | None:
    """Any write to the file changes its key. None if the file must not be cached."""
    try:
        status = path.stat()
    except OSError:
        return None
    if time.time() - status.st_ctime < MIN_AGE_SECONDS:
        return None
    # Other formats may take their time from the name, which can differ for a link.
    name = None if path.suffix == FRAME_SUFFIX else path.name
    identity = path.resolve(), name, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return hashlib.sha256(ascii((context, identity)).encode()).hexdigest()


@cache
def _code_digest() -> str:
    """Part of every key, so that no change of a reader or a measurement leaves stale summaries."""
    sources = sorted(Path(sinterwatch.__file__).parent.rglob("*.py"))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    return f"{digest} {cv2.__version__} {np.__version__}"


def _summary(path: Path, settings: WatchSettings, unit: StatedUnit | None) -> FrameSummary:
    frame = read_frame(path, unit)
    thumbnail = np.nan_to_num(rectify(frame, settings.face, THUMBNAIL_SIZE))
    # A file's date says when it was last copied, not when it was taken.
    own_time = frame.clock or abs(frame.time.timestamp() - path.stat().st_mtime) > 1e-3
    return FrameSummary(
        digest=frame_digest(frame),
        unit=frame.unit,
        aspect=face_aspect(frame, settings.face),
        lowest=float(thumbnail.min()),
        highest=float(thumbnail.max()),
        time=frame.time if own_time else None,
        camera=frame.camera,
        simulated=frame.simulated,
        red_layer=_red_layer_figures(frame, settings),
    )


def _red_layer_figures(frame: Frame, settings: WatchSettings) -> tuple[float, ...] | None:
    """Those of a verdict. Where nothing is red, the layer lies on the grate, at the threshold."""
    if (layer := measure(frame, settings)) is None:
        return None
    mean = layer.mean_celsius or settings.red_layer.threshold_celsius
    return layer.thickness, layer.height or 0, layer.peak_celsius, mean, layer.evenness
