"""What the user gave: folders, frame files, sequences and videos, as recordings to play."""

import os
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import groupby, islice, pairwise
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import SecretStr

from sinterwatch.capture.settings import CaptureSettings
from sinterwatch.errors import InputError
from sinterwatch.frames.files import find_frames, natural_order, walk
from sinterwatch.frames.frame import Frame
from sinterwatch.frames.reader import count_frames, read_frames
from sinterwatch.frames.settings import VIDEO_SUFFIXES
from sinterwatch.frames.sources.base import Gap, Unreadable
from sinterwatch.frames.sources.folder import ReplayClock
from sinterwatch.frames.sources.profile import CameraProfile
from sinterwatch.frames.sources.video import VideoSource
from sinterwatch.reports.survey.parallel import BATCH, ordered_map, read_ahead
from sinterwatch.sinter.keyframes import GAP_SECONDS
from sinterwatch.sinter.settings import FaceSettings
from sinterwatch.sinter.thumbnail import Thumbnail

REPORT = "survey.html"
READERS = min(4, os.process_cpu_count() or 1)
SAMPLE_PLACES, SAMPLE_RUN = 8, 3  # files are sampled in short runs, spread over the recording
MAX_STEP_SHARE = 0.4  # of the change between distant frames, for neighbours in one recording

Items = Generator[Frame | Unreadable]


@dataclass(frozen=True)
class Recording:
    name: str
    kind: Literal["video", "sequence", "frames"]
    paths: list[Path]
    length: int  # in frames; a video's is an estimate
    is_continuous: bool  # or else it has one frame per pallet
    is_timed: bool = True  # or else its frame rate is assumed
    shape: tuple[int, ...] | None = None  # that most of its files have

    def play(self, settings: CaptureSettings) -> Items:
        """The frames as the daemon's replay gives them, read ahead on other threads."""
        if self.kind == "video":
            yield from _play_video(self.paths[0], settings)
            return
        profile, clock = CameraProfile(settings), ReplayClock(settings.fps)
        with closing(self._read(settings)) as items:
            for item in items:
                if isinstance(item, Unreadable):
                    yield item
                elif self.shape not in (None, item.pixels.shape):
                    yield Unreadable(item.path, "its size or colour format differs from the others")
                else:
                    yield profile.try_apply(replace(item, clock=clock.advance(item.clock)))

    def _read(self, settings: CaptureSettings) -> Items:
        def frames_of(paths: Sequence[Path]) -> Iterator[Frame | Unreadable]:
            return (
                item for path in paths for item in read_frames(path, settings.unit, settings.fps)
            )

        if self.kind == "sequence":
            yield from read_ahead(frames_of(self.paths))
            return

        def start(first: int) -> tuple[list[Frame | Unreadable], Iterator[Frame | Unreadable]]:
            rest = frames_of(self.paths[first : first + BATCH])
            return list(islice(rest, BATCH)), rest  # a sequence among them must not be read whole

        with closing(ordered_map(start, range(0, len(self.paths), BATCH), READERS)) as batches:
            for batch, rest in batches:
                yield from batch
                yield from rest


def find_recordings(sources: Sequence[Path], settings: CaptureSettings) -> list[Recording]:
    """Each video is one, and so are the frame files of each folder, and loose files together."""
    recordings = []
    for is_frame_file, group in groupby(
        sources, lambda path: path.is_file() and not _is_video(path)
    ):
        if is_frame_file:
            paths = sorted(group, key=natural_order)
            name = str(paths[0]) if len(paths) == 1 else f"{paths[0]} and {len(paths) - 1} more"
            recordings.append(_of_files(name, paths, settings))
        else:
            recordings += [each for source in group for each in _found_in(source, settings)]
    return recordings


