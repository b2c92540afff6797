"""What a bare array of numbers stands for."""

from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

import numpy as np

from sinterwatch.errors import InputError
from sinterwatch.frames.frame import Calibration, CameraInfo, StatedUnit, Unit

ABSOLUTE_ZERO = -273.15
HOTTEST_CELSIUS = 3500.0  # above the range of any thermal camera
MAX_COUNT = 2**16 - 1
MAX_DEAD_SHARE = 0.01
DEAD_MARK = 9999  # some programs write this, or more, where a pixel has no value
MIN_COUNT_SPAN = 100  # for counts with fractions, such as averaged ones, to be rounded


class RawFrame(NamedTuple):
    """All that a file itself says of a frame."""

    pixels: np.ndarray
    unit: Unit
    time: datetime | None = None
    calibration: Calibration | None = None
    camera: CameraInfo = CameraInfo()


class Stack(NamedTuple):
    """The frames of one open file. Each is decoded only when it is read."""

    length: int
    read: Callable[[int], RawFrame]


def from_array(
    array: np.ndarray, unit: StatedUnit | None, time: datetime | None = None
) -> RawFrame:
    """8 bits are a picture for the eye. Without a unit, wider integers are counts."""
    if array.ndim == 3 and array.dtype == np.uint8:
        return RawFrame(np.ascontiguousarray(array[..., :3]), "colour", time)
    if array.ndim == 3:
        return _from_wide_channels(array[..., :3], unit, time)
    if array.dtype == np.uint8:
        return RawFrame(np.dstack([array] * 3), "colour", time)
    if array.dtype.kind == "f" or unit not in (None, "counts"):
        return from_numbers(array, unit, time)
    if array.dtype != np.uint16 and not 0 <= array.min() <= array.max() <= MAX_COUNT:
        raise InputError(
            f"the values ({array.min()} to {array.max()}) are not 16-bit counts; if they are "
            "temperatures, give --unit"
        )
    return RawFrame(np.ascontiguousarray(array, np.uint16), "counts", time)


def _from_wide_channels(
    array: np.ndarray, unit: StatedUnit | None, time: datetime | None
) -> RawFrame:
    if (array == array[..., :1]).all():
        return from_array(array[..., 0], unit, time)
    if array.dtype != np.uint16:
        raise InputError(
            f"the file is a colour picture of {array.dtype}; save it with 8 bits per channel"
        )
    return from_array((array >> 8).astype(np.uint8), unit, time)


def from_numbers(
    values: np.ndarray, unit: StatedUnit | None, time: datetime | None = None
) -> RawFrame:
    """Numbers with no stated unit are °C, unless they are whole and too large for that."""
    with np.errstate(over="ignore"):
        values = np.ascontiguousarray(values, np.float32)
    if unit == "fahrenheit":
        values = (values - 32) / 1.8
    elif unit == "kelvin":
        values = values + ABSOLUTE_ZERO
    low, high = float(values.min()), float(values.max())
    if not np.isfinite([low, high]).all():
        values = _without_dead_pixels(values, ~np.isfinite(values))
        low, high = float(values.min()), float(values.max())
    could_be_counts = unit is None and HOTTEST_CELSIUS < high <= MAX_COUNT and low >= 0
    if unit == "counts" or (could_be_counts and is_whole(values)):
        if low < 0 or high > MAX_COUNT or not (high - low >= MIN_COUNT_SPAN or is_whole(values)):
            raise InputError(
                f"the values {low:g} to {high:g} cannot be 16-bit counts; check --unit"
            )
        return RawFrame(np.rint(values).astype(np.uint16), "counts", time)
    if low < ABSOLUTE_ZERO - 0.1 or high > HOTTEST_CELSIUS:
        marked = (values < ABSOLUTE_ZERO - 0.1) | (values >= DEAD_MARK)
        if marked.mean() > MAX_DEAD_SHARE or values[~marked].max() > HOTTEST_CELSIUS:
            raise InputError(
                f"the values {low:g} to {high:g} cannot be °C; check --unit, or export "
                "temperatures or integer counts"
            )
        values = _without_dead_pixels(values, marked)
    return RawFrame(values, "celsius", time)


def is_whole(values: np.ndarray) -> bool:
    return np.array_equal(values, np.rint(values), equal_nan=True)


def _without_dead_pixels(values: np.ndarray, dead: np.ndarray) -> np.ndarray:
    """Each dead pixel becomes the median of its live neighbours."""
    first_row, first_column = np.add(np.unravel_index(dead.argmax(), dead.shape), 1)
    if dead.mean() > MAX_DEAD_SHARE:
        raise InputError(
            f"over {MAX_DEAD_SHARE:.0%} of the pixels have no value, the first in row "
            f"{first_row}, column {first_column}; export the frame with bad pixels replaced"
        )
    padded = np.pad(np.where(dead, np.nan, values), 1, constant_values=np.nan)
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3))
    rows, columns = np.nonzero(dead)
    while len(rows):  # a cluster is filled from its rim
        neighbours = np.sort(windows[rows, columns].reshape(-1, 9))  # the dead ones come last
        live = np.isfinite(neighbours).sum(axis=1)
        padded[rows + 1, columns + 1] = neighbours[np.arange(len(rows)), live // 2]
        rows, columns = rows[live == 0], columns[live == 0]
    return padded[1:-1, 1:-1].copy()
