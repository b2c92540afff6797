"""How large a frame may be. Sizes are checked from headers, before any pixel is decoded."""

import os
from typing import BinaryIO

from sinterwatch.errors import InputError

MAX_FILE_BYTES = 128 * 2**20
MAX_SIDE = 8192
MAX_PIXELS = 4096 * 4096


def read_whole(file: BinaryIO) -> bytes:
    """For a format that is decoded in memory. A sequence is read frame by frame, at any size."""
    if (size := file.seek(0, os.SEEK_END)) > MAX_FILE_BYTES:
        raise InputError(
            f"the file is over the limit of {MAX_FILE_BYTES >> 20} MB; save single frames"
        )
    file.seek(0)
    return file.read(size)


def check_size(width: int, height: int) -> None:
    if min(width, height) < 2:
        raise InputError(
            f"{width}x{height} pixels is too small for a frame; export the whole frame"
        )
    if max(width, height) > MAX_SIDE or width * height > MAX_PIXELS:
        raise InputError(
            f"{width}x{height} pixels is over the limit of {MAX_PIXELS:,} pixels and {MAX_SIDE} "
            "per side; save the frame at the camera's resolution"
        )
