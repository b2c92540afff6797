"""`sinterwatch retrain`."""

import os
import shlex
from pathlib import Path
from typing import Annotated

import typer

from sinterwatch.cli.options import INSTALLED_CONFIG, ConfigFile, column, column_names
from sinterwatch.cli.state import (
    Bof,
    CameraName,
    ChosenBof,
    Since,
    TimeZone,
    acting_user,
    choose_stream,
)
from sinterwatch.errors import InputError

NICENESS = 10


def retrain(
    config: ConfigFile,
    camera: CameraName = None,
    bof: Bof = False,
    since: Since = None,
    time_zone: TimeZone = None,
    preset: Annotated[str, typer.Option(help="default or paper.")] = "default",
    recipe: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A TOML file of changes to the preset.")
    ] = None,
    seed: Annotated[
        int, typer.Option(min=0, max=2**31, help="The same seed gives the same model.")
    ] = 0,
    weights: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The ResNeXt weights, on a closed network.")
    ] = None,
    target: Annotated[str, column("With --bof: the target temperature, in °C.")] = "",
    inputs: Annotated[
        str, typer.Option(metavar="COL,...", help="With --bof: use only these columns.")
    ] = "",
    ignore: Annotated[list[str] | None, column("With --bof: leave this column out.")] = None,
    category: Annotated[list[str] | None, column("With --bof: read this column as text.")] = None,
) -> None:
    """Train on labelled frames or on the journal's heats, and compare with the running model."""
    if bof and (preset != "default" or recipe or weights):
        raise InputError("--preset, --recipe and --weights are for a camera, and not for --bof")
    if not bof and (target or inputs or ignore or category):
        raise InputError("--target, --inputs, --ignore and --category need --bof")
    # Before anything starts a thread, since on Linux each has a priority of its own.
    os.nice(NICENESS)
    chosen, user = choose_stream(config, camera, bof, time_zone), acting_user()
    if isinstance(chosen, ChosenBof):
        from sinterwatch.training.bof.heats import Columns
        from sinterwatch.training.bof.retrain import retrain_bof

        heats, configured = chosen.heats(since), chosen.settings.model
        columns = Columns("", "", target, column_names(inputs), ignore or (), category or ())
        version = retrain_bof(heats, chosen.registry, configured, columns, seed=seed, user=user)
    else:
        frames = chosen.labelled_frames(since)
        from sinterwatch.training.retrain import TrainingOptions, retrain

        options = TrainingOptions(preset, recipe, seed, weights)
        version = retrain(frames, chosen.registry, chosen.settings, options, user=user)
    examples = f"{version.frames} {'heats' if bof else 'frames'}"
    print(f"{version.name}: {version.id}, from {examples}, in {version.path}")
    print(version.summary)
    try:
        chosen.settings.load_model(version.path)
    except InputError as error:
        print(f"It cannot be promoted with the current config: {error}")
        return
    promote = ["sinterwatch", "models", "promote", version.name]
    promote += [] if config == INSTALLED_CONFIG else ["--config", str(config)]
    promote += ["--bof"] if bof else ["--camera", chosen.name]
    print(f"To run it: {shlex.join(promote)}")
