"""`sinterwatch train sinter`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sinterwatch.cli.options import Corners, Encoding, Unit, face_from
from sinterwatch.errors import InputError

if TYPE_CHECKING:
    from sinterwatch.config.sections import CameraSettings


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
    unit: Unit = None,
    encoding: Encoding = None,
) -> None:
    """Train a sinter-state model from labelled frames, and report how good it is."""
    if config and corners:
        raise InputError("--config and --corners both say where the face is: give one of them")
    if camera and not config:
        raise InputError("--camera names a camera in a config: give --config too")
    configured = _configured_camera(config, camera) if config else None
    face = configured.face if configured else face_from(corners)
    _check_input(folder, out, preset, recipe)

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


def _check_input(folder: Path, out: Path, preset: str, recipe: Path | None) -> None:
    """Refuse the common mistakes before the seconds that training's imports take."""
    from sinterwatch.bundle.store import refuse_existing
    from sinterwatch.training.sinter.dataset import labelled_files
    from sinterwatch.training.sinter.recipe import load_recipe

    load_recipe(preset, recipe)
    refuse_existing(out)
    labelled_files(folder, notices=[])


def _configured_camera(config: Path, camera: str | None) -> "CameraSettings":
    from sinterwatch.config.load import load_config

    cameras = load_config(config).cameras
    name = camera or (next(iter(cameras)) if len(cameras) == 1 else "")
    if name not in cameras:
        raise InputError(f"give --camera, as one of those in {config}: {', '.join(cameras)}")
    return cameras[name]
