"""One stream's retrained bundles, and which of them runs."""

import re
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Literal

from pydantic import Field

from sinterwatch.bundle.manifest import MANIFEST
from sinterwatch.bundle.store import read_manifest
from sinterwatch.disk.jsonl import JsonlLog, Record
from sinterwatch.disk.names import folder_name
from sinterwatch.errors import InputError, explain_os_error
from sinterwatch.messages.envelope import UtcTime
from sinterwatch.registry.comparison import Comparison

Validator = Callable[[Path], object]  # the daemon's own check of a bundle, which raises InputError


class VersionRecord(Record):
    """A bundle was trained, or compared again. The latest record of a version counts."""

    version: str
    id: str
    created: UtcTime
    classes: list[str]
    frames: int
    comparison: Comparison


class PromotionRecord(Record):
    action: Literal["promote", "rollback"]
    version: str | None = None
    configured: str | None = None  # the id of the bundle that config named at the time
    steps: int | None = Field(default=None, ge=1)  # promotions that a rollback undid; else one


@dataclass(frozen=True)
class Version:
    name: str
    path: Path
    id: str
    created: datetime
    classes: list[str]
    frames: int
    comparison: Comparison
    compared_with: str | None  # the other bundle's version, or its id if it is no version

    @property
    def summary(self) -> str:
        return self.comparison.model_copy(update={"running_id": self.compared_with}).summary()


class ModelRegistry:
    """A promotion outranks config, until config names another bundle.

    `stream` is a camera's name, or `bof`, which config does not allow for a camera.
    """

    def __init__(self, state_dir: Path, stream: str) -> None:
        self.folder = state_dir / "models" / folder_name(stream)
        self._stream = stream
        self._versions = JsonlLog(self.folder / "versions.jsonl", VersionRecord)
        self._promotions = JsonlLog(self.folder / "promotions.jsonl", PromotionRecord)

    def versions(self) -> list[Version]:
        """Those whose folders are still there."""
        latest = {record.version: record for record in self._versions.read()}
        names: dict[str | None, str] = {latest[name].id: name for name in reversed(latest)}
        return [
            Version(
                name,
                self.folder / name,
                record.id,
                record.created,
                record.classes,
                record.frames,
                record.comparison,
                names.get(record.comparison.running_id, record.comparison.running_id),
            )
            for name, record in latest.items()
            if (self.folder / name).is_dir()
        ]

    def version(self, name: str) -> Version:
        versions = {version.name: version for version in self.versions()}
        if not versions:
            raise InputError(f"{self._stream} has no versions: run `sinterwatch retrain`")
        if name == "latest":
            return list(versions.values())[-1]
        if name not in versions:
            raise InputError(
                f"{self._stream} has no version {name[:40]!r}: choose from {', '.join(versions)}"
            )
        return versions[name]

    def records(self) -> list[VersionRecord | PromotionRecord]:
        """All that anyone did."""
        return [*self._versions.read(), *self._promotions.read()]

    def training_lock(self) -> AbstractContextManager[object]:
        from filelock import FileLock, Timeout  # slow to load, and the daemon never needs it

        with explain_os_error(
            f"cannot write to {self.folder}", "run this command as the daemon's user"
        ):
            try:
                return FileLock(self.folder / "retrain.lock").acquire(blocking=False)
            except Timeout:
                raise InputError(
                    f"{self._stream} is already being retrained: wait until that ends"
                ) from None

    def next_path(self) -> Path:
        """A name that no bundle has had, even one since deleted."""
        names = [record.version for record in self._versions.read()]
        names += [path.name for path in self.folder.glob("v*")]
        numbers = [int(name[1:]) for name in names if re.fullmatch(r"v[0-9]+", name)]
        return self.folder / f"v{max(numbers, default=0) + 1}"

    def register(
        self, path: Path, *, classes: Sequence[str], frames: int, comparison: Comparison, user: str
    ) -> Version:
        manifest = read_manifest(path)
        record = VersionRecord(
            user=user,
            version=path.name,
            id=manifest["id"],
            created=manifest["created"],
            classes=list(classes),
            frames=frames,
            comparison=comparison,
        )
        with self._versions.locked() as append:
            append(record)
        return self.version(path.name)

    def current(self, configured: Path | None) -> Path | None:
        """The bundle that should be running."""
        return self._top(self._promoted(configured), configured)

    def promote(
        self, name: str, *, user: str, configured: Path | None, validate: Validator
    ) -> Path:
        version = self.version(name)
        validate(version.path)
        with self._promotions.locked() as append:
            if (current := self.current(configured)) and same_folder(current, version.path):
                raise InputError(f"{version.name} is already running on {self._stream}")
            base = _bundle_id(configured)
            append(
                PromotionRecord(user=user, action="promote", version=version.name, configured=base)
            )
        return version.path

    def promoted(self, configured: Path | None) -> str | None:
        """The version that outranks config, even if its folder is gone."""
        return next((record.version for record in reversed(self._promoted(configured))), None)

    def rollback_target(self, configured: Path | None) -> Path | None:
        return self._top(self._after_rollback(self._promoted(configured)), configured)

    def rollback(
        self, *, user: str, configured: Path | None, validate: Validator, leaving: str | None = None
    ) -> Path | None:
        """Go back to what ran before, which may be no model; with `leaving`, only from that."""
        with self._promotions.locked() as append:
            promoted = self._promoted(configured)
            if not promoted:
                raise InputError(
                    f"{self._stream} has no promoted version, so there is nothing to roll back"
                )
            if leaving not in (None, promoted[-1].version):
                raise InputError(
                    f"{self._stream} runs {promoted[-1].version}, not {str(leaving)[:40]}: "
                    "nothing was rolled back"
                )
            remaining = self._after_rollback(promoted)
            if earlier := self._top(remaining, configured):
                validate(earlier)
            append(
                PromotionRecord(user=user, action="rollback", steps=len(promoted) - len(remaining))
            )
        return earlier

    def _after_rollback(self, promoted: list[PromotionRecord]) -> list[PromotionRecord]:
        """It passes over versions whose folders are gone, and over the one that it leaves."""
        remaining = promoted[:-1]
        while (path := self._top(remaining, None)) and (
            not path.is_dir() or remaining[-1].version == promoted[-1].version
        ):
            remaining.pop()
        return remaining

    def _top(self, promoted: list[PromotionRecord], configured: Path | None) -> Path | None:
        return self.folder / folder_name(str(promoted[-1].version)) if promoted else configured

    def _promoted(self, configured: Path | None) -> list[PromotionRecord]:
        promoted: list[PromotionRecord] = []
        for record in self._promotions.read():
            if record.action == "rollback":
                del promoted[-(record.steps or 1) :]
                continue
            if promoted and record.configured not in (None, promoted[-1].configured):
                promoted = []
            promoted.append(record)
        if promoted and _bundle_id(configured) not in (None, promoted[-1].configured):
            return []
        return promoted


def same_folder(one: Path, other: Path) -> bool:
    """Config may name a version by another path than the registry's."""
    return one.resolve() == other.resolve()


def _bundle_id(path: Path | None) -> str | None:
    """None also for a bundle that cannot be read: that is no reason to end a promotion."""
    try:
        return _read_id(path, (path / MANIFEST).stat().st_ctime_ns) if path else None
    except OSError, InputError:
        return None


@lru_cache(maxsize=64)
def _read_id(path: Path, changed: int) -> str:
    return read_manifest(path)["id"]
