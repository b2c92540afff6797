"""What every source of frames offers."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from sinterwatch.frames.frame import Frame


@dataclass(frozen=True, slots=True)
class Unreadable:
    """A file that gave no frame."""

    path: str | None
    cause: str


@dataclass(frozen=True, slots=True)
class Gap:
    """No frame: the source is waiting for one, or has lost `dropped` on the way."""

    dropped: int = 0


class Source(Protocol):
    def frames(self) -> Iterator[Frame | Unreadable | Gap]:
        """Only a replay ends. A source that is lost raises InputError, and is of no more use."""

    def close(self) -> None: ...
