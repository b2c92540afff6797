"""InfraTec's .irb file: counts, with a table that turns them into kelvin."""

import struct
from datetime import UTC, datetime, timedelta

import numpy as np

from sinterwatch.errors import InputError
from sinterwatch.frames.formats.arrays import ABSOLUTE_ZERO, HOTTEST_CELSIUS, MAX_COUNT, RawFrame
from sinterwatch.frames.frame import Calibration, CameraInfo
from sinterwatch.frames.limits import check_size

MAGIC = b"\xffIRB\x00"
_IMAGE_BLOCK = 1
_DAY_ZERO = datetime.fromisoformat("1899-12-30")
_EXPORT = "export single frames from IRBIS as text"

# Offsets within an image block.
_EMISSIVITY = 24
_TABLE = 60
_RANGE = 1176
_SERIALS = (1270, 1534)  # a VarioCAM HD fills the first, an older VarioCAM the second
_TIME = 1624
_PIXELS = 1728


def read_irb(data: bytes) -> RawFrame:
    try:
        return _read_image(data, _find_image(data))
    except (struct.error, ValueError):
        raise InputError("the .irb file is cut short or damaged; copy it again") from None


def _find_image(data: bytes) -> int:
    start, count = struct.unpack_from("<II", data, 25)
    blocks = np.frombuffer(data, "<u4", count * 8, start).reshape(count, 8)
    images = blocks[blocks[:, 0] == _IMAGE_BLOCK]
    if len(images) > 1 or data[5:11] == b"IRBIS ":
        raise InputError(f"the .irb file is a sequence; {_EXPORT}")
    if len(images) == 0:
        raise InputError(f"the .irb file holds no single image; {_EXPORT}")
    return int(images[0, 3])


def _read_image(data: bytes, block: int) -> RawFrame:
    depth, compression, width, height = struct.unpack_from("<4H", data, block)
    if compression:
        raise InputError(f"the .irb file uses compression {compression}; {_EXPORT}")
    if depth != 2:
        raise InputError(f"the .irb file has {depth} bytes a pixel, not 2; {_EXPORT}")
    check_size(width, height)
    pixels = np.frombuffer(data, "<u2", width * height, block + _PIXELS).reshape(height, width)
    kelvin = np.array(struct.unpack_from("<256f", data, block + _TABLE))
    if not (kelvin.min() >= 0 and 0 < kelvin.max() <= HOTTEST_CELSIUS - ABSOLUTE_ZERO):
        raise InputError(f"the .irb file has no usable temperature table; {_EXPORT}")
    table = np.interp(np.arange(MAX_COUNT + 1) / 256, np.arange(256), kelvin) + ABSOLUTE_ZERO
    calibration = Calibration(table=table.astype(np.float32))
    # The copy aligns the pixels, which may start at an odd byte.
    return RawFrame(pixels.copy(), "celsius", _time(data, block), calibration, _camera(data, block))


def _time(data: bytes, block: int) -> datetime | None:
    (days,) = struct.unpack_from("<d", data, block + _TIME)
    if not 30_000 < days < 100_000:  # the camera's clock was never set
        return None
    return (_DAY_ZERO + timedelta(milliseconds=round(days * 86_400_000))).astimezone(UTC)


def _camera(data: bytes, block: int) -> CameraInfo:
    (emissivity,) = struct.unpack_from("<f", data, block + _EMISSIVITY)
    low, high = (k + ABSOLUTE_ZERO for k in struct.unpack_from("<2f", data, block + _RANGE))
    fields = (data[block + at : block + at + 16].partition(b"\0")[0] for at in _SERIALS)
    ranged = ABSOLUTE_ZERO <= low < high <= HOTTEST_CELSIUS
    return CameraInfo(
        serial=next((field.decode("latin-1") for field in fields if field), None),
        range_celsius=(float(round(low)), float(round(high))) if ranged else None,
        emissivity=round(emissivity, 3) if 0 < emissivity <= 1 else None,
    )