def _is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def _found_in(source: Path, settings: CaptureSettings) -> list[Recording]:
    if source.is_file():
        return [_of_video(source, settings)]
    if not source.is_dir():
        raise InputError(f"{source} is not a file or folder: give the path of a recording")
    found = [Path(entry.path) for entry in walk(source, {*VIDEO_SUFFIXES, ".html"})]
    videos = sorted(filter(_is_video, found), key=natural_order)
    # An earlier survey's key frames are copies, and would count each pallet twice.
    surveys = [path.parent for path in found if path.name == REPORT and path.parent != source]
    copies = tuple(f"{folder}/archive/" for folder in surveys)
    files = [path for path in find_frames(source) if not str(path).startswith(copies)]
    if not (files or videos):
        raise InputError(f"{source} contains no frame files and no videos: check the path")
    recordings = [_of_files(str(source), files, settings)] if files else []
    return recordings + [_of_video(path, settings) for path in videos]


def _of_video(path: Path, settings: CaptureSettings) -> Recording:
    try:
        with closing(_open_video(path, settings)) as video:
            length = max(video.length, 1)
    except InputError:  # playing it will say why
        length = 1
    return Recording(str(path), "video", [path], length, settings.select != "every-frame")


def _open_video(path: Path, settings: CaptureSettings) -> VideoSource:
    changes = {"source": SecretStr(str(path)), "fps": 0}
    return VideoSource(settings.model_copy(update=changes))


def _play_video(path: Path, settings: CaptureSettings) -> Items:
    try:
        with closing(_open_video(path, settings)) as video:
            yield from read_ahead(item for item in video.frames() if not isinstance(item, Gap))
    except InputError as error:
        yield Unreadable(str(path), str(error).removeprefix(f"{path}: "))


def _of_files(name: str, paths: list[Path], settings: CaptureSettings) -> Recording:
    places = np.unique(np.linspace(0, max(len(paths) - SAMPLE_RUN, 0), SAMPLE_PLACES).astype(int))
    runs = [paths[place : place + SAMPLE_RUN] for place in places]
    sampled = {path: _Sample.of(path, settings) for run in runs for path in run}
    found = {path: sample for path, sample in sampled.items() if sample}
    is_timed = 2 * sum(sample.seconds is not None for sample in found.values()) > len(found)
    is_sequence = any(sample.in_sequence for sample in found.values())
    if settings.select:
        is_continuous = settings.select == "key-frame"
    else:
        samples = [[found[path] for path in run if path in found] for run in runs]
        is_continuous = is_sequence or _is_continuous(samples, is_timed)
    # A stray picture, such as a screenshot, would look like a fall to the gate.
    shapes = Counter(sample.shape for sample in found.values())
    shape = shapes.most_common(1)[0][0] if shapes and is_continuous else None
    if is_sequence:
        length = sum(count_frames(path) for path in paths)
        return Recording(name, "sequence", paths, length, is_continuous, is_timed, shape)
    return Recording(name, "frames", paths, len(paths), is_continuous, is_timed, shape)


@dataclass(frozen=True)
class _Sample:
    seconds: float | None  # its own time, if it has one
    shape: tuple[int, ...]
    cells: np.ndarray
    in_sequence: bool

    @classmethod
    def of(cls, path: Path, settings: CaptureSettings) -> _Sample | None:
        with closing(read_frames(path, settings.unit)) as frames:
            frame = next(frames)
        if isinstance(frame, Unreadable):
            return None
        cells = Thumbnail.of(frame, FaceSettings()).cells
        seconds = frame.time.timestamp() if frame.clock else None
        return cls(seconds, frame.pixels.shape, cells, frame.path != str(path))


def _is_continuous(runs: list[list[_Sample]], is_timed: bool) -> bool:
    """By the time between neighbours or, failing that, by how little changes between them."""
    neighbours = [pair for run in runs for pair in pairwise(run)]
    distant = [(a[0], b[-1]) for a, b in pairwise(filter(None, runs))]
    if not neighbours:
        return False
    steps = [abs(b.seconds - a.seconds) for a, b in neighbours if a.seconds and b.seconds]
    if is_timed and steps and (step := np.median(steps)) > 0:
        return bool(step <= GAP_SECONDS)

    def change(pairs: list[tuple[_Sample, _Sample]]) -> float:
        return float(np.median([abs(a.cells - b.cells).mean() for a, b in pairs]))

    return bool(distant) and change(neighbours) < MAX_STEP_SHARE * change(distant)
