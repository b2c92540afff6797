"""Open video through OpenCV's FFmpeg, quietly and with time limits."""

import os
import re

import cv2
import numpy as np

# Over UDP a lost packet smears the picture. The rest keeps FFmpeg from studying a stream
# for many seconds before it gives the first frame.
_LIVE_OPTIONS = "rtsp_transport;tcp|analyzeduration;500000|fpsprobesize;0"


def open_video(
    location: str, timeout_seconds: float, *, live: bool, ca_file: str | None = None
) -> cv2.VideoCapture:
    options = _LIVE_OPTIONS if live else ""
    if ca_file:
        options += "|tls_verify;1|ca_file;" + re.sub(r"([|;'\\])", r"\\\1", ca_file)
    # Both libraries print the URL, password and all, when something fails.
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    os.environ["OPENCV_FFMPEG_LOGLEVEL"] = "-8"
    os.environ["OPENCV_FFMPEG_CAPTURE_OPTIONS"] = options
    os.environ["no_proxy"] = "*"  # a proxy would be handed the camera's password
    milliseconds = round(1000 * timeout_seconds)
    parameters = [
        *(cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, milliseconds),
        *(cv2.CAP_PROP_READ_TIMEOUT_MSEC, milliseconds),
        *(cv2.CAP_PROP_N_THREADS, 1 if live else 2),  # each further thread holds back one frame
    ]
    # As bytes, since OpenCV crashes on a file name that is not UTF-8.
    return cv2.VideoCapture(os.fsencode(location), cv2.CAP_FFMPEG, parameters)  # type: ignore[call-overload]


def next_picture(video: cv2.VideoCapture) -> np.ndarray | None:
    delivered, picture = video.read()
    return cv2.cvtColor(picture, cv2.COLOR_BGR2RGB) if delivered else None
