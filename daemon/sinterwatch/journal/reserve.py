"""Disk space held back, so that the journal can go on for a while after the disk fills."""

import contextlib
import os
import shutil
from pathlib import Path


class Reserve:
    def __init__(self, state_dir: Path, size: int) -> None:
        self._path = state_dir / "reserve"
        self._size = size

    def free_bytes(self) -> int:
        for folder in self._path.absolute().parents:  # the state folder itself may have gone
            with contextlib.suppress(OSError):
                return shutil.disk_usage(folder).free
        return 0

    def keep(self) -> None:
        """Take the space, unless the disk is so full that this would only fill it again."""
        with contextlib.suppress(OSError):
            if self._size and not self._path.exists() and self.free_bytes() > 3 * self._size:
                with self._path.open("wb") as file:
                    os.posix_fallocate(file.fileno(), 0, self._size)

    def release(self) -> bool:
        """Give the space up, and say whether there was any."""
        try:
            self._path.unlink()
        except OSError:
            return False
        return True
