"""Our own frame file: a checksum, a line of JSON, then the calibration table and the pixels.

Nothing is compressed: sensor noise leaves little to gain, and reading is then a single copy.
"""

import struct
from dataclasses import asdict
from datetime import UTC
from typing import Literal

import numpy as np
from pydantic import AwareDatetime, BaseModel, FiniteFloat

from sinterwatch.disk.versions import check_format_version
from sinterwatch.errors import InputError
from sinterwatch.frames.frame import Calibration, CameraInfo, Frame, Unit
from sinterwatch.frames.limits import check_size

MAGIC = b"SINTERWATCH\n"
VERSION = 1
_PREFIX = struct.Struct("<12sHHQ")  # magic, version, bytes of JSON, checksum of all that follows
_WORD = 8


class _FrameHeader(BaseModel):
    shape: tuple[int, int] | tuple[int, int, Literal[3]]
    dtype: Literal["|u1", "<u2", "<f4", "<f8"]
    unit: Unit
    time: AwareDatetime
    clock: FiniteFloat
    linear: tuple[FiniteFloat, FiniteFloat] | None
    table_entries: int
    camera: CameraInfo
    simulated: bool


def _checksum(words: bytes | bytearray) -> int:
    # A plain sum runs at the speed of memory, and catches flipped bits and unwritten blocks.
    return int(np.frombuffer(words, "<u8", offset=_PREFIX.size).sum())


def encode(frame: Frame) -> bytearray:
    calibration = frame.calibration
    table = np.empty(0) if calibration is None or calibration.table is None else calibration.table
    linear = calibration and (float(calibration.scale), float(calibration.offset))
    fields = {
        "shape": frame.pixels.shape,
        "dtype": frame.pixels.dtype.str,
        "unit": frame.unit,
        "time": frame.time,
        "clock": frame.clock,
        "linear": linear,
        "table_entries": len(table),
        "camera": asdict(frame.camera),
        "simulated": frame.simulated,
    }
    header = _FrameHeader.model_validate(fields).model_dump_json().encode()
    header += b" " * (-len(header) % _WORD)
    arrays = [table.astype("<f4", copy=False), frame.pixels]
    padding = bytes(-sum(array.nbytes for array in arrays) % _WORD)
    parts = [np.ascontiguousarray(array).data for array in arrays]
    data = bytearray().join([bytes(_PREFIX.size), header, *parts, padding])
    _PREFIX.pack_into(data, 0, MAGIC, VERSION, len(header), _checksum(data))
    return data


def decode(data: bytes) -> Frame:
    damaged = InputError("the frame is incomplete or damaged; copy it again")
    if len(data) < _PREFIX.size:
        raise damaged
    _, version, header_bytes, checksum = _PREFIX.unpack_from(data)
    check_format_version("the frame", version, VERSION)
    if len(data) % _WORD or _checksum(data) != checksum:
        raise damaged
    start = _PREFIX.size + header_bytes
    try:
        header = _FrameHeader.model_validate_json(data[_PREFIX.size : start])
        check_size(header.shape[1], header.shape[0])
        table = np.ndarray(header.table_entries, "<f4", data, start)
        pixels = np.ndarray(header.shape, header.dtype, data, start + table.nbytes)
        time = header.time.astimezone(UTC)
    except ValueError, TypeError, OverflowError:
        raise damaged from None
    return Frame(
        pixels,
        header.unit,
        time,
        header.clock,
        header.linear and Calibration(*header.linear, table if len(table) else None),
        camera=header.camera,
        simulated=header.simulated,
    )
