"""The other files in a backup: bundles, keys, the config and what it names.

None of them is ever deleted from the backup, and one that changes is kept under `replaced`.
"""

import filecmp
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from sinterwatch.backup.folder import BackupFolder, UnreadableError
from sinterwatch.backup.sources import named_paths, normalised, state_files
from sinterwatch.bundle.manifest import Manifest
from sinterwatch.bundle.store import read_bundle
from sinterwatch.config.sections import Config
from sinterwatch.errors import InputError
from sinterwatch.messages.envelope import utc_now

CHANGES_HOURLY = "mqtt.json"

Report = Callable[[str], None]


def list_files(
    config_file: Path, config: Config, folder: BackupFolder, report: Report, warn: Report
) -> dict[Path, Path]:
    """Each file, and its place in the backup."""

    def unreadable(error: OSError) -> None:
        report(f"cannot read {error.filename} ({error.strerror})")

    state_dir, beside = normalised(config.state_dir), normalised(config_file).parent
    names = state_files(config, folder.path, unreadable)
    places = {state_dir / name: folder.state / name for name in names}
    for named in named_paths(config_file, config):
        try:
            for path in _files_at(named):
                inside = path.is_relative_to(beside)
                top, start = ("config", beside) if inside else ("external", Path("/"))
                places.setdefault(path, folder.path / top / path.relative_to(start))
        except FileNotFoundError:
            warn(f"the config file names {named}, which does not exist")
        except OSError as error:
            unreadable(error)
    return places


def stage_changed(
    places: dict[Path, Path], folder: BackupFolder, report: Report
) -> dict[Path, Path]:
    """By target, the staged copy of each file that is new or has changed."""
    changed = {source: target for source, target in places.items() if not _same(source, target)}
    damaged = {
        source
        for source, target in {(s.parent, t.parent) for s, t in changed.items()}
        if _is_sound_bundle(target) and not _is_sound_bundle(source)
    }
    for bundle in sorted(damaged):
        report(f"the bundle {bundle} is damaged. The backup keeps its earlier copy")
    staged = {}
    for source, target in changed.items():
        try:
            if source.parent not in damaged and (copy := folder.stage(source)):
                staged[target] = copy
        except UnreadableError as error:
            report(str(error))
    return staged


def keep_replaced(targets: list[Path], folder: BackupFolder) -> None:
    aside = folder.path / "replaced" / f"{utc_now():%Y%m%dT%H%M%S.%fZ}"
    for target in targets:
        if target != folder.state / CHANGES_HOURLY:
            with suppress(UnreadableError):  # a sound copy should replace a damaged one
                if copy := folder.stage(target):
                    folder.place(copy, aside / target.relative_to(folder.path))


def _files_at(path: Path) -> Iterator[Path]:
    """A file itself, or the files directly in a folder, such as a bundle."""
    path.stat()
    return filter(Path.is_file, path.iterdir() if path.is_dir() else [path])


def _same(source: Path, target: Path) -> bool:
    """By content, unless size and date are equal. So a disk with coarse dates is only slower."""
    try:
        return filecmp.cmp(source, target)
    except OSError:
        return False


def _is_sound_bundle(path: Path) -> bool:
    try:
        return bool(read_bundle(path, Manifest))
    except InputError:
        return False
