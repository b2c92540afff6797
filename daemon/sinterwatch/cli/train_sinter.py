"""`sinterwatch train sinter`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sinterwatch.cli.options import Corners, Encoding, Unit, default_config, face_from
from sinterwatch.errors import InputError

if TYPE_CHECKING:
    from sinterwatch.config.sections import CameraSettings


def train_sinter(
    folder: Annotated[
        Path,
        typer.Argument(metavar="FOLDER", help="A folder with one sub-folder of frames per class."),
    ],
    out: Annotated[Path, typer.Option(metavar="BUNDLE", help="The new bundle's folder.")],
    preset: Annotated[str, typer.Option(metavar="NAME", help="default or paper.")] = "default",
    recipe: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A TOML file of changes to the preset.")
    ] = None,
    seed: Annotated[
        int,
        typer.Option(metavar="N", min=0, max=2**32 - 1, help="The same seed gives the same model."),
    ] = 0,
    corners: Corners = None,
    config: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Take the face's corners from this config file."),
    ] = None,
    camera: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The camera in the config file, if it has several."),
    ] = None,
    weights: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The ResNeXt weights, on a closed network.")
    ] = None,
    unit: Unit = None,
    encoding: Encoding = None,
) -> None:
    """Train a sinter-state model from labelled frames, and report how good it is."""
    config = config or (default_config() if camera else None)
    if config and corners:
        raise InputError(
            "--config and --corners both set the face's corners: give only one of them"
        )
    configured = _configured_camera(config, camera) if config else None
    face = configured.face if configured else face_from(corners)

    from sinterwatch.training.sinter.train import train_sinter as train

    print(
        train(
            folder,
            out,
            preset=preset,
            seed=seed,
            face=face,
            red_layer=configured.red_layer if configured else None,
            recipe=recipe,
            weights=weights,
            encoding=encoding,
            unit=unit or (configured.unit if configured else None),
        )
    )


def _configured_camera(config: Path, camera: str | None) -> CameraSettings:
    from sinterwatch.config.load import load_config

    cameras = load_config(config).cameras
    name = camera or (next(iter(cameras)) if len(cameras) == 1 else "")
    if name not in cameras:
        raise InputError(f"give --camera with one of the cameras in {config}: {', '.join(cameras)}")
    return cameras[name]
