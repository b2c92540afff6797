"""InfraTec's .irb file: counts, with a table that turns them into kelvin."""

import os
import struct
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import BinaryIO

import numpy as np

from sinterwatch.errors import InputError
from sinterwatch.frames.formats.arrays import (
    ABSOLUTE_ZERO,
    HOTTEST_CELSIUS,
    MAX_COUNT,
    RawFrame,
    Stack,
)
from sinterwatch.frames.frame import Calibration, CameraInfo
from sinterwatch.frames.limits import check_size

MAGIC = b"\xffIRB\x00"
_BLOCK_TABLE = 25  # where the header states its offset and length
_MAX_BLOCKS = 2**20
_IMAGE_BLOCK, _VIDEO_BLOCK = 1, 4
_DAMAGED = "the .irb file is incomplete or damaged; copy it again"
_DAY_ZERO = datetime.fromisoformat("1899-12-30")
_EXPORT = "export single frames from IRBIS as text"

# Offsets within an image block.
_EMISSIVITY = 24
_TABLE = 60
_RANGE = 1176
_SERIALS = (1270, 1534)  # a VarioCAM HD fills the first, an older VarioCAM the second
_TIME = 1624
_PIXELS = 1728


def open_irb(file: BinaryIO) -> Stack:
    """One image, or a sequence whose images are all in the file's table of blocks."""
    size = file.seek(0, os.SEEK_END)
    start, count = struct.unpack("<II", _bytes_at(file, _BLOCK_TABLE, 8))
    if count > _MAX_BLOCKS:
        raise InputError(_DAMAGED)
    blocks = np.frombuffer(_bytes_at(file, start, 32 * count), "<u4").reshape(count, 8)
    kinds, _, numbers, offsets, sizes = blocks.astype(int).T[:5]
    is_image = kinds == _IMAGE_BLOCK
    images = offsets[is_image][np.argsort(numbers[is_image], kind="stable")].tolist()
    if not images:
        raise InputError(f"the .irb file contains no single image; {_EXPORT}")
    # A video that the camera made lists its first frame only, and chains the others behind it.
    width, height = struct.unpack("<2H", _bytes_at(file, max(images) + 4, 4))
    listed = max((offsets + sizes).max(), max(images) + _PIXELS + 2 * width * height)
    if (len(images) == 1 and _VIDEO_BLOCK in kinds) or size - listed > width * height:
        raise InputError(
            f"the .irb file is a video recorded by the camera, which is not supported; {_EXPORT}"
        )
    return Stack(len(images), lambda index: _read_image(file, images[index]))


def _bytes_at(file: BinaryIO, offset: int, count: int) -> bytes:
    file.seek(offset)
    if len(data := file.read(count)) < count:
        raise InputError(_DAMAGED)
    return data


def _read_image(file: BinaryIO, block: int) -> RawFrame:
    header = _bytes_at(file, block, _PIXELS)
    depth, compression, width, height = struct.unpack_from("<4H", header)
    if compression:
        raise InputError(
            f"the .irb file uses compression {compression}, which is not supported; {_EXPORT}"
        )
    if depth != 2:
        raise InputError(f"the .irb file has {depth} bytes per pixel, not 2; {_EXPORT}")
    check_size(width, height)
    data = _bytes_at(file, block + _PIXELS, 2 * width * height)
    pixels = np.frombuffer(data, "<u2").reshape(height, width)
    calibration = _calibration(struct.unpack_from("<256f", header, _TABLE))
    return RawFrame(pixels, "celsius", _time(header), calibration, _camera(header))


@lru_cache(maxsize=1)  # the frames of a recording mostly share one
def _calibration(entries: tuple[float, ...]) -> Calibration:
    kelvin = np.array(entries)
    if not (kelvin.min() >= 0 and 0 < kelvin.max() <= HOTTEST_CELSIUS - ABSOLUTE_ZERO):
        raise InputError(f"the .irb file has no usable temperature table; {_EXPORT}")
    table = np.interp(np.arange(MAX_COUNT + 1) / 256, np.arange(256), kelvin) + ABSOLUTE_ZERO
    return Calibration(table=table.astype(np.float32))


def _time(header: bytes) -> datetime | None:
    (days,) = struct.unpack_from("<d", header, _TIME)
    if not 30_000 < days < 100_000:  # the camera's clock was never set
        return None
    return (_DAY_ZERO + timedelta(milliseconds=round(days * 86_400_000))).astimezone(UTC)


def _camera(header: bytes) -> CameraInfo:
    (emissivity,) = struct.unpack_from("<f", header, _EMISSIVITY)
    low, high = (k + ABSOLUTE_ZERO for k in struct.unpack_from("<2f", header, _RANGE))
    fields = (header[at : at + 16].partition(b"\0")[0] for at in _SERIALS)
    ranged = ABSOLUTE_ZERO <= low < high <= HOTTEST_CELSIUS
    return CameraInfo(
        serial=next((field.decode("latin-1") for field in fields if field), None),
        range_celsius=(float(round(low)), float(round(high))) if ranged else None,
        emissivity=round(emissivity, 3) if 0 < emissivity <= 1 else None,
    )
