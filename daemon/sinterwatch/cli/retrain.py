"""`sinterwatch retrain`."""

import os
import shlex
from pathlib import Path
from typing import Annotated

import typer

from sinterwatch.cli.options import ConfigFile
from sinterwatch.cli.state import CameraName, Since, TimeZone, acting_user, choose_camera
from sinterwatch.errors import InputError

NICENESS = 10


def retrain(
    config: ConfigFile,
    camera: CameraName = None,
    since: Since = None,
    time_zone: TimeZone = None,
    preset: Annotated[str, typer.Option(help="As for `train sinter`.")] = "default",
    recipe: Annotated[Path | None, typer.Option(metavar="FILE", help="Likewise.")] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31, help="Decides every draw.")] = 0,
    weights: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The ResNeXt weights, on a closed network.")
    ] = None,
) -> None:
    """Train on a camera's labelled frames, and compare the result with the running model."""
    # Before anything starts a thread, since on Linux each has a priority of its own.
    os.nice(NICENESS)
    chosen = choose_camera(config, camera, time_zone)
    frames = chosen.labelled_frames(since)
    from sinterwatch.training.retrain import TrainingOptions, retrain

    options = TrainingOptions(preset, recipe, seed, weights)
    version = retrain(frames, chosen.registry, chosen.settings, options, user=acting_user())
    print(f"{version.name}: {version.id}, from {version.frames} frames, in {version.path}")
    print(version.comparison.summary())
    try:
        chosen.settings.load_model(version.path)
    except InputError as error:
        print(f"It cannot be promoted as config stands: {error}")
        return
    promote = ["sinterwatch", "models", "promote", version.name, "--config", str(config)]
    print(f"To run it: {shlex.join([*promote, '--camera', chosen.name])}")
