"""Where a camera's frames come from."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self, get_args
from urllib.parse import quote

from pydantic import (
    Field,
    SecretStr,
    StringConstraints,
    field_validator,
    model_validator,
)

from sinterwatch.errors import InputError
from sinterwatch.frames.calibration import FORMS, CalibrationSettings
from sinterwatch.frames.frame import StatedUnit
from sinterwatch.settings import ConfigPath, Settings, beside_config

Kind = Literal["folder", "video", "rtsp", "http", "device", "gige", "sim"]
PaletteName = Literal[
    "white-hot",
    "black-hot",
    "inferno",
    "magma",
    "plasma",
    "viridis",
    "hot",
    "jet",
    "turbo",
    "rainbow",
]

_SCHEMES: dict[str, Kind] = {
    "rtsp": "rtsp",
    "rtsps": "rtsp",
    "http": "http",
    "https": "http",
    "gige": "gige",
    "sim": "sim",
}
VIDEO_SUFFIXES = {
    *(".avi", ".m4v", ".mjpeg", ".mjpg", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".ts"),
    *(".asf", ".flv", ".webm", ".wmv"),
}
_URL = re.compile(
    r"(?P<scheme>\w+)://(?:(?P<login>[^/?#]*)@)?"
    r"(?P<host>[\w.-]+|\[[\da-fA-F:.]+\])(?::(?P<port>[0-9]{1,5}))?(?P<rest>[/?][^@]*)?"
)
_DEVICE = re.compile(r"/dev/(video\d+|v4l/.+)")


NO_FRAMES = (
    "contains no frames; give a single video file, or pass a folder of videos to `sinterwatch "
    "survey`"
)

FeatureWrite = Annotated[str, StringConstraints(pattern=r"^\w+( *=.*)?$")]


class SourceSettings(Settings):
    source: SecretStr = Field(
        description="A folder, a video file, /dev/videoN, or rtsp://, http://, gige:// or sim://."
    )
    password_file: ConfigPath | None = Field(
        default=None,
        description="A file that contains the password for the user of an RTSP or HTTP source.",
    )
    ca_file: ConfigPath | None = Field(
        default=None,
        description="A PEM file with the certificate of an rtsps:// or https:// camera, or of "
        "the authority that signed it. Default: the system's authorities.",
    )
    fps: float | None = Field(
        default=None,
        ge=0,
        description="Frames per second of a replay; 0 is as fast as possible. Default: 9 for a "
        "folder, 0 for a followed folder, and the recorded rate for a video.",
    )
    at_end: Literal["stay", "loop", "exit", "follow"] = Field(
        default="stay",
        description="What to do at the end of a replay. `follow` waits for new files in a folder.",
    )
    only_new: bool = Field(
        default=False,
        description="Skip files that were written before the daemon first followed this folder.",
    )
    timeout_seconds: float | None = Field(
        default=None,
        ge=1,
        le=86_400,
        description="The camera has a fault if no frame arrives for this time. Default: 5, or "
        "300 for a followed folder.",
    )
    calibration: CalibrationSettings | None = Field(
        default=None,
        description=f"Converts counts to °C: {FORMS}. Required for a GigE camera.",
    )
    unit: StatedUnit | None = Field(
        default=None, description="The unit of frame files that do not state a unit."
    )
    palette: str | None = Field(
        default=None,
        description="Converts colours to approximate °C, with `span_celsius`. Give a palette's "
        "[name](cameras.md#degrees-from-colours), or a picture of the camera's colour bar.",
    )
    span_celsius: tuple[float, float] | None = Field(
        default=None, description="The temperatures at the palette's cold and hot ends."
    )
    features: tuple[FeatureWrite, ...] = Field(
        default=(),
        description='GenICam writes ("Name=Value") and commands ("Name"), sent in this order'
        " at each connection.",
    )
    range_celsius: tuple[float, float] | None = Field(
        default=None, description="The camera's measuring range, if the frames do not state it."
    )
    emissivity: float | None = Field(
        default=None,
        gt=0,
        le=1,
        description="The emissivity that is set in the camera, if the frames do not state it. It "
        "is only recorded, and does not change temperatures.",
    )

    @field_validator("source")
    @classmethod
    def _check_source(cls, source: SecretStr) -> SecretStr:
        """No message here repeats the source: a mistyped URL still holds its password."""
        text = source.get_secret_value().strip()
        scheme, is_url, rest = text.partition("://")
        if not is_url:
            path = beside_config(Path(text))
            if not text or (re.search(r":.*[@=]|^(rtsp|http)s?:", text) and not path.exists()):
                raise ValueError("give a folder, a file, or a URL such as rtsp://HOST/PATH")
            return SecretStr(str(path))
        scheme = scheme.lower()
        if scheme not in _SCHEMES:
            raise ValueError(f"a URL must start with one of {'://, '.join(_SCHEMES)}://")
        text = f"{scheme}://{rest}"
        url = _URL.fullmatch(text)
        if scheme != "sim" and (url is None or int(url["port"] or 0) > 65535):
            raise ValueError(
                f"write it as {scheme}://HOST or {scheme}://USER:PASSWORD@HOST:PORT/PATH; if the "
                "password contains / ? or #, put it in password_file"
            )
        if url and scheme == "gige" and text.rstrip("/") != f"gige://{url['host']}":
            raise ValueError("write it as gige://ADDRESS, with nothing after the address")
        return SecretStr(text)

    @field_validator("palette")
    @classmethod
    def _check_palette(cls, palette: str | None) -> str | None:
        if palette is None or palette.lower() in get_args(PaletteName):
            return palette and palette.lower()
        if not (path := beside_config(Path(palette))).is_file():
            names = ", ".join(get_args(PaletteName))
            raise ValueError(f"give one of {names}, or a picture of the camera's colour bar")
        return str(path.absolute())

    @model_validator(mode="after")
    def _check_units(self) -> Self:
        if self.unit and self.kind != "folder":
            raise ValueError(f"unit is for frame files, and this is a {self.kind} source")
        if (self.palette is None) != (self.span_celsius is None):
            raise ValueError("converting colours to °C needs both the palette and its span")
        if self.palette and self.kind in ("gige", "sim"):
            raise ValueError(f"a {self.kind} source needs no palette, so remove it")
        if self.span_celsius and self.span_celsius[0] >= self.span_celsius[1]:
            raise ValueError("write the span with its lowest temperature first")
        return self

    @model_validator(mode="after")
    def _check_fit(self) -> Self:
        kind = self.kind
        if kind == "gige" and self.calibration is None:
            raise ValueError(
                f"a GigE camera does not report its temperature scale: set calibration to {FORMS}"
            )
        if kind not in ("gige", "folder") and self.calibration and self.calibration.gives_celsius:
            raise ValueError(f"a {kind} source sends no counts, so remove calibration")
        if self.features and kind != "gige":
            raise ValueError("only a gige:// source has features, so remove them")
        if self.password_file and not (kind in ("rtsp", "http") and self._url["login"]):
            raise ValueError("password_file needs a user in the source, as in rtsp://USER@HOST")
        if self.ca_file and not self.uses_tls:
            raise ValueError(
                "ca_file needs an rtsps:// or https:// source: remove it, or change the source"
            )
        if self.at_end == "follow" and kind != "folder":
            raise ValueError('at_end = "follow" needs a folder as the source')
        if self.only_new and self.at_end != "follow":
            raise ValueError('only_new needs at_end = "follow"')
        if self.at_end == "exit" and self.is_replay and not self.path.exists():
            raise ValueError(
                f"{self.path} does not exist, so there is nothing to replay: check the path"
            )
        if self.at_end == "exit" and kind == "folder" and not _holds_frames(self.path):
            raise ValueError(f"{self.path} {NO_FRAMES}")
        if self.range_celsius and self.range_celsius[0] >= self.range_celsius[1]:
            raise ValueError("write range_celsius as [lowest, highest]")
        return self

    @property
    def kind(self) -> Kind:
        scheme, is_url, _ = self.source.get_secret_value().partition("://")
        if is_url:
            return _SCHEMES[scheme]
        if _DEVICE.fullmatch(str(self.path)):
            return "device"
        return "video" if self.path.suffix.lower() in VIDEO_SUFFIXES else "folder"

    @property
    def is_replay(self) -> bool:
        return self.kind in ("folder", "video")

    @property
    def uses_tls(self) -> bool:
        return self.source.get_secret_value().startswith(("rtsps://", "https://"))

    @property
    def shown(self) -> str:
        """The source, fit for a log. Cameras take passwords in paths and queries too."""
        if self.kind not in ("rtsp", "http"):
            return self.source.get_secret_value()
        url = self._url
        return f"{url['scheme']}://{url['host']}" + (f":{url['port']}" if url["port"] else "")

    @property
    def path(self) -> Path:
        return Path(self.source.get_secret_value())

    @property
    def address(self) -> tuple[str, int]:
        url = self._url
        usual = {"rtsp": 554, "rtsps": 322, "http": 80, "https": 443, "gige": 3956}
        return url["host"].strip("[]"), int(url["port"] or usual[url["scheme"]])

    @property
    def effective_timeout_seconds(self) -> float:
        return self.timeout_seconds or (300 if self.at_end == "follow" else 5)

    def url_with_password(self) -> str:
        """The file is read at each connection, so a changed password needs no restart."""
        url = self._url
        if self.password_file is None:
            return url.string
        try:
            password = self.password_file.read_bytes().rstrip(b"\r\n")
        except OSError as error:
            raise InputError(f"password_file {self.password_file}: {error.strerror}") from None
        login = f"{url['login'].partition(':')[0]}:{quote(password, safe='')}"
        return url.string[: url.start("login")] + login + url.string[url.end("login") :]

    @property
    def _url(self) -> re.Match[str]:
        url = _URL.fullmatch(self.source.get_secret_value())
        assert url is not None, "only a network source has a URL"
        return url


def _holds_frames(path: Path) -> bool:
    from sinterwatch.frames.files import is_frame_file, walk

    try:
        return path.is_file() or any(is_frame_file(Path(entry.path)) for entry in walk(path))
    except InputError as error:
        raise ValueError(str(error)) from None
