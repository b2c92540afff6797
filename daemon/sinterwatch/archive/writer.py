"""Decides which frames the archive keeps, and does the writing off the pipeline's thread."""

import logging
import math
import shutil
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache

from sinterwatch.archive.sketch import sketch
from sinterwatch.archive.store import IDS, ArchiveSettings, FrameArchive, Note, id_list
from sinterwatch.errors import InputError
from sinterwatch.frames.frame import Frame
from sinterwatch.messages.sinter import Verdict
from sinterwatch.sinter.settings import FaceSettings

log = logging.getLogger(__name__)

GIGABYTE = 10**9
HEADER_AND_NOTE_BYTES = 8192
UNAIMED = FaceSettings()
MAX_WAITING = 32  # frames in memory while the disk is slow
RECENT = 8  # frames outside the sample, for each camera, that an alarm can still ask for
BEHIND_SECONDS = 60  # a dropped frame stands as a problem for this long, so that scrapes see it
BEHIND = "frames arrive faster than the disk can save them: increase archive.sample_seconds"
MAX_PRUNED_AT_ONCE = 500  # labelling waits meanwhile


@dataclass(slots=True, eq=False)
class PendingFrame:
    frame: Frame
    verdict: Verdict
    face: FaceSettings
    pinned: bool = False

    @property
    def live(self) -> bool:
        return self.verdict.origin == "live"


