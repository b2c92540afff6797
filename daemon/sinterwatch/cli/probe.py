"""`sinterwatch probe`."""

import json
import re
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sinterwatch.cli.options import AsJson, Unit, default_config
from sinterwatch.errors import InputError, explain_os_error

if TYPE_CHECKING:
    from sinterwatch.frames.settings import SourceSettings


def probe(
    source: Annotated[
        str,
        typer.Argument(
            metavar="SOURCE",
            help="A URL, device, file or folder, or a camera's name in the config.",
        ),
    ],
    config: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="The config file that has this camera. Default: the installed one."
        ),
    ] = None,
    feature: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME[=VALUE]", help="A GenICam write or command for a GigE camera. Repeatable."
        ),
    ] = None,
    password_file: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A file with the password of the user in the URL."),
    ] = None,
    ca_file: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The certificate of the camera or of its CA."),
    ] = None,
    unit: Unit = None,
    seconds: Annotated[
        float, typer.Option(min=0, metavar="N", help="How long to read frames.")
    ] = 3,
    save: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Where to save the last frame. Default: probe-TIME.frame."
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show what a camera or other source sends, and save a frame."""
    from sinterwatch.capture.probe import probe_source
    from sinterwatch.capture.sources import open_source
    from sinterwatch.frames.files import FRAME_SUFFIX, write_frame

    if save and (save.suffix != FRAME_SUFFIX or save.exists()):
        raise InputError(f"--save needs a new file whose name ends in {FRAME_SUFFIX}")
    stated = {
        "features": feature or (),
        "password_file": password_file,
        "ca_file": ca_file,
        "unit": unit,
    }
    config = config or _config_for(source)
    if config and any(stated.values()):
        raise InputError(
            f"the camera's settings come from {config}: "
            "remove --feature, --password-file, --ca-file and --unit"
        )
    settings = _configured(config, source) if config else _typed(stated | {"source": source})
    settings = settings.model_copy(update={"fps": 0, "at_end": "stay"})
    with closing(open_source(settings)) as opened:
        found = probe_source(opened, seconds)
        features: dict[str, str] = getattr(opened, "features", dict)()
    report = {"source": settings.shown} | found.as_json() | {"features": features}
    if settings.kind == "folder":
        report["fps"] = None
    report["advice"] = _advice(settings)
    if not as_json:
        print(_as_text(report))
    save = save or Path(f"probe-{found.last.time:%Y%m%dT%H%M%S.%f}Z{FRAME_SUFFIX}")
    with explain_os_error(f"cannot write {save}", "choose another --save"):
        write_frame(found.last, save)
    print(json.dumps(report | {"saved": str(save)}) if as_json else f"{'saved':<12}{save}")


def _config_for(source: str) -> Path | None:
    """A plain name that is no file or folder can only mean a camera in the default config."""
    if not re.fullmatch(r"[\w-]+", source) or Path(source).exists():
        return None
    try:
        return default_config()
    except InputError as error:
        raise InputError(
            f"there is no file or folder {source!r}. If it is a camera's name, {error}"
        ) from None


def _configured(config: Path, name: str) -> SourceSettings:
    from sinterwatch.config.load import load_config

    cameras = load_config(config).cameras
    if name not in cameras:
        # The name is not repeated: it may be a URL with a password.
        raise InputError(
            f"{config} has no such camera. Its cameras: {', '.join(cameras) or 'none'}"
        )
    return cameras[name]


def _typed(stated: dict[str, Any]) -> SourceSettings:
    from pydantic import ValidationError

    from sinterwatch.frames.settings import SourceSettings
    from sinterwatch.messages.envelope import explain

    try:
        return SourceSettings.model_validate(stated | {"calibration": "uncalibrated"})
    except ValidationError as error:
        raise InputError(explain(error)) from None


def _advice(settings: SourceSettings) -> str | None:
    if settings.kind != "gige":
        return None
    from sinterwatch.frames.sources.gige import socket_buffer_advice

    return socket_buffer_advice()


def _as_text(report: dict[str, Any]) -> str:
    unit = {"celsius": "°C", "counts": "counts", "colour": "of 255, in colour"}[report["unit"]]
    span = report["range_celsius"]
    rows = {
        "source": report["source"],
        "size": f"{report['width']}x{report['height']}",
        "frames": f"{report['frames']}, and {report['dropped']} dropped",
        "rate": report["fps"] and f"{report['fps']:g} frames per second",
        "values": f"{report['min']:.1f} to {report['max']:.1f} {unit}",
        "saturated": f"{report['saturated_share']:.2%} of the worst frame",
        "serial": report["serial"],
        "range": span and f"{span[0]:g} to {span[1]:g} °C",
        "emissivity": report["emissivity"],
        "advice": report["advice"],
    }
    lines = [f"{name:<12}{text}" for name, text in rows.items() if text]
    lines += [f"{'unreadable':<12}{path}: {cause}" for path, cause in report["unreadable"].items()]
    lines += [f"{'feature':<12}{name} = {value}" for name, value in report["features"].items()]
    return "\n".join(lines)
