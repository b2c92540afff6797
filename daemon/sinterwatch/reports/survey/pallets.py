"""Play recordings through the daemon's selector, and note what was read on the way."""

from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from datetime import datetime

from sinterwatch.capture.settings import CaptureSettings
from sinterwatch.frames.frame import Frame, Unit
from sinterwatch.frames.sources.base import Unreadable
from sinterwatch.messages.sinter import Health
from sinterwatch.reports.survey.recordings import Recording
from sinterwatch.sinter.keyframes import GAP_SECONDS
from sinterwatch.sinter.selector import FrameSelector, SelectedFrame
from sinterwatch.sinter.verdicts import is_fault


@dataclass
class RecordingTally:
    """What one recording held."""

    recording: Recording
    frames: int = 0
    pallets: int = 0
    start: datetime | None = None
    seconds: float = 0.0  # without its gaps
    gaps: int = 0
    size: str = ""
    unit: Unit | None = None
    is_approximate: bool = False
    unreadable: Counter[str] = field(default_factory=Counter)  # files, by cause
    first_unreadable: dict[str, str | None] = field(default_factory=dict)
    faults: dict[Health, tuple[datetime, float]] = field(default_factory=dict)  # first; seconds

    @property
    def fps(self) -> float | None:
        return (self.frames - 1 - self.gaps) / self.seconds if self.seconds else None

    def add(self, frame: Frame, step: float | None, health: Health) -> None:
        """`step` is the time since this recording's frame before."""
        if step is None:
            height, width = frame.pixels.shape[:2]
            self.start, self.size, self.unit = frame.time, f"{width}x{height}", frame.unit
            self.is_approximate = frame.is_approximate
        self.frames += 1
        is_gap = step is not None and step > GAP_SECONDS
        elapsed = 0 if step is None or is_gap else step
        self.gaps += is_gap
        self.seconds += elapsed
        if is_fault(health):
            first, seconds = self.faults.get(health, (frame.time, 0.0))
            self.faults[health] = first, seconds + elapsed

    def add_unreadable(self, file: Unreadable) -> None:
        self.unreadable[file.cause] += 1
        self.first_unreadable.setdefault(file.cause, file.path)


class PalletFinder:
    def __init__(self, recordings: Sequence[Recording], settings: CaptureSettings) -> None:
        self.tallies = [RecordingTally(recording) for recording in recordings]
        self._settings = settings
        self._selector: FrameSelector | None = None
        self._last: Frame | None = None

    def key_frames(self, on_frame: Callable[[], object]) -> Generator[SelectedFrame]:
        before = self.tallies[0]
        for tally in self.tallies:
            offset = None
            with closing(tally.recording.play(self._settings)) as items:
                for item in items:
                    on_frame()
                    if isinstance(item, Unreadable):
                        tally.add_unreadable(item)
                        continue
                    if offset is None:
                        if not (before.recording.is_continuous and self._follows_on(item, tally)):
                            yield from self._flush(before)
                        offset = self._offset(item, before)
                        before = tally
                    yield from self._see(replace(item, clock=item.clock + offset), tally)
        yield from self._flush(before)

    def _follows_on(self, first: Frame, tally: RecordingTally) -> bool:
        """A recorder cuts its video into files, and a pallet may fall across the cut."""
        last = self._last
        if last is None or not tally.recording.is_continuous:
            return False
        is_alike = (last.unit, last.pixels.shape) == (first.unit, first.pixels.shape)
        return is_alike and abs((first.time - last.time).total_seconds()) <= GAP_SECONDS

    def _offset(self, first: Frame, before: RecordingTally) -> float:
        if self._last is None:
            return 0.0
        return self._last.clock + 1 / (before.fps or 1) - first.clock

    def _see(self, frame: Frame, tally: RecordingTally) -> Iterator[SelectedFrame]:
        if self._selector is None:
            stills = not tally.recording.is_continuous
            self._selector = FrameSelector(self._settings, every_frame=stills, replay_folder=stills)
        selected = self._selector.see(frame)
        step = frame.clock - self._last.clock if self._last and tally.frames else None
        tally.add(frame, step, self._selector.health)
        self._last = frame
        if selected:
            tally.pallets += 1
            yield selected

    def _flush(self, tally: RecordingTally) -> Iterator[SelectedFrame]:
        selector, self._selector, self._last = self._selector, None, None
        if selector and (selected := selector.flush()):
            tally.pallets += 1
            yield selected
