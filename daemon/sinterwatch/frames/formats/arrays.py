"""What a bare array of numbers stands for, and NumPy's own file."""

import io
from datetime import datetime
from tokenize import TokenError
from typing import NamedTuple

import numpy as np

from sinterwatch.errors import InputError
from sinterwatch.frames.frame import Calibration, CameraInfo, Unit
from sinterwatch.frames.limits import check_size

NPY_MAGIC = b"\x93NUMPY"
ABSOLUTE_ZERO = -273.15
HOTTEST_CELSIUS = 3500.0  # above the range of any thermal camera
MAX_COUNT = 2**16 - 1


class RawFrame(NamedTuple):
    """All that a file itself says of a frame."""

    pixels: np.ndarray
    unit: Unit
    time: datetime | None = None
    calibration: Calibration | None = None
    camera: CameraInfo = CameraInfo()


def from_array(array: np.ndarray, time: datetime | None = None) -> RawFrame:
    """8 bits are a picture for the eye, wider integers are counts, and fractions are °C."""
    if array.ndim == 3 and array.dtype == np.uint8:
        return RawFrame(np.ascontiguousarray(array[..., :3]), "colour", time)
    if array.ndim == 3:
        return _from_wide_channels(array[..., :3], time)
    if array.dtype == np.uint8:
        return RawFrame(np.dstack([array] * 3), "colour", time)
    if array.dtype.kind == "f":
        return from_numbers(array, time)
    if array.dtype != np.uint16 and not 0 <= array.min() <= array.max() <= MAX_COUNT:
        raise InputError(
            f"its whole numbers, {array.min()} to {array.max()}, are not 16-bit counts;"
            " save it as °C in floating point"
        )
    return RawFrame(np.ascontiguousarray(array, np.uint16), "counts", time)


def _from_wide_channels(array: np.ndarray, time: datetime | None) -> RawFrame:
    if (array == array[..., :1]).all():
        return from_array(array[..., 0], time)
    if array.dtype != np.uint16:
        raise InputError(f"it is a colour picture of {array.dtype}; save it with 8 bits a channel")
    return from_array((array >> 8).astype(np.uint8), time)


def from_numbers(values: np.ndarray, time: datetime | None = None) -> RawFrame:
    """Numbers with no stated unit are °C, unless they are whole and too large for that."""
    could_be_counts = HOTTEST_CELSIUS < values.max() <= MAX_COUNT and values.min() >= 0
    if could_be_counts and (values == np.rint(values)).all():
        return RawFrame(np.ascontiguousarray(values, np.uint16), "counts", time)
    return from_celsius(values, time)


def from_celsius(values: np.ndarray, time: datetime | None = None) -> RawFrame:
    low, high = float(values.min()), float(values.max())
    if not np.isfinite([low, high]).all():
        row, column = np.argwhere(~np.isfinite(values))[0] + 1
        raise InputError(
            f"the pixel in row {row}, column {column} has no value;"
            " export it with bad pixels replaced"
        )
    if low < ABSOLUTE_ZERO - 0.1 or high > HOTTEST_CELSIUS:
        raise InputError(f"{low:g} to {high:g} cannot be °C; export temperatures or whole counts")
    return RawFrame(np.ascontiguousarray(values, np.float32), "celsius", time)


def read_npy(data: bytes) -> RawFrame:
    file = io.BytesIO(data)
    try:
        # The header alone is read first: np.load would allocate whatever size it claims.
        if np.lib.format.read_magic(file) == (1, 0):
            shape, by_columns, dtype = np.lib.format.read_array_header_1_0(file)
        else:
            shape, by_columns, dtype = np.lib.format.read_array_header_2_0(file)
        if len(shape) < 2 or shape[2:] not in [(), (1,), (3,), (4,)] or dtype.kind not in "uif":
            raise InputError(
                f"an array of {dtype} with shape {shape} is not one frame;"
                " save one (height, width) array of numbers a file"
            )
        check_size(shape[1], shape[0])
        array = np.ndarray(shape, dtype, data, file.tell(), order="F" if by_columns else "C")
    except (ValueError, TypeError, SyntaxError, TokenError):
        raise InputError("the array is cut short or damaged; copy it again") from None
    return from_array(array[..., 0] if shape[2:] == (1,) else array)
