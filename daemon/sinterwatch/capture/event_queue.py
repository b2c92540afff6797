"""The events that wait for the daemon, and what happens when it falls behind."""

import threading
import time
from collections import deque

from sinterwatch.capture.channel import CaptureEvent, Preview
from sinterwatch.sinter.selector import SelectedFrame

READ_AHEAD = 4  # of a replay, so that decoding overlaps classifying
MAX_FRAMES = 16
MAX_LAG_SECONDS = 0.5


class EventQueue:
    """A replay is held back. A live camera loses its oldest frames, and nothing else."""

    def __init__(self, *, lossless: bool, every_frame: bool) -> None:
        self.dropped = 0
        self._lossless = lossless
        self._every_frame = every_frame
        self._changed = threading.Condition()
        self._events: deque[tuple[float, CaptureEvent]] = deque()
        self._closed = False

    def put(self, event: CaptureEvent) -> None:
        with self._changed:
            if self._lossless:
                self._changed.wait_for(lambda: len(self._events) < READ_AHEAD or self._closed)
            elif isinstance(event, SelectedFrame):
                self._drop_old_frames()
            if isinstance(event, Preview):
                self._events = deque(e for e in self._events if not isinstance(e[1], Preview))
            self._events.append((time.monotonic(), event))
            self._changed.notify_all()

    def get(self, timeout: float) -> CaptureEvent | None:
        with self._changed:
            if not self._changed.wait_for(lambda: self._events, timeout):
                return None
            self._changed.notify_all()
            return self._events.popleft()[1]

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _drop_old_frames(self) -> None:
        # A key frame is a pallet's only one, so it is worth having late.
        oldest = time.monotonic() - MAX_LAG_SECONDS if self._every_frame else 0
        frames = [entry for entry in self._events if isinstance(entry[1], SelectedFrame)]
        kept = {id(entry) for entry in frames[1 - MAX_FRAMES :] if entry[0] >= oldest}
        if len(kept) < len(frames):
            self.dropped += len(frames) - len(kept)
            self._events = deque(
                e for e in self._events if id(e) in kept or not isinstance(e[1], SelectedFrame)
            )
