"""The backup's folder: its layout, its manifest, and how a file gets into it.

It needs only plain files and renaming, so it can be on a share or a FAT disk.
"""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from sinterwatch import __version__
from sinterwatch.disk.atomic import PARTIAL_SUFFIX, fsync, write_atomically
from sinterwatch.disk.versions import check_json_version
from sinterwatch.errors import InputError
from sinterwatch.journal.database import FILE_NAME as JOURNAL
from sinterwatch.journal.settings import JournalSettings
from sinterwatch.messages.envelope import UtcTime

FORMAT_VERSION = 1
MANIFEST = "backup.json"
LOCK = "backup.lock"
ON_AN_EMPTY_DISK = {"lost+found", "System Volume Information", "$RECYCLE.BIN"}
CHUNK_BYTES = 1 << 20


class BackupManifest(BaseModel):
    format_version: int = FORMAT_VERSION
    sinterwatch: str = __version__
    instance: str
    state_dir: str
    config: str
    journal: JournalSettings  # its limits explain which rows may have been deleted since
    frames: int = 0
    time: UtcTime | None = None  # none until the first backup has finished


class UnreadableError(InputError):
    """A file cannot be read. Unlike a fault of the backup's disk, it does not stop the backup."""


class BackupFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.staging = path / f".files{PARTIAL_SUFFIX}"
        # Nobody can restore half of a first backup by mistake: it has no `state`.
        self.state = path / ("state" if (path / "state").exists() else "unfinished")
        self.previous = _read_manifest(path)
        self._changed_folders: set[Path] = set()

    def write_manifest(self, manifest: BackupManifest) -> None:
        write_atomically(self.path / MANIFEST, manifest.model_dump_json(indent=2).encode() + b"\n")

    def new_path(self) -> Path:
        return self.staging / uuid.uuid4().hex

    def stage_bytes(self, content: bytes) -> Path:
        (staged := self.new_path()).write_bytes(content)
        fsync(staged)
        return staged

    def stage(self, source: Path) -> Path | None:
        """Copy a file to the backup's disk, for `place`. None if it has just been deleted."""
        try:
            with _reading(source):
                reader = source.open("rb", buffering=0)
        except FileNotFoundError:
            return None
        with reader, (staged := self.new_path()).open("wb") as writer:
            found = os.fstat(reader.fileno())
            while True:
                with _reading(source):
                    chunk = reader.read(CHUNK_BYTES)
                if not chunk:
                    break
                writer.write(chunk)
            writer.flush()
            os.fsync(writer.fileno())
        with suppress(OSError):  # some shares refuse it
            os.utime(staged, ns=(found.st_atime_ns, found.st_mtime_ns))
        return staged

    def place(self, staged: Path, target: Path) -> int:
        """Give a staged file its name. Returns its size."""
        size = staged.stat().st_size
        if target.parent not in self._changed_folders:
            target.parent.mkdir(parents=True, exist_ok=True)
            self._changed_folders.update(p for p in target.parents if p.is_relative_to(self.path))
        staged.replace(target)
        return size

    def sync(self) -> None:
        """After this, the files placed so far survive a power cut."""
        while self._changed_folders:
            fsync(self._changed_folders.pop())

    def finish(self, manifest: BackupManifest) -> None:
        if self.state.name != "state":
            self.state = self.state.rename(self.path / "state")
            if not (self.state / JOURNAL).exists():  # seen with the fusefat driver
                raise InputError(
                    f"the disk lost the files of {self.state} when that folder was renamed: "
                    "run the backup again, or use another disk"
                )
        self.write_manifest(manifest)


@contextmanager
def open_backup(path: Path, manifest: BackupManifest) -> Iterator[BackupFolder]:
    """Lock a folder that is new, empty, or an earlier backup of the same state folder."""
    path.mkdir(parents=True, exist_ok=True)
    _read_manifest(path)  # not even the lock is written into a folder that is not ours
    try:
        lock = FileLock(path / LOCK).acquire(blocking=False)
    except Timeout:
        raise InputError(f"another backup is writing to {path}: wait until it ends") from None
    with lock:
        folder = BackupFolder(path)
        shutil.rmtree(folder.staging, ignore_errors=True)  # left by a backup that was killed
        folder.staging.mkdir()
        try:
            if folder.previous:
                _require_same_origin(folder, folder.previous, manifest)
            else:
                folder.write_manifest(manifest)
            with suppress(OSError):  # FAT has no permissions, which the caller reports
                path.chmod(0o700)
            yield folder
        finally:
            shutil.rmtree(folder.staging, ignore_errors=True)


def _read_manifest(path: Path) -> BackupManifest | None:
    names = {each.name for each in path.iterdir() if each.suffix != PARTIAL_SUFFIX}
    if MANIFEST not in names:
        if foreign := names - ON_AN_EMPTY_DISK - {LOCK}:
            raise InputError(
                f"{path} is not a backup, and contains other files, such as {min(foreign)!r}: "
                "give --out a new or empty folder"
            )
        return None
    text = (path / MANIFEST).read_bytes()
    check_json_version(f"the backup in {path}", text, FORMAT_VERSION)
    try:
        return BackupManifest.model_validate_json(text)
    except ValidationError:
        raise InputError(
            f"{path / MANIFEST} is damaged, or is from another program: give --out a new folder"
        ) from None


def _require_same_origin(folder: BackupFolder, old: BackupManifest, new: BackupManifest) -> None:
    # An instance's name is the host's name, which may change, and a digest of machine and folder.
    if old.instance.rpartition("-")[2] != new.instance.rpartition("-")[2]:
        raise InputError(
            f"{folder.path} is the backup of another machine or state folder "
            f"({old.state_dir} of {old.instance}): give --out a new folder"
        )
    # Compared with a file just made, because a share or a FAT disk gives all files one owner.
    if (owner := (folder.path / MANIFEST).stat().st_uid) != folder.staging.stat().st_uid:
        raise InputError(
            f"another user made the backup in {folder.path}, and could not replace your files: "
            f"run this command with `sudo -u '#{owner}'`"
        )


@contextmanager
def _reading(source: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise
    except OSError as error:
        raise UnreadableError(f"cannot read {source} ({error.strerror})") from None
