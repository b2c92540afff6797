"""`sinterwatch train sinter`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sinterwatch.cli.options import Corners, Encoding, face_from
from sinterwatch.errors import InputError

if TYPE_CHECKING:
    from sinterwatch.sinter.settings import FaceSettings


def train_sinter(
    folder: Annotated[
        Path, typer.Argument(metavar="FOLDER", help="A sub-folder of frames for each class.")
    ],
    out: Annotated[Path, typer.Option(metavar="BUNDLE", help="The new bundle's folder.")],
    preset: Annotated[str, typer.Option(metavar="NAME", help="default or paper.")] = "default",
    recipe: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A TOML file of changes to the preset.")
    ] = None,
    seed: Annotated[
        int, typer.Option(metavar="N", min=0, max=2**32 - 1, help="One seed gives one model.")
    ] = 0,
    corners: Corners = None,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Take the face from this config.")
    ] = None,
    camera: Annotated[
        str | None, typer.Option(metavar="NAME", help="Whose face, if the config has several.")
    ] = None,
    weights: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The ResNeXt weights, on a closed network.")
    ] = None,
    encoding: Encoding = None,
) -> None:
    """Train a sinter-state model from labelled frames, and report how good it is."""
    if config and corners:
        raise InputError("--config and --corners both say where the face is: give one of them")
    if camera and not config:
        raise InputError("--camera names a camera in a config: give --config too")
    face = _configured_face(config, camera) if config else face_from(corners)

    from sinterwatch.training.sinter.train import train_sinter as train

    print(
        train(
            folder,
            out,
            preset=preset,
            seed=seed,
            face=face,
            recipe=recipe,
            weights=weights,
            encoding=encoding,
        )
    )


def _configured_face(config: Path, camera: str | None) -> "FaceSettings":
    from sinterwatch.config.load import load_config

    cameras = load_config(config).cameras
    name = camera or (next(iter(cameras)) if len(cameras) == 1 else "")
    if name not in cameras:
        raise InputError(f"give --camera, as one of those in {config}: {', '.join(cameras)}")
    return cameras[name].face
