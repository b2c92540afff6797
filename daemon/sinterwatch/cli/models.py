"""`sinterwatch models`."""

import json
from typing import Annotated

import typer

from sinterwatch.cli.options import AsJson, ConfigFile
from sinterwatch.cli.state import (
    Bof,
    CameraName,
    ChosenBof,
    Since,
    TimeZone,
    acting_user,
    choose_stream,
)

app = typer.Typer(
    help="List, compare, promote and roll back model versions.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

VersionName = Annotated[
    str, typer.Argument(metavar="VERSION", help="A version such as v3, or latest.")
]


@app.command("list")
def list_versions(
    config: ConfigFile, camera: CameraName = None, bof: Bof = False, as_json: AsJson = False
) -> None:
    """List the versions, and show which bundle is running."""
    from sinterwatch.registry.store import same_folder

    chosen = choose_stream(config, camera, bof)
    current = chosen.registry.current(chosen.settings.model)
    examples = "heats" if bof else "frames"
    if not as_json:
        print(f"{chosen.name} runs {current or 'no model'}")
    for version in chosen.registry.versions():
        running = current is not None and same_folder(version.path, current)
        if as_json:
            fields = {
                "path": str(version.path),
                "created": version.created.isoformat(),
                "comparison": version.comparison.model_dump(),
                "running": running,
            }
            print(json.dumps(vars(version) | fields))
        else:
            print(
                f"{'*' if running else ' '} {version.name}  {version.id}  "
                f"{version.created:%Y-%m-%d %H:%M} UTC  {version.frames} {examples}  "
                f"{', '.join(version.classes)}\n    {version.summary}"
            )


@app.command()
def compare(
    version: VersionName,
    config: ConfigFile,
    camera: CameraName = None,
    bof: Bof = False,
    since: Since = None,
    time_zone: TimeZone = None,
) -> None:
    """Compare a version with the running bundle.

    The comparison uses only data that neither of them was trained on.
    """
    chosen, user = choose_stream(config, camera, bof, time_zone), acting_user()
    if isinstance(chosen, ChosenBof):
        from sinterwatch.training.bof.retrain import compare_on_heats

        heats, configured = chosen.heats(since), chosen.settings.model
        compared = compare_on_heats(heats, chosen.registry, configured, version, user=user)
    else:
        from sinterwatch.training.retrain import compare_again

        frames = chosen.labelled_frames(since)
        compared = compare_again(frames, chosen.registry, chosen.settings, version, user=user)
    print(compared.summary)


@app.command()
def promote(
    version: VersionName, config: ConfigFile, camera: CameraName = None, bof: Bof = False
) -> None:
    """Make the daemon run a version. No restart is needed."""
    chosen = choose_stream(config, camera, bof)
    path = chosen.registry.promote(
        version,
        user=acting_user(),
        configured=chosen.settings.model,
        validate=chosen.settings.load_model,
    )
    print(f"{chosen.name} now runs {path}")


@app.command()
def rollback(
    config: ConfigFile,
    version: Annotated[
        str | None,
        typer.Argument(
            metavar="VERSION", help="Roll back only if this version is the promoted one."
        ),
    ] = None,
    camera: CameraName = None,
    bof: Bof = False,
) -> None:
    """Return to the bundle that ran before the latest promotion."""
    chosen = choose_stream(config, camera, bof)
    path = chosen.registry.rollback(
        leaving=version,
        user=acting_user(),
        configured=chosen.settings.model,
        validate=chosen.settings.load_model,
    )
    without = "no model: it only " + ("saves heats" if bof else "measures and saves key frames")
    print(f"{chosen.name} now runs {path or without}")
