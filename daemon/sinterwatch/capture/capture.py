"""One camera as the daemon sees it: events from a process that is replaced whenever it fails."""

import threading
import time
from dataclasses import dataclass, replace

from sinterwatch.capture.channel import (
    CaptureEvent,
    Checkpoint,
    ProgressReport,
    ReplayEnded,
    SourceLost,
    StartMessage,
)
from sinterwatch.capture.event_queue import EventQueue
from sinterwatch.capture.memory import CaptureMemory, MemoryUpdate
from sinterwatch.capture.process import CaptureProcess
from sinterwatch.capture.settings import CaptureSettings
from sinterwatch.frames.sources.base import Unreadable
from sinterwatch.messages.sinter import Health
from sinterwatch.sinter.health import STARTING, health_of
from sinterwatch.sinter.selector import SelectedFrame

START_SECONDS = 3.0  # on top of the source's own time limit, for the first frame
CONNECT_SECONDS = 30.0  # with no message from a process that is connecting to a camera
REPLAY_SECONDS = 120.0  # the same for one that is listing or reading files
FIRST_PAUSE_SECONDS = 0.25
MAX_PAUSE_SECONDS = 8.0
STEADY_SECONDS = 4.0  # a process that lived this long starts the back-off anew


@dataclass(frozen=True, slots=True)
class Counts:
    taken: int = 0
    dropped: int = 0
    unreadable: int = 0
    reconnections: int = 0  # times that frames came back after a fault


class Capture:
    def __init__(
        self,
        name: str,
        settings: CaptureSettings,
        memory: CaptureMemory | None = None,
        *,
        strand_stopped: bool = False,
    ) -> None:
        """Given a `memory`, it starts from a copy, and its events include the updates to it."""
        self._name, self._started = name, time.time()
        # A subclass would make the process import all of the daemon's config.
        fields = {field: getattr(settings, field) for field in CaptureSettings.model_fields}
        self._settings = CaptureSettings.model_construct(**fields)
        self._queue = EventQueue(lossless=not settings.is_stream, every_frame=settings.every_frame)
        self._remembers = memory is not None and not settings.is_recording
        self._memory = memory.copy() if memory and self._remembers else CaptureMemory()
        self._put(self._memory.update_for(self._settings))
        self._counts = Counts()
        self._only_old_files = False
        self._checkpoint = Checkpoint()
        self._health = self._seen_health = STARTING
        self._faults: set[str] = set()  # the reasons given so far for this outage
        self._last_frame = time.monotonic() + START_SECONDS
        self._strand_stopped = strand_stopped
        self._process: CaptureProcess | None = None
        self._process_lock = threading.Lock()
        self._finished = threading.Event()
        self._failure: Exception | None = None
        self._thread = threading.Thread(target=self._run, name=f"capture-{name}", daemon=True)
        self._thread.start()

    @property
    def counts(self) -> Counts:
        return replace(self._counts, dropped=self._counts.dropped + self._queue.dropped)

    def next_event(self, timeout: float) -> CaptureEvent | None:
        if self._failure is not None:
            raise self._failure
        return self._queue.get(timeout)

    def set_strand_stopped(self, stopped: bool) -> None:
        with self._process_lock:
            if stopped != self._strand_stopped and self._process is not None:
                self._process.send(stopped)
            self._strand_stopped = stopped

    def close(self) -> None:
        with self._process_lock:
            self._finished.set()
            if self._process is not None:
                self._process.request_stop()
        self._queue.close()
        self._thread.join()

    def _run(self) -> None:
        pause = 0.0
        try:
            while not self._finished.wait(pause):
                started = time.monotonic()
                self._run_process()
                if time.monotonic() - started > STEADY_SECONDS:
                    pause = 0.0
                pause = min(max(2 * pause, FIRST_PAUSE_SECONDS), MAX_PAUSE_SECONDS)
        except Exception as error:  # raised again in the daemon's thread, which is supervised
            self._failure = error

    def _run_process(self) -> None:
        with self._process_lock:
            if self._finished.is_set():
                return
            try:
                process = self._process = CaptureProcess(self._name)
            except OSError as error:
                self._fault(f"the capture process cannot start: {error.strerror}")
                return
            known = self._settings, self._checkpoint, self._memory
            process.send(StartMessage(*known, self._strand_stopped, self._started))
        try:
            self._listen(process)
        finally:
            with self._process_lock:
                self._process = None
            ending = process.stop()
        if not self._faults and not self._finished.is_set():
            self._fault(f"the capture process {ending}")

    def _listen(self, process: CaptureProcess) -> None:
        """Return when the process has gone or is of no more use."""
        settings = self._settings
        timeout = settings.effective_timeout_seconds
        expects_frames = not settings.is_recording
        live = settings.is_stream
        allowed = CONNECT_SECONDS + timeout if live else REPLAY_SECONDS + 1 / (settings.fps or 1)
        last_message = time.monotonic()
        while not self._finished.is_set():
            try:
                message = process.receive(timeout=0.5)
            except EOFError, OSError:
                return
            if isinstance(message, SourceLost):
                self._fault(message.reason)
            elif isinstance(message, ProgressReport):
                self._take(message)
                if message.taken and live:
                    allowed = timeout + 1.5  # the source itself notices first, if it can
            now = time.monotonic()
            if expects_frames and not self._faults and now - self._last_frame > timeout + 1:
                hint = ", only old files: check the camera's clock" if self._only_old_files else ""
                self._fault(f"no frame from {settings.shown} for {timeout:g} s{hint}")
            if message is not None:
                last_message = now
            elif now - last_message > allowed:
                return

    def _take(self, report: ProgressReport) -> None:
        self._checkpoint = Checkpoint(
            report.checkpoint.path, report.checkpoint.selector or self._checkpoint.selector
        )
        unreadable = sum(isinstance(event, Unreadable) for event in report.events)
        delivers = report.taken > report.old  # an old file does not show that the camera works
        recovered = delivers and bool(self._faults)
        counts = self._counts
        self._counts = Counts(
            counts.taken + report.taken,
            counts.dropped + report.dropped,
            counts.unreadable + unreadable,
            counts.reconnections + (recovered and counts.taken > 0),
        )
        for event in report.events:
            if isinstance(event, Health):
                self._seen_health = event
        if report.taken:
            self._only_old_files = not delivers
        if delivers:
            self._faults.clear()
            self._announce(self._seen_health)
        for event in report.events:
            if isinstance(event, ReplayEnded):
                self._finished.set()
            if not isinstance(event, Health):
                self._put(event)
        if delivers:  # only now, as a replay may have been held back for long
            self._last_frame = time.monotonic()

    def _put(self, event: CaptureEvent) -> None:
        """The copy of the memory keeps step with the queue, for the next process to start from."""
        if isinstance(event, SelectedFrame | Unreadable):
            self._memory.apply(MemoryUpdate.for_verdict(event))
        elif isinstance(event, MemoryUpdate):
            self._memory.apply(event)
            if not self._remembers:
                return
        self._queue.put(event)

    def _fault(self, reason: str) -> None:
        if reason not in self._faults:
            self._faults.add(reason)
            self._announce(health_of("no_frames", reason))

    def _announce(self, health: Health) -> None:
        if health != self._health:
            self._health = health
            self._queue.put(health)
