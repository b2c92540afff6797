"""The lock that keeps a second daemon out of a state folder."""

import fcntl
import os
from contextlib import suppress
from pathlib import Path
from typing import IO

from sinterwatch.errors import InputError

LOCK_NAME = "daemon.lock"


class FolderLock:
    """It holds the folder until it is closed, or the process ends in any way."""

    def __init__(self, state_dir: Path) -> None:
        self._path = state_dir / LOCK_NAME
        try:
            self._file = self._take()
        except OSError as error:
            raise InputError(f"cannot use the state folder {state_dir}: {error.strerror}") from None

    def renew(self) -> None:
        """Take the lock again if its file was deleted or replaced."""
        with suppress(OSError):
            if os.path.samestat(self._path.stat(), os.fstat(self._file.fileno())):
                return
        with suppress(OSError):  # the journal reports a folder that cannot be written
            old, self._file = self._file, self._take()
            old.close()

    def close(self) -> None:
        self._file.close()

    def _take(self) -> IO[str]:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        file = self._path.open("a")
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            file.close()
            raise InputError(
                f"another daemon is using the state folder {self._path.parent}: "
                "stop it, or give this one a state_dir of its own"
            ) from None
        return file


def is_locked(state_dir: Path) -> bool:
    """Whether a daemon holds the folder. It asks the kernel's list, as trying the lock takes it."""
    try:
        inode = (state_dir / LOCK_NAME).stat().st_ino
    except OSError:
        return False
    return f":{inode} " in Path("/proc/locks").read_text()
