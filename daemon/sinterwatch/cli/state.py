"""What the commands that work on a daemon's state folder share."""

import os
import pwd
from datetime import tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from sinterwatch.errors import InputError

if TYPE_CHECKING:
    from sinterwatch.config.sections import BofSettings, CameraSettings, Config
    from sinterwatch.labels.export import Labelled
    from sinterwatch.labels.store import Labels
    from sinterwatch.registry.store import ModelRegistry
    from sinterwatch.training.bof.retrain import JournalHeats

Bof = Annotated[bool, typer.Option("--bof", help="Use the BOF's model instead of a camera's.")]
CameraName = Annotated[
    str | None, typer.Option(metavar="NAME", help="The camera, if the config has several.")
]
TimeZone = Annotated[
    str | None,
    typer.Option(
        metavar="ZONE", help="The time zone of times without an offset. Default: web.time_zone."
    ),
]
Since = Annotated[
    str | None,
    typer.Option(metavar="TIME", help="Ignore earlier data, such as from before the camera moved."),
]


class ChosenCamera(NamedTuple):
    name: str
    settings: CameraSettings
    labels: Labels
    registry: ModelRegistry
    zone: tzinfo | None

    def labelled_frames(self, since: str | None) -> list[Labelled]:
        from sinterwatch.labels.export import labelled_frames
        from sinterwatch.tables.times import parse_bound

        start = parse_bound(since, self.zone) if since else None
        return labelled_frames(self.labels, self.name, start)


class ChosenBof(NamedTuple):
    name: str
    settings: BofSettings
    state_dir: Path
    registry: ModelRegistry
    zone: tzinfo | None

    def heats(self, since: str | None) -> JournalHeats:
        import sqlite3
        from contextlib import closing

        from sinterwatch.journal import export
        from sinterwatch.journal.database import open_for_reading
        from sinterwatch.tables.times import parse_bound
        from sinterwatch.training.bof.retrain import JournalHeats

        start = parse_bound(since, self.zone).timestamp() if since else 0.0
        try:
            with closing(open_for_reading(self.state_dir)) as database:
                return JournalHeats.of(export.heats(database, start, float("inf")))
        except sqlite3.DatabaseError as error:
            raise InputError(f"cannot read the journal in {self.state_dir}: {error}") from None


def choose_stream(
    config_file: Path, camera: str | None, bof: bool, time_zone: str | None = None
) -> ChosenCamera | ChosenBof:
    from sinterwatch.alarms.conditions import BOF
    from sinterwatch.config.load import load_config
    from sinterwatch.registry.store import ModelRegistry

    config = load_config(config_file)
    if not bof:
        if config.bof and not config.cameras:
            raise InputError(f"{config_file} has no camera: give --bof for the BOF's model")
        return choose_camera(config_file, camera, time_zone)
    if camera is not None:
        raise InputError("give --bof or --camera, not both")
    if config.bof is None:
        raise InputError(f"{config_file} has no BOF: add a [bof] section")
    _require_owner(config.state_dir)
    zone = _zone_named(time_zone) if time_zone else config.web.time_zone
    return ChosenBof(BOF, config.bof, config.state_dir, ModelRegistry(config.state_dir, BOF), zone)


def choose_camera(
    config_file: Path, name: str | None, time_zone: str | None = None
) -> ChosenCamera:
    from sinterwatch.labels.store import Labels
    from sinterwatch.registry.store import ModelRegistry

    config, name = configured_camera(config_file, name)
    _require_owner(config.state_dir)
    labels, registry = Labels(config.state_dir), ModelRegistry(config.state_dir, name)
    zone = _zone_named(time_zone) if time_zone else config.web.time_zone
    return ChosenCamera(name, config.cameras[name], labels, registry, zone)


def configured_camera(config_file: Path, name: str | None) -> tuple[Config, str]:
    from sinterwatch.config.load import load_config

    config = load_config(config_file)
    if not config.cameras:
        raise InputError(f"{config_file} has no camera: add a [cameras.NAME] section")
    if name is None and len(config.cameras) == 1:
        (name,) = config.cameras
    if name not in config.cameras:
        problem = "several cameras" if name is None else f"no camera {name!r}"
        raise InputError(
            f"{config_file} has {problem}: give --camera and one of {', '.join(config.cameras)}"
        )
    return config, name


def _require_owner(state_dir: Path) -> None:
    """What another user writes there, even root, the daemon could not change afterwards."""
    try:
        owner = state_dir.stat().st_uid
    except OSError as error:
        raise InputError(
            f"cannot read the state folder {state_dir} ({error.strerror}): "
            "start the daemon first, and run this command as the daemon's user"
        ) from None
    if owner != os.geteuid():
        user = _user_name(owner)
        raise InputError(
            f"the state folder {state_dir} belongs to {user}: "
            f"run this command with `sudo -u {user}`"
        )


def refuse_root(state_dir: Path) -> None:
    """For commands that may write in the state folder, and that also work before it exists."""
    if os.geteuid() == 0 and state_dir.exists():
        _require_owner(state_dir)


def acting_user() -> str:
    """The person, even when sudo has made them the daemon's user."""
    return os.environ.get("SUDO_USER") or _user_name(os.geteuid())


def _user_name(uid: int) -> str:
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return f"#{uid}"


def _zone_named(name: str) -> tzinfo:
    from zoneinfo import ZoneInfo

    try:
        return ZoneInfo(name)
    except LookupError, ValueError, OSError:
        raise InputError(
            f"there is no time zone {name!r}: give one such as Europe/Berlin or UTC"
        ) from None