class ArchiveWriter:
    def __init__(
        self,
        archive: FrameArchive,
        settings: ArchiveSettings,
        labelled: Callable[[], AbstractContextManager[list[str]]],
        on_drop: Callable[[str], None],
    ) -> None:
        """`labelled` gives the frames that are never pruned, and locks that list meanwhile.

        `on_drop` is told the camera of each frame that should have been kept, and was not.
        """
        self.settings = settings
        self.problem: str | None = None  # why frames are not being kept
        self._archive = archive
        self._labelled = labelled
        self._on_drop = on_drop
        self._behind_until = 0.0
        self._work = threading.Condition()
        self._writing = threading.Lock()
        self._waiting: deque[PendingFrame] = deque()
        self._pins: deque[str] = deque(maxlen=1000)
        self._recent: dict[str, deque[PendingFrame]] = defaultdict(lambda: deque(maxlen=RECENT))
        self._sampled_at: dict[str, float] = {}
        self._reconciled = False

    def offer(
        self,
        frame: Frame,
        verdict: Verdict,
        *,
        every_frame: bool,
        face: FaceSettings = UNAIMED,
    ) -> None:
        """Never touches the disk."""
        if self.settings.max_frames == 0:
            return
        offer, camera = PendingFrame(frame, verdict, face), verdict.camera or ""
        with self._work:
            # Negative when the source's clock has started again.
            since_sample = frame.clock - self._sampled_at.get(camera, -math.inf)
            if every_frame and 0 <= since_sample < self.settings.sample_seconds:
                self._recent[camera].append(offer)
                return
            self._sampled_at[camera] = frame.clock
            self._enqueue(offer)

    def pin(self, verdict_id: str) -> None:
        """Keep the frame behind an alarm, even outside the sample, and prune it last."""
        with self._work:
            for recent in self._recent.values():
                for offer in [offer for offer in recent if offer.verdict.id == verdict_id]:
                    recent.remove(offer)
                    offer.pinned = True
                    self._enqueue(offer)
                    return
            for offer in self._waiting:
                if offer.verdict.id == verdict_id:
                    offer.pinned = True
                    return
            self._pins.append(verdict_id)
            self._work.notify()

    def step(self, timeout: float) -> bool:
        """Wait for a frame or a pin and store it. Says whether there was one."""
        with self._work:
            self._work.wait_for(lambda: self._waiting or self._pins, timeout)
        with self._writing:
            with self._work:
                pin = self._pins.popleft() if self._pins else None
                offer = self._waiting.popleft() if self._waiting and pin is None else None
            try:
                if pin is not None:
                    self._archive.pin(pin)
                if offer is not None:
                    self._keep(offer)
                    self._report(BEHIND if time.monotonic() < self._behind_until else None)
            except Exception as error:
                self._drop(offer, getattr(error, "strerror", None) or str(error) or repr(error))
                if not isinstance(error, OSError | InputError):
                    log.exception("internal error", extra={"part": "archive"})
        return pin is not None or offer is not None

    def flush(self) -> None:
        while self.step(0):
            pass

    def _enqueue(self, offer: PendingFrame) -> None:
        self._waiting.append(offer)
        if len(self._waiting) > MAX_WAITING:
            least = min(self._waiting, key=lambda waiting: (waiting.live, waiting.pinned))
            self._waiting.remove(least)
            self._behind_until = time.monotonic() + BEHIND_SECONDS
            self._drop(least, self.problem or BEHIND)
        self._work.notify()

    def _drop(self, offer: PendingFrame | None, cause: str) -> None:
        if offer:
            self._on_drop(offer.verdict.camera or "")
        self._report(cause)

    def _labelled_now(self) -> list[str]:
        with self._labelled() as labelled:
            return labelled

    def _keep(self, offer: PendingFrame) -> None:
        if not self._reconciled:
            self._archive.folder.mkdir(parents=True, exist_ok=True)
            self._archive.reconcile(cache(self._labelled_now))
            self._reconciled = True
        self._make_room(offer)
        note = Note(
            camera=offer.verdict.camera or "",
            time=offer.frame.time,
            pinned=offer.pinned,
            verdict=offer.verdict,
            sketch=sketch(offer.frame, offer.face).tolist(),
            corners=offer.face.corners,
        )
        self._archive.store(offer.frame, note)

    def _make_room(self, offer: PendingFrame) -> None:
        settings, used = self.settings, self._archive.usage()
        size = _size_at_most(offer.frame)
        if size > settings.max_gigabytes * GIGABYTE:
            raise InputError("one frame is larger than the archive: increase archive.max_gigabytes")
        frames = used.frames + 1 - settings.max_frames
        excess = used.bytes + size - settings.max_gigabytes * GIGABYTE
        if not self._prune(frames, excess, live_too=offer.live, pinned_too=True):
            kept = "labelled" if offer.live else "labelled or live"
            raise InputError(
                f"the archive is full of {kept} frames: "
                "increase archive.max_gigabytes or max_frames"
            )
        # On a disk that something else fills, the archive stops growing but does not empty itself.
        self._archive.folder.mkdir(parents=True, exist_ok=True)
        free = shutil.disk_usage(self._archive.folder).free
        short = free - size < settings.min_free_gigabytes * GIGABYTE
        if short and not self._prune(1, 0, live_too=offer.live, pinned_too=offer.pinned):
            raise InputError(
                f"the disk has less than {settings.min_free_gigabytes:g} GB free: "
                "free some space, or reduce archive.min_free_gigabytes"
            )

    def _prune(self, frames: int, size: float, *, live_too: bool, pinned_too: bool) -> bool:
        """Remove at least this many frames and bytes, the oldest first. Says whether it could."""
        while frames > 0 or size > 0:
            with self._labelled() as labelled:
                oldest = self._archive.index.run(
                    "SELECT file, size FROM frames WHERE live <= ? AND pinned <= ? "
                    f"AND id NOT IN {IDS} ORDER BY live, pinned, seq LIMIT ?",
                    live_too,
                    pinned_too,
                    id_list(labelled),
                    MAX_PRUNED_AT_ONCE,
                )
                if not oldest:
                    return False
                files = []
                for file, file_size in oldest:
                    if frames > 0 or size > 0:
                        files.append(file)
                        frames, size = frames - 1, size - file_size
                self._archive.remove(files)
        return True

    def _report(self, problem: str | None) -> None:
        if problem and problem != self.problem:
            log.warning("archive cannot save frames", extra={"cause": problem})
        elif self.problem and not problem:
            log.info("archive is saving frames again")
        self.problem = problem


def _size_at_most(frame: Frame) -> int:
    table = frame.calibration.table if frame.calibration else None
    return frame.pixels.nbytes + (0 if table is None else table.nbytes) + HEADER_AND_NOTE_BYTES
