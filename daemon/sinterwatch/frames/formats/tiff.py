"""TIFF files. tifffile reads the header, and OpenCV, which has the codecs, the pixels."""

import io
import logging
from itertools import islice

import cv2
import numpy as np
import tifffile

from sinterwatch.errors import InputError
from sinterwatch.frames.formats.arrays import RawFrame, from_array
from sinterwatch.frames.limits import check_size
from sinterwatch.tables.times import find_time

# Both would print their own account of a bad file beside ours.
logging.getLogger("tifffile").disabled = True
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)

_DAMAGED = "the TIFF is cut short or damaged; copy it again"


def read_tiff(data: bytes) -> RawFrame:
    try:
        stamp = _check_header(data)
        pixels = decode_by_opencv(data)
    except InputError:
        raise
    except Exception:  # tifffile raises whatever a nonsensical tag leads to
        raise InputError(_DAMAGED) from None
    return from_array(pixels, find_time(stamp))


def decode_by_opencv(data: bytes) -> np.ndarray:
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
    if pixels is None:
        raise InputError("the picture is damaged or of a rare kind; save it as a plain TIFF")
    return pixels[..., 2::-1] if pixels.ndim == 3 else pixels


def _check_header(data: bytes) -> str:
    """Refuse what is not one whole frame, and return its time stamp."""
    with tifffile.TiffFile(io.BytesIO(data)) as tiff:
        page = tiff.pages.first
        check_size(page.imagewidth, page.imagelength)
        if page.is_tiled:
            check_size(page.tilewidth, page.tilelength)
        later_pages = islice(tiff.pages, 1, 4)
        if page.samplesperpixel > 4 or any(other.shape == page.shape for other in later_pages):
            raise InputError("the TIFF is a stack of frames; save one frame a file")
        if max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))) > len(data):
            raise InputError(_DAMAGED)
        return str(page.tags.valueof("DateTime", ""))
