"""The capture process: one camera's source and selector, where a hang or crash harms nothing."""

import ctypes
import math
import os
import pickle
import signal
import socket
import sys
import threading
import time
from collections import deque
from contextlib import closing, suppress
from dataclasses import replace

from sinterwatch.capture.channel import (
    CaptureEvent,
    Channel,
    Checkpoint,
    Preview,
    ProgressReport,
    ReplayEnded,
    SourceLost,
    StartMessage,
)
from sinterwatch.capture.memory import MemoryUpdate
from sinterwatch.capture.sources import open_source
from sinterwatch.errors import InputError
from sinterwatch.frames.frame import Frame
from sinterwatch.frames.sources.base import FilesPassed, Gap, Source, Unreadable, is_old
from sinterwatch.frames.sources.follow import FolderProgress
from sinterwatch.messages.sinter import Health
from sinterwatch.sinter.selector import FrameSelector

REPORT_SECONDS = 0.25
PREVIEW_SECONDS = 1.0
PREVIEW_WIDTH = 512
CHECKPOINT_SECONDS = 20.0
MAX_UNSAVED_FILES = 200  # that the gate has passed over; after a kill it sees them again
LEAD_IN_SECONDS = 20.0  # of frames that a new gate needs before a fall, to notice it
# Trying again here is cheaper than a new process. After the last, one clears up any leak.
RETRY_SECONDS = (0.5, 1, 2, *[4] * 100)
_PR_SET_PDEATHSIG = 1


class CaptureLoop:
    def __init__(self, channel: Channel, start: StartMessage) -> None:
        self._channel = channel
        self._settings = settings = start.settings
        self._path = start.checkpoint.path
        self._selector = FrameSelector(
            settings, every_frame=settings.every_frame, replay_folder=settings.kind == "folder"
        )
        if start.checkpoint.selector:
            self._selector = pickle.loads(start.checkpoint.selector)
            self._selector.flush()  # a face from before the outage is out of date
        self._selector.strand_stopped = start.strand_stopped
        self._state = state = start.memory.state
        self._selector.monitor.restore(state.health, start.memory.faces)
        self._progress = FolderProgress(
            start.memory.files, state.first_followed, start.started, not settings.every_frame
        )
        self._passed: deque[tuple[float, int]] = deque()  # clock and id of files not yet done
        self._stopping = threading.Event()
        self._health: Health | None = None
        self._taken = self._old = self._dropped = 0
        self._report_due = self._preview_due = self._checkpoint_due = -math.inf
        self._delivered = False

    def run(self) -> None:
        threading.Thread(target=self._listen, name="control", daemon=True).start()
        for pause in RETRY_SECONDS:
            try:
                self._connect()
                return
            except InputError as error:
                self._checkpoint_due = -math.inf
                self._report([])
                self._channel.send(SourceLost(str(error)))
                # A camera that was lost leaves handles that take seconds to release, or never do.
                if self._delivered or self._stopping.wait(pause):
                    return

    def _listen(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                self._selector.strand_stopped = self._channel.receive()
        self._stopping.set()

    def _connect(self) -> None:
        with closing(open_source(self._settings, self._path, self._progress)) as source:
            self._follow(source)

    def _follow(self, source: Source) -> None:
        for item in source.frames():
            if self._stopping.is_set():
                return
            events: list[CaptureEvent] = []
            if isinstance(item, FilesPassed):
                self._state = replace(self._state, first_followed=None)
                events = [
                    MemoryUpdate(self._state, files_done=item.done, files_forgotten=item.forgotten)
                ]
            elif isinstance(item, Gap):
                self._dropped += item.dropped
            else:
                self._delivered = True
                self._path = item.path
                events = [item] if isinstance(item, Unreadable) else self._see(item)
            if events or time.monotonic() >= self._report_due:
                self._report(events)
        last = self._selector.flush()
        self._report([ReplayEnded()] if last is None else [last, ReplayEnded()])

    def _see(self, frame: Frame) -> list[CaptureEvent]:
        self._taken += 1
        selected, old = self._selector.see(frame), is_old(frame)
        self._old += old
        if frame.followed and not self._settings.every_frame:
            self._passed.append((frame.clock, frame.followed.id))
        if selected is not None and self._passed:
            selected = replace(selected, files_passed=self._take_passed(math.inf))
        events = self._remember(frame.clock)
        if not old and self._selector.health != self._health:
            self._health = self._selector.health
            events.append(self._health)
        if selected is not None:
            events.append(selected)
        if not old and time.monotonic() >= self._preview_due:
            self._preview_due = time.monotonic() + PREVIEW_SECONDS
            step = math.ceil(frame.pixels.shape[1] / PREVIEW_WIDTH)
            events.append(Preview(replace(frame, pixels=frame.pixels[::step, ::step].copy())))
        return events

    def _remember(self, clock: float) -> list[CaptureEvent]:
        monitor, before = self._selector.monitor, self._state
        if monitor.health.condition != "starting" and monitor.state != before.health:
            self._state = replace(before, health=monitor.state)
        faces = monitor.take_new_faces()
        files = self._take_passed(clock - LEAD_IN_SECONDS) if self._files_are_due(clock) else ()
        if self._state is before and not faces and not files:
            return []
        return [MemoryUpdate(self._state, faces=faces, files_done=files)]

    def _files_are_due(self, clock: float) -> bool:
        """The files of a pallet in progress are never done: after a restart it is found again."""
        if len(self._passed) <= MAX_UNSAVED_FILES or self._selector.is_searching:
            return False
        return self._passed[MAX_UNSAVED_FILES][0] < clock - LEAD_IN_SECONDS

    def _take_passed(self, before: float) -> tuple[int, ...]:
        files = []
        while self._passed and self._passed[0][0] < before:
            files.append(self._passed.popleft()[1])
        return tuple(files)

    def _report(self, events: list[CaptureEvent]) -> None:
        now = time.monotonic()
        selector = None
        # Only a live camera's clock goes on in the next process.
        if self._delivered and self._settings.is_stream and now >= self._checkpoint_due:
            self._checkpoint_due = now + CHECKPOINT_SECONDS
            selector = pickle.dumps(self._selector)
        counts = self._taken, self._old, self._dropped
        self._channel.send(ProgressReport(events, *counts, Checkpoint(self._path, selector)))
        self._taken = self._old = self._dropped = 0
        self._report_due = now + REPORT_SECONDS


def main() -> None:
    # The daemon stops us in its own time, and the kernel does if the daemon is killed.
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    channel = Channel(socket.socket(fileno=sys.stdin.fileno()))
    with suppress(EOFError, ConnectionError):
        CaptureLoop(channel, channel.receive()).run()
    os._exit(0)  # an orderly exit would wait for threads that a dead camera still holds


if __name__ == "__main__":
    main()
