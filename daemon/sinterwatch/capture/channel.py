"""What passes between the daemon and a capture process, and the socket that carries it."""

import pickle
import socket
import struct
from dataclasses import dataclass
from typing import Any

import numpy as np

from sinterwatch.capture.memory import CaptureMemory, MemoryUpdate
from sinterwatch.capture.settings import CaptureSettings
from sinterwatch.frames.frame import Frame
from sinterwatch.frames.sources.base import Unreadable
from sinterwatch.messages.sinter import Health
from sinterwatch.sinter.selector import SelectedFrame


@dataclass(frozen=True, slots=True)
class Preview:
    """A small live picture, about one a second."""

    frame: Frame


@dataclass(frozen=True, slots=True)
class ReplayEnded:
    """A replay has played its last frame."""


CaptureEvent = SelectedFrame | Health | Preview | Unreadable | ReplayEnded | MemoryUpdate


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """Where the next process takes up the work of one that has gone."""

    path: str | None = None  # the last frame of a replay that was dealt with
    selector: bytes | None = None  # what was learnt of a live camera's cycle


@dataclass(frozen=True, slots=True)
class StartMessage:
    settings: CaptureSettings
    checkpoint: Checkpoint
    memory: CaptureMemory
    strand_stopped: bool
    started: float  # Unix seconds: when the first process for this camera was started


@dataclass(frozen=True, slots=True)
class ProgressReport:
    """What has happened since the last report. Even an empty one shows that the process lives."""

    events: list[CaptureEvent]
    taken: int
    old: int  # of those taken: a followed folder's old files
    dropped: int
    checkpoint: Checkpoint


@dataclass(frozen=True, slots=True)
class SourceLost:
    """The source could not be opened, or has stopped."""

    reason: str


_LENGTH = struct.Struct("<I")


class Channel:
    """Pixels go from their array into the socket and out into an array, with no copy between.

    Pickle is safe here: both ends are this program, and nothing else can reach the socket.
    """

    def __init__(self, end: socket.socket) -> None:
        self.socket = end
        end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 2 * 2**20)  # a frame in one go

    def send(self, message: object) -> None:
        buffers: list[pickle.PickleBuffer] = []
        body = pickle.dumps(message, protocol=5, buffer_callback=buffers.append)
        arrays = [buffer.raw() for buffer in buffers]
        head = pickle.dumps((body, [array.nbytes for array in arrays]))
        self.socket.sendall(_LENGTH.pack(len(head)) + head)
        for array in arrays:
            self.socket.sendall(array)

    def receive(self) -> Any:
        """Raises EOFError once the other end has gone."""
        (length,) = _LENGTH.unpack(self._read(_LENGTH.size))
        body, sizes = pickle.loads(self._read(length))
        return pickle.loads(body, buffers=[self._read(size) for size in sizes])

    def _read(self, size: int) -> memoryview:
        whole = rest = np.empty(size, np.uint8).data
        while rest:
            received = self.socket.recv_into(rest)
            if not received:
                raise EOFError
            rest = rest[received:]
        return whole
