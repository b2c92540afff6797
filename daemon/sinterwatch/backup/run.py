"""One backup, in an order that leaves the folder restorable at every moment.

1. Read what refers to other things: the journal, the logs and the index.
2. Stop if the state folder has lost something that the backup has.
3. Add the frames and bundles. The previous backup does not refer to them.
4. Put the copies from step 1 in place, each by one rename.
5. Only then delete the frames that the daemon has deleted.
"""

import os
import sqlite3
from dataclasses import dataclass, field
from pathlib import Path

from sinterwatch.archive.store import FrameArchive
from sinterwatch.backup import files, frames
from sinterwatch.backup.databases import IndexCopy, copy_journal
from sinterwatch.backup.folder import BackupFolder, BackupManifest, open_backup
from sinterwatch.backup.losses import lost_frames, lost_history, lost_records
from sinterwatch.backup.sources import normalised, read_logs
from sinterwatch.config.sections import Config
from sinterwatch.errors import InputError, printable
from sinterwatch.journal.database import FILE_NAME as JOURNAL
from sinterwatch.journal.database import open_for_reading
from sinterwatch.journal.lock import is_locked
from sinterwatch.labels.store import LABELS_FILE, Labels
from sinterwatch.messages.envelope import utc_now
from sinterwatch.registry.store import ModelRegistry


@dataclass
class Summary:
    frames: int = 0
    labelled: int = 0
    new_frames: int = 0
    removed_frames: int = 0
    copied_bytes: int = 0
    problems: list[str] = field(default_factory=list)  # what could not be copied
    warnings: list[str] = field(default_factory=list)


def back_up(config_file: Path, config: Config, out: Path, instance: str) -> Summary:
    """`instance` is the daemon's name, by which a folder is known as this daemon's backup."""
    manifest = BackupManifest(
        instance=instance,
        state_dir=printable(str(normalised(config.state_dir))),
        config=printable(str(normalised(config_file))),
        journal=config.journal,
    )
    umask = os.umask(0o077)  # it contains passwords and keys
    try:
        _require_separate(config.state_dir, out)
        if not (config.state_dir / JOURNAL).exists():
            open_for_reading(config.state_dir)  # says so, before a folder is made
        with open_backup(out, manifest) as folder:
            manifest.time = utc_now()
            summary = _Backup(config_file, config, folder).run()
            manifest.frames = summary.frames
            folder.finish(manifest)
    except (OSError, sqlite3.Error) as error:
        cause = getattr(error, "strerror", None) or error
        where = f": {name}" if (name := getattr(error, "filename", None)) else ""
        raise InputError(
            f"the backup to {out} failed ({cause}{where}). Check the free space and this user's "
            "permissions, and run it again. An earlier backup there can still be restored"
        ) from None
    finally:
        os.umask(umask)
    if out.stat().st_dev == config.state_dir.stat().st_dev:
        summary.warnings.append(f"{out} is on the same disk as the state folder")
    if out.stat().st_mode & 0o077:
        summary.warnings.append(f"other users can read {out}, which contains passwords and keys")
    return summary


def _require_separate(state_dir: Path, out: Path) -> None:
    target = out.resolve()
    for source in (state_dir.resolve(), FrameArchive(state_dir).folder.resolve()):
        if target.is_relative_to(source) or source.is_relative_to(target):
            raise InputError(
                f"the backup {out} and the state folder {state_dir} must not contain each other: "
                "give --out a folder on another disk"
            )
    if is_locked(out / "state"):
        raise InputError(f"a daemon is using {out / 'state'} as its state folder: stop it first")


