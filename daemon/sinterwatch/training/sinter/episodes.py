"""Which frames are too alike to fall on different sides of a split, where no index says."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from pathlib import PurePosixPath

import numpy as np

EPISODE_GAP_SECONDS = 30 * 60
EPISODE_MAX_SECONDS = 4 * 3600  # an unbroken record counts once for each such span
EPISODE_GAP_NUMBERS = 10
EPISODE_GAP_STEPS = 5  # for a folder that holds only every nth frame
MAX_SHARE = 0.4  # of a class; a longer episode leaves too little for the other side
BLOCKS_PER_CLASS = 5

LAST_NUMBER = re.compile(r"(.*?)([0-9]{1,15})\D*")


def find_episodes(names: Sequence[str], times: Sequence[datetime | None]) -> list[list[int]]:
    """Runs of one class's frames that are close in time or, failing that, in number.

    `names` are paths, in natural order. Each run lists their positions.
    """
    series: dict[tuple[str, ...], list[tuple[float, int]]] = defaultdict(list)
    for row, (name, time) in enumerate(zip(names, times, strict=True)):
        path = PurePosixPath(name)
        if time:
            series[()].append((time.timestamp(), row))
        elif numbered := LAST_NUMBER.fullmatch(path.stem):
            series[str(path.parent), numbered[1].casefold()].append((int(numbered[2]), row))
        else:
            series[(str(path.parent),)].append((0, row))

    episodes = []
    for key, members in series.items():
        positions, rows = zip(*sorted(members), strict=True)
        steps = np.diff(positions)
        gap = _numbers_gap(steps) if key else EPISODE_GAP_SECONDS
        episodes += [run.tolist() for run in np.split(rows, np.flatnonzero(steps > gap) + 1)]
    return episodes


def join_in_time(episodes: np.ndarray, times: Sequence[datetime | None]) -> np.ndarray:
    """One class's episodes, with those joined that are really one stretch of time.

    An index may cut a few minutes into any number of groups. That makes them no more independent.
    """
    seconds = defaultdict(list)
    for episode, time in zip(episodes, times, strict=True):
        if time:
            seconds[episode].append(time.timestamp())
    joined, current, start, end = {}, None, -math.inf, -math.inf
    for first, last, episode in sorted((min(s), max(s), e) for e, s in seconds.items()):
        if first - end > EPISODE_GAP_SECONDS or first - start >= EPISODE_MAX_SECONDS:
            current, start = episode, first
        joined[episode], end = current, max(end, last)
    return np.array([joined.get(episode, episode) for episode in episodes])


def cut_blocks(episode: Sequence[int], class_size: int) -> list[list[int]]:
    """The episode whole or, if it is much of its class, in blocks of consecutive frames."""
    share = len(episode) / class_size
    blocks = min(math.ceil(share * BLOCKS_PER_CLASS), len(episode)) if share > MAX_SHARE else 1
    return [block.tolist() for block in np.array_split(episode, blocks)]


def _numbers_gap(steps: np.ndarray) -> float:
    usual = float(np.median(steps)) if len(steps) else 0
    return max(EPISODE_GAP_NUMBERS, EPISODE_GAP_STEPS * usual)
