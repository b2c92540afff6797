"""TIFF files of one page or many. tifffile reads the headers; others have the codecs."""

import logging
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import BinaryIO

import cv2
import numpy as np
import tifffile
from PIL import Image

from sinterwatch.errors import InputError
from sinterwatch.frames.formats.arrays import RawFrame, Stack, from_array
from sinterwatch.frames.frame import StatedUnit
from sinterwatch.frames.limits import check_size, read_whole
from sinterwatch.tables.times import find_time

# Both would print their own account of a bad file beside ours.
logging.getLogger("tifffile").disabled = True
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)

_DAMAGED = "the TIFF is incomplete or damaged; copy it again"


def open_tiff(file: BinaryIO, unit: StatedUnit | None) -> Stack:
    """Pages of another size than the first are previews, and are passed over."""
    with _any_error_is_damage():
        tiff = tifffile.TiffFile(file)
        first = tiff.pages.first
        _check_page(first, tiff.filehandle.size)
        pages = [number for number, page in enumerate(tiff.pages) if page.shape == first.shape]
        # ImageJ lists only the first page of a large stack. A broken copy may do the same.
        listed = len(pages) * first.size
        if _ends_early(tiff) or (first.description and tiff.series[0].size > listed):
            raise InputError(
                f"the TIFF is a stack that lists only {len(pages)} of its frames;"
                " copy it again, or save it as single frames"
            )
    by_pillow = cache(lambda: Image.open(file, formats=["TIFF"]))

    def read(index: int) -> RawFrame:
        with _any_error_is_damage():
            page = tiff.pages[pages[index]].aspage()
            _check_page(page, tiff.filehandle.size)
            if len(pages) == 1:
                pixels = decode_by_opencv(read_whole(file))
            elif page.compression == tifffile.COMPRESSION.NONE and page.axes in ("YX", "YXS"):
                pixels = page.asarray()
            else:  # tifffile lacks most codecs, and OpenCV would start from page one each time
                by_pillow().seek(pages[index])
                pixels = np.asarray(by_pillow())
            time = find_time(str(page.tags.valueof("DateTime", "")))
        return from_array(pixels, unit, time)

    return Stack(len(pages), read)


def decode_by_opencv(data: bytes) -> np.ndarray:
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
    if pixels is None:
        raise InputError(
            "the picture is damaged or has an unsupported format; save it as a plain TIFF"
        )
    return pixels[..., 2::-1] if pixels.ndim == 3 else pixels


def _ends_early(tiff: tifffile.TiffFile) -> bool:
    """Whether the last page that was found points to one past the end of the file."""
    file, form = tiff.filehandle, tiff.tiff
    file.seek(tiff.pages.next_page_offset or 0)
    (offset,) = struct.unpack(form.offsetformat, file.read(form.offsetsize))
    return bool(offset >= file.size)


def _check_page(page: tifffile.TiffPage, file_size: int) -> None:
    check_size(page.imagewidth, page.imagelength)
    if page.is_tiled:
        check_size(page.tilewidth, page.tilelength)
    if page.samplesperpixel > 4:
        raise InputError("the TIFF stores its frames as channels; save them as pages")
    if max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))) > file_size:
        raise InputError(_DAMAGED)


@contextmanager
def _any_error_is_damage() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception:  # tifffile raises whatever a nonsensical tag leads to
        raise InputError(_DAMAGED) from None
