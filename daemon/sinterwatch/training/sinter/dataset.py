"""A folder of labelled frames: what is in it, and which frames belong together."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from sinterwatch.errors import InputError
from sinterwatch.frames.files import find_frames, read_frame
from sinterwatch.frames.frame import CameraInfo, Frame, StatedUnit
from sinterwatch.messages.sinter import UNKNOWN
from sinterwatch.sinter.camera_record import differences, known
from sinterwatch.sinter.settings import FaceSettings, RedLayerSettings, WatchSettings
from sinterwatch.training.sinter.cache import FeatureCache
from sinterwatch.training.sinter.episodes import cut_blocks, find_episodes, join_in_time
from sinterwatch.training.sinter.index import INDEX, read_groups
from sinterwatch.training.sinter.notices import listed
from sinterwatch.training.sinter.summaries import FrameSummary, summarise

DATE = re.compile(r"20\d\d[-._]?\d\d[-._]?\d\d")


@dataclass(frozen=True)
class Example(FrameSummary):
    path: Path
    name: str  # its path inside the folder
    label: str
    stated_unit: StatedUnit | None

    def read(self) -> Frame:
        return read_frame(self.path, self.stated_unit)


@dataclass(frozen=True)
class Dataset:
    examples: list[Example]
    labels: np.ndarray
    episodes: np.ndarray  # frames of different episodes are independent
    groups: np.ndarray  # a split never divides one: an episode, or a block of a long one
    grouped_by: str
    notices: list[str]

    @property
    def simulated(self) -> bool:
        return any(example.simulated for example in self.examples)

    @property
    def camera(self) -> CameraInfo:
        """The commonest among the frames that state anything of theirs."""
        stated = Counter(example.camera for example in self.examples if known(example.camera))
        return max(stated, key=stated.__getitem__, default=CameraInfo())

    @property
    def red_layer_figures(self) -> np.ndarray | None:
        """(frames, figures), if every frame is in °C."""
        figures = [example.red_layer for example in self.examples]
        return None if None in figures else np.nan_to_num(np.array(figures))

    def unlike(self, camera: CameraInfo) -> list[str]:
        """A warning if frames state another camera, range or emissivity than this."""
        changes = Counter(differences(known(camera), known(e.camera)) for e in self.examples)
        found = [f"{change} in {count}" for change, count in changes.items() if change]
        return [f"Frames with other camera settings: {listed(found)}"] if found else []

    def frames_of(self, classes: Sequence[str]) -> dict[str, int]:
        return {name: int((self.labels == name).sum()) for name in classes}

    def episodes_of(self, classes: Sequence[str]) -> dict[str, int]:
        return {name: len(set(self.episodes[self.labels == name])) for name in classes}

    def take(self, rows: np.ndarray) -> Dataset:
        return Dataset(
            [self.examples[row] for row in rows],
            self.labels[rows],
            self.episodes[rows],
            self.groups[rows],
            self.grouped_by,
            self.notices,
        )


def read_dataset(
    folder: Path,
    face: FaceSettings,
    encoding: str | None = None,
    red_layer: RedLayerSettings | None = None,
    unit: StatedUnit | None = None,
    cache: FeatureCache | None = None,
) -> Dataset:
    """What has to be left out is named in the notices."""
    notices: list[str] = []
    names = _labelled_files(folder, notices)
    stated = read_groups(folder, names, encoding, notices)
    settings = WatchSettings(face=face, red_layer=red_layer or RedLayerSettings())
    paths = [folder / name for name in names]
    results = summarise(paths, settings, unit, cache or FeatureCache())
    if failures := [str(each) for each in results if isinstance(each, InputError)]:
        if len(failures) == len(names):
            raise InputError(f"no frame in {folder} can be read: {failures[0]}")
        failures = [failure.removeprefix(f"{folder}/") for failure in failures]
        notices.append(f"Unreadable, and left out: {listed(failures)}")
    examples = [
        Example(**vars(each), path=path, name=name, label=_label_of(name), stated_unit=unit)
        for each, path, name in zip(results, paths, names, strict=True)
        if isinstance(each, FrameSummary)
    ]
    examples = _without_copies(examples, notices)
    if not examples:
        raise InputError(
            f"every frame in {folder} is under two labels: keep each frame in one class folder only"
        )

    labels = np.array([example.label for example in examples])
    if absent := sorted(set(map(_label_of, _class_folders(folder))) - set(labels)):
        notices.append(f"No usable frames, so the class is absent: {listed(absent)}")
    grouped_by = f"the groups in {INDEX}" if stated else "closeness in time or number"
    return Dataset(examples, labels, *_group(examples, stated), grouped_by, notices)


def _class_folders(folder: Path) -> list[str]:
    hidden = (".", "__", "@", "$")  # the last three: macOS, Synology and Windows housekeeping
    return [p.name for p in folder.iterdir() if p.is_dir() and not p.name.startswith(hidden)]


def _label_of(name: str) -> str:
    """The class of a path inside the folder."""
    return unicodedata.normalize("NFC", unquote(name.partition("/")[0])).strip()


def _labelled_files(folder: Path, notices: list[str]) -> list[str]:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder: give one that has a sub-folder for each class")
    names = [path.relative_to(folder).as_posix() for path in find_frames(folder)]
    labelled = [name for name in names if "/" in name]
    if not labelled:
        raise InputError(f"{folder} has no frames in sub-folders: make one for each class")
    if loose := [name for name in names if "/" not in name]:
        notices.append(f"Not in a class folder, and left out: {listed(loose)}")
    _check_class_names(folder, set(map(_label_of, labelled)))
    return labelled


def _check_class_names(folder: Path, labels: Collection[str]) -> None:
    spellings = Counter(label.casefold() for label in labels)
    for label in sorted(labels):
        if not label or not label.isprintable():
            raise InputError(f"{label!r} in {folder} cannot be a class name: rename the folder")
        if label.casefold() == UNKNOWN:
            raise InputError(
                f"{folder / label}: `{UNKNOWN}` is the state when there is no verdict, and cannot"
                " be a class: rename the folder, or move it out"
            )
        if spellings[label.casefold()] > 1:
            raise InputError(f"{folder} has {label} in two letter cases: merge the two folders")
        if DATE.fullmatch(label):
            raise InputError(
                f"{folder / label} is a day, not a class: put day folders inside the class folders"
            )


def _without_copies(examples: Sequence[Example], notices: list[str]) -> list[Example]:
    same: dict[str, list[Example]] = defaultdict(list)
    for example in examples:
        same[example.digest].append(example)
    kept, duplicates, conflicts = [], [], []
    for copies in same.values():
        names = " = ".join(copy.name for copy in copies[:3])
        if len({copy.label for copy in copies}) > 1:
            conflicts.append(names)
            continue
        kept.append(copies[0])
        if len(copies) > 1:
            duplicates.append(names)
    if duplicates:
        notices.append(f"Exact duplicates, counted once: {listed(duplicates)}")
    if conflicts:
        notices.append(f"Conflicting labels on the same frame, left out: {listed(conflicts)}")
    return kept


def _group(examples: Sequence[Example], stated: dict[str, str]) -> tuple[np.ndarray, np.ndarray]:
    """Each frame's episode and group, as the first row that is in it."""
    episodes, groups = np.empty((2, len(examples)), int)
    first_row: dict[str, int] = {}
    unstated = defaultdict(list)
    for row, example in enumerate(examples):
        if example.name in stated:
            episodes[row] = groups[row] = first_row.setdefault(stated[example.name], row)
        else:
            unstated[example.label].append(row)
    for rows in unstated.values():
        names, times = [examples[r].name for r in rows], [examples[r].time for r in rows]
        for positions in find_episodes(names, times):
            episode = [rows[position] for position in positions]
            episodes[episode] = episode[0]
            for block in cut_blocks(episode, len(rows)):
                groups[block] = block[0]
    for label in {example.label for example in examples}:
        rows = [row for row, example in enumerate(examples) if example.label == label]
        episodes[rows] = join_in_time(episodes[rows], [examples[row].time for row in rows])
    return episodes, groups
