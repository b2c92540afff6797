"""Writing a file or folder whole or not at all, even through a power cut."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PARTIAL_SUFFIX = ".partial"


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a hidden path for the caller to fill. If the block succeeds, that replaces `path`."""
    # Not tempfile: what it makes is private, and the daemon may run as another user.
    partial = path.parent / f".{uuid.uuid4().hex}{PARTIAL_SUFFIX}"
    try:
        yield partial
        for written in [*partial.rglob("*"), partial]:
            if not written.is_symlink():
                fsync(written)
        partial.replace(path)
        fsync(path.parent)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
        if partial.exists():
            partial.unlink()


def write_atomically(path: Path, content: bytes | bytearray) -> None:
    with atomic_path(path) as partial:
        partial.write_bytes(content)


def fsync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
