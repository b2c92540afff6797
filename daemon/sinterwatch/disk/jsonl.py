"""A file of JSON lines that only grows: what people decided, who they were, and when."""

import fcntl
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from sinterwatch.disk.atomic import fsync
from sinterwatch.disk.versions import check_json_version
from sinterwatch.errors import InputError, explain_os_error
from sinterwatch.messages.envelope import UtcTime, utc_now

FORMAT_VERSION = 1


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)

    format_version: int = Field(default=FORMAT_VERSION, le=FORMAT_VERSION)
    time: UtcTime = Field(default_factory=utc_now)
    user: str


class JsonlLog[Kind: Record]:
    """Any thread or process may read at any time. Writers hold a lock."""

    def __init__(self, path: Path, kind: type[Kind]) -> None:
        self.path = path
        self._kind = kind
        self._reading = threading.Lock()
        self._records: list[Kind] = []
        self._inode = 0
        self._end = 0  # of the last whole record
        self._last_line = b""

    def read(self) -> list[Kind]:
        """Every record. Only new lines are parsed, so this is cheap to call often."""
        with self._reading, self._explained():
            try:
                self._catch_up()
            except FileNotFoundError:
                self._forget()
            return list(self._records)

    @contextmanager
    def locked(self) -> Iterator[Callable[[Kind], None]]:
        """Lock out other writers, and give the function that appends a record."""
        with self._explained():
            self.path.parent.mkdir(parents=True, exist_ok=True)
            descriptor = os.open(self.path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o666)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield lambda record: self._append(descriptor, record)
        finally:
            os.close(descriptor)

    def _append(self, descriptor: int, record: Kind) -> None:
        self.read()
        start = b"\n" if self._end and not self._last_line.endswith(b"\n") else b""
        unwritten = start + record.model_dump_json(exclude_none=True).encode() + b"\n"
        with self._explained():
            os.ftruncate(descriptor, self._end)  # drops a line that a power cut left unfinished
            while unwritten:
                unwritten = unwritten[os.write(descriptor, unwritten) :]
            os.fsync(descriptor)
            if not self._end:
                fsync(self.path.parent)  # the file is new

    def _catch_up(self) -> None:
        with self.path.open("rb") as file:
            inode = os.fstat(file.fileno()).st_ino
            file.seek(self._end - len(self._last_line))
            if inode != self._inode or file.read(len(self._last_line)) != self._last_line:
                self._forget()  # it was edited, or restored from a backup
                self._inode = inode
                file.seek(0)
            for line in file:
                if line.strip():
                    try:
                        self._records.append(self._kind.model_validate_json(line))
                    except ValidationError:
                        if not line.endswith(b"\n"):
                            return  # being written now, or never finished
                        check_json_version(self.path, line, FORMAT_VERSION)
                        raise self._damaged() from None
                self._end += len(line)
                self._last_line = line

    def _forget(self) -> None:
        self._records, self._end, self._last_line = [], 0, b""

    def _damaged(self) -> InputError:
        number = self.path.read_bytes().count(b"\n", 0, self._end) + 1
        return InputError(f"line {number} of {self.path} is damaged: correct or delete that line")

    def _explained(self) -> AbstractContextManager[None]:
        return explain_os_error(f"cannot use {self.path}", "check its owner and the free space")