class _Backup:
    def __init__(self, config_file: Path, config: Config, folder: BackupFolder) -> None:
        self._config_file, self._config, self._folder = config_file, config, folder
        self._archive, self._copy = FrameArchive(config.state_dir), FrameArchive(folder.state)
        self._stored = frames.Listing(self._copy.folder)
        self._summary = Summary()

    def run(self) -> Summary:
        config, folder, summary = self._config, self._folder, self._summary
        copy_journal(config.state_dir, journal := folder.new_path())
        logs, index, keep = self._copy_archive(journal)

        report, warn = summary.problems.append, summary.warnings.append
        places = files.list_files(self._config_file, config, folder, report, warn)
        others = files.stage_changed(places, folder, report)
        files.keep_replaced(list(others), folder)
        referring = {folder.state / JOURNAL: journal}
        if index:
            referring[self._copy.index.path] = folder.stage_bytes(index)
        old_logs = read_logs(folder.state)
        for name, content in reversed(logs.items()):
            if content != old_logs.get(name):
                referring[folder.state / name] = folder.stage_bytes(content)

        for target, staged in others.items():
            summary.copied_bytes += folder.place(staged, target)
        folder.sync()
        # If someone has opened the old copies, SQLite would apply their logs to the new ones.
        for name in (f"{JOURNAL}-wal", f"{JOURNAL}-shm"):
            (folder.state / name).unlink(missing_ok=True)
        if not index:
            self._copy.index.path.unlink(missing_ok=True)
        for target, staged in referring.items():
            summary.copied_bytes += folder.place(staged, target)
            folder.sync()
        summary.removed_frames = frames.remove_all_but(keep, self._stored)
        summary.problems = list(dict.fromkeys(summary.problems))
        return summary

    def _copy_archive(self, journal: Path) -> tuple[dict[str, bytes], bytes | None, set[str]]:
        """Returns the logs and the index that match the frames, and the frames to keep."""
        state_dir, summary = self._config.state_dir, self._summary
        while True:
            logs = read_logs(state_dir)
            labelled = self._labelled_in(logs)
            index, source = IndexCopy(self._archive), frames.Listing(self._archive.folder)
            self._refuse_losses(journal, logs, source)
            added = frames.copy_new(source, self._stored, self._folder, summary.problems.append)
            summary.new_frames += added.frames
            summary.copied_bytes += added.bytes
            saved = {name for name in self._stored.frames if frames.verdict_id(name) in labelled}
            missing = labelled - set(map(frames.verdict_id, saved))
            # The daemon deletes a frame only after its label is undone. Then read the labels again.
            if missing <= Labels(state_dir).current().keys():
                break
        if missing:
            summary.warnings.append(f"labelled frames that are not in the archive: {len(missing)}")
        if only_here := saved - source.frames:
            summary.problems.append(
                f"the archive has lost {len(only_here)} labelled frames, such as {min(only_here)}. "
                "The backup keeps its copies"
            )
        keep = self._stored.frames & source.frames | saved
        summary.frames, summary.labelled = len(keep), len(saved)
        return logs, index.limited_to(keep, required=saved), keep

    def _labelled_in(self, logs: dict[str, bytes]) -> set[str]:
        """Raises InputError if a log is damaged, with the name of the daemon's own file."""
        for stream in self._config.streams:
            ModelRegistry(self._config.state_dir, stream).records()
        (self._folder.staging / LABELS_FILE).write_bytes(logs.get(LABELS_FILE, b""))
        try:
            return set(Labels(self._folder.staging).current())
        except InputError:
            Labels(self._config.state_dir).current()
            raise

    def _refuse_losses(self, journal: Path, logs: dict[str, bytes], source: frames.Listing) -> None:
        config, folder = self._config, self._folder
        if folder.previous is None:
            return
        limits = config.journal, folder.previous.journal
        # An interrupted backup adds frames and deletes none, so its folder may have too many.
        had = self._stored.usage
        had = had._replace(frames=min(had.frames, folder.previous.frames))
        lost = [
            *lost_history(folder.state / JOURNAL, journal, *limits),
            *lost_records(read_logs(folder.state), logs),
            *lost_frames(had, source.usage, config.archive),
        ]
        if lost:
            raise InputError(
                f"the backup in {folder.path} has data that the state folder has lost "
                f"({', '.join(lost)}), so it was not updated. Restore the backup. "
                "If the data was deleted on purpose, give --out a new folder"
            )
