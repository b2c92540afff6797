"""NumPy's own file: one frame, or a stack of them."""

import math
from tokenize import TokenError
from typing import BinaryIO

import numpy as np

from sinterwatch.errors import InputError
from sinterwatch.frames.formats.arrays import RawFrame, Stack, from_array
from sinterwatch.frames.frame import StatedUnit
from sinterwatch.frames.limits import check_size

MAGIC = b"\x93NUMPY"
_CHANNELS = [(), (1,), (3,), (4,)]
_DAMAGED = "the array is incomplete or damaged; copy it again"


def open_npy(file: BinaryIO, unit: StatedUnit | None) -> Stack:
    try:
        # The header alone is read first: np.load would allocate whatever size it claims.
        if np.lib.format.read_magic(file) == (1, 0):
            shape, by_columns, dtype = np.lib.format.read_array_header_1_0(file)
        else:
            shape, by_columns, dtype = np.lib.format.read_array_header_2_0(file)
    except ValueError, TypeError, SyntaxError, TokenError:
        raise InputError(_DAMAGED) from None
    length, each = (1, shape) if shape[2:] in _CHANNELS else (shape[0], shape[1:])
    if length < 1 or len(each) < 2 or each[2:] not in _CHANNELS or dtype.kind not in "uif":
        raise InputError(
            f"an array of {dtype} with shape {shape} is not one frame;"
            " save numbers as (height, width) or (frames, height, width)"
        )
    if by_columns and length > 1:
        raise InputError(
            "the stack is in Fortran order; convert it with np.ascontiguousarray and save it again"
        )
    check_size(each[1], each[0])
    start, size = file.tell(), math.prod(each) * dtype.itemsize

    def read(index: int) -> RawFrame:
        file.seek(start + index * size)
        if len(data := file.read(size)) < size:
            raise InputError(_DAMAGED)
        array = np.ndarray(each, dtype, data, order="F" if by_columns else "C")
        return from_array(array[..., 0] if each[2:] == (1,) else array, unit)

    return Stack(length, read)
