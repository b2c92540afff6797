"""What every source of frames offers."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from sinterwatch.frames.frame import FollowedFile, Frame


@dataclass(frozen=True, slots=True)
class Unreadable:
    """A file that gave no frame."""

    path: str | None
    cause: str
    followed: FollowedFile | None = None


@dataclass(frozen=True, slots=True)
class Gap:
    """No frame: the source is waiting for one, or has lost `dropped` on the way."""

    dropped: int = 0


@dataclass(frozen=True, slots=True)
class FilesPassed(Gap):
    """Files of a followed folder that get no verdict, and gone ones that need no remembering."""

    done: tuple[int, ...] = ()
    forgotten: tuple[int, ...] = ()


def is_old(item: Frame | Unreadable) -> bool:
    return item.followed is not None and item.followed.is_old


class Source(Protocol):
    def frames(self) -> Iterator[Frame | Unreadable | Gap]:
        """Only a replay ends. A source that is lost raises InputError, and is of no more use."""

    def close(self) -> None: ...
