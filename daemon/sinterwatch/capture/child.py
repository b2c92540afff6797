"""The capture process: one camera's source and lookout, where a hang or crash harms nothing."""

import ctypes
import math
import os
import pickle
import signal
import socket
import sys
import threading
import time
from contextlib import closing, suppress
from dataclasses import replace

import cv2

from sinterwatch.capture.channel import (
    Bookmark,
    Ended,
    Event,
    Link,
    Lost,
    Orders,
    Preview,
    Report,
)
from sinterwatch.capture.sources import open_source
from sinterwatch.errors import InputError
from sinterwatch.frames.frame import Frame
from sinterwatch.frames.sources.base import Gap, Source, Unreadable
from sinterwatch.messages.sinter import Health
from sinterwatch.sinter.selector import FrameSelector

REPORT_SECONDS = 0.25
PREVIEW_SECONDS = 1.0
PREVIEW_WIDTH = 512
BOOKMARK_SECONDS = 20.0
# Trying again here is cheaper than a new process. After the last, one clears up any leak.
RETRY_SECONDS = (0.5, 1, 2, *[4] * 100)
_PR_SET_PDEATHSIG = 1


class Watch:
    def __init__(self, link: Link, orders: Orders) -> None:
        self._link = link
        self._settings = settings = orders.settings
        self._path = orders.bookmark.path
        self._lookout = FrameSelector(
            settings, every_frame=settings.every_frame, replay_folder=settings.kind == "folder"
        )
        if orders.bookmark.lookout:
            self._lookout = pickle.loads(orders.bookmark.lookout)
            self._lookout.flush()  # a face from before the outage is no news
        self._lookout.strand_stopped = orders.strand_stopped
        self._dismissed = threading.Event()
        self._health: Health | None = None
        self._taken = self._dropped = 0
        self._report_due = self._preview_due = self._bookmark_due = -math.inf
        self._delivered = False

    def run(self) -> None:
        threading.Thread(target=self._listen, name="orders", daemon=True).start()
        for pause in RETRY_SECONDS:
            try:
                self._connect()
                return
            except InputError as error:
                self._bookmark_due = -math.inf
                self._report([])
                self._link.send(Lost(str(error)))
                # A camera that was lost leaves handles that take seconds to release, or never do.
                if self._delivered or self._dismissed.wait(pause):
                    return

    def _listen(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                self._lookout.strand_stopped = self._link.receive()
        self._dismissed.set()

    def _connect(self) -> None:
        with closing(open_source(self._settings, self._path)) as source:
            self._follow(source)

    def _follow(self, source: Source) -> None:
        for item in source.frames():
            if self._dismissed.is_set():
                return
            events: list[Event] = []
            if isinstance(item, Gap):
                self._dropped += item.dropped
            else:
                self._delivered = True
                self._path = item.path
                events = [item] if isinstance(item, Unreadable) else self._see(item)
            if events or time.monotonic() >= self._report_due:
                self._report(events)
        last = self._lookout.flush()
        self._report([Ended()] if last is None else [last, Ended()])

    def _see(self, frame: Frame) -> list[Event]:
        self._taken += 1
        sighting = self._lookout.see(frame)
        events: list[Event] = []
        if self._lookout.health != self._health:
            self._health = self._lookout.health
            events.append(self._health)
        if sighting is not None:
            events.append(sighting)
        if time.monotonic() >= self._preview_due:
            self._preview_due = time.monotonic() + PREVIEW_SECONDS
            step = math.ceil(frame.pixels.shape[1] / PREVIEW_WIDTH)
            events.append(Preview(replace(frame, pixels=frame.pixels[::step, ::step].copy())))
        return events

    def _report(self, events: list[Event]) -> None:
        now = time.monotonic()
        learnt = None
        # Only a live camera's clock goes on in the next process.
        if self._delivered and self._settings.origin == "live" and now >= self._bookmark_due:
            self._bookmark_due = now + BOOKMARK_SECONDS
            learnt = pickle.dumps(self._lookout)
        self._link.send(Report(events, self._taken, self._dropped, Bookmark(self._path, learnt)))
        self._taken = self._dropped = 0
        self._report_due = now + REPORT_SECONDS


def main() -> None:
    # The daemon stops us in its own time, and the kernel does if the daemon is killed.
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    cv2.setNumThreads(0)
    link = Link(socket.socket(fileno=sys.stdin.fileno()))
    with suppress(EOFError, ConnectionError):
        Watch(link, link.receive()).run()
    os._exit(0)  # an orderly exit would wait for threads that a dead camera still holds


if __name__ == "__main__":
    main()
