"""PNG, JPEG and BMP files."""

import io
import struct
import warnings
from collections.abc import Callable
from datetime import datetime

import numpy as np
from PIL import BmpImagePlugin, ExifTags, Image, ImageOps, JpegImagePlugin, PngImagePlugin

from sinterwatch.errors import InputError
from sinterwatch.frames.formats.arrays import RawFrame, from_array
from sinterwatch.frames.frame import StatedUnit
from sinterwatch.frames.limits import check_size
from sinterwatch.tables.times import find_time

# Cameras often write faulty EXIF tags, which do the picture no harm.
warnings.filterwarnings("ignore", module="PIL.TiffImagePlugin")
Image.MAX_IMAGE_PIXELS = None  # our own limit is lower, and its refusal names the remedy

_FORMATS: dict[bytes, Callable[[io.BytesIO], Image.Image]] = {
    b"\x89P": PngImagePlugin.PngImageFile,
    b"\xff\xd8": JpegImagePlugin.JpegImageFile,
    b"BM": BmpImagePlugin.BmpImageFile,
}
_PNG_DEPTH = 24  # where the header states the bits a channel
_JPEG_END = b"\xff\xd9"


def read_picture(data: bytes, unit: StatedUnit | None) -> RawFrame:
    file = io.BytesIO(data)
    try:
        image = _FORMATS[data[:2]](file)
        check_size(*image.size)
        if getattr(image, "is_animated", False):
            raise InputError("the picture is an animation; save one frame per file")
        # A decoder takes the zeros of a half-copied file for picture, so look for its end mark.
        if image.format == "JPEG" and data.find(_JPEG_END, file.tell()) < 0:
            raise EOFError
        if image.format == "PNG":
            PngImagePlugin.PngImageFile(io.BytesIO(data)).verify()  # decoding skips the checksums
        time = _time_taken(image)
        if image.format == "PNG" and data[_PNG_DEPTH] == 16 and image.mode != "I;16":
            return from_array(_wide_channels(image, data), unit, time)
        ImageOps.exif_transpose(image, in_place=True)
        plain = image if image.mode in ("RGB", "I;16") else image.convert("RGB")
        return from_array(np.asarray(plain), unit, time)
    except OSError, EOFError, SyntaxError, ValueError, TypeError, LookupError, struct.error:
        raise InputError("the picture is incomplete or damaged; copy it again") from None


def _wide_channels(image: Image.Image, data: bytes) -> np.ndarray:
    """Pillow would cut them to 8 bits, and they may be counts that were saved three times over."""
    from sinterwatch.frames.formats.tiff import decode_by_opencv

    image.load()  # it finds any damage without printing, as OpenCV would
    return decode_by_opencv(data)


def _time_taken(image: Image.Image) -> datetime | None:
    tags = image.getexif().get_ifd(ExifTags.IFD.Exif)
    time = tags.get(ExifTags.Base.DateTimeOriginal, "")
    fraction = str(tags.get(ExifTags.Base.SubsecTimeOriginal, "")).strip() or "0"
    return find_time(f"{time}.{fraction}{tags.get(ExifTags.Base.OffsetTimeOriginal, '')}")
