"""Labelled key frames of the simulated strand, in the form that `train sinter` reads."""

import dataclasses
import itertools
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sinterwatch.errors import InputError
from sinterwatch.frames.files import FRAME_SUFFIX, write_frame
from sinterwatch.frames.frame import Frame
from sinterwatch.progress import track
from sinterwatch.simulator.cake import CENTRE, Cake, random_lane
from sinterwatch.simulator.options import Options, State
from sinterwatch.simulator.scene import Scene
from sinterwatch.simulator.truth import discharges
from sinterwatch.tables.write import write_csv

EPOCH = datetime(2026, 1, 5, 6, tzinfo=UTC)  # fixed, so that a seed always gives the same files
EPISODES: tuple[State, ...] = ("normal", "under", "over", "normal", "normal")
LANE_CHANCE = 0.12
MEAN_LATENESS = 0.4  # seconds after the ideal frame, as no gate is perfect


class LabelledFace(NamedTuple):
    frame: Frame
    state: State
    episode: int


def labelled_faces(count: int, seed: int, options: Options | None = None) -> Iterator[LabelledFace]:
    """Faces in episodes of one state each, three normal ones in five."""
    options = options or Options(seed=seed)
    # A stop without end would leave too few faces.
    faults = tuple(fault for fault in options.faults if fault.kind != "stop")
    running = options.model_copy(update={"seed": seed, "pallets": count, "faults": faults})
    scene, rng = Scene(options), np.random.default_rng([seed, 4])
    plan, cakes = itertools.tee(_episodes(count, seed))
    in_view = itertools.islice(discharges(running, (cake for cake, _, _ in cakes)), 1, None)
    for discharge, (_, episode, place) in zip(in_view, plan, strict=False):
        clear, wanted = discharge.clear_times, discharge.ideal + rng.exponential(MEAN_LATENESS)
        clock = float(clear[np.abs(clear - wanted).argmin()])
        time = EPOCH + timedelta(hours=3 * episode, seconds=place * options.period)
        frame = dataclasses.replace(
            scene.frame(discharge, clock, time), clock=clock - discharge.start
        )
        yield LabelledFace(frame, discharge.state, episode)


def _episodes(count: int, seed: int) -> Iterator[tuple[Cake, int, int]]:
    """Cakes without end, each with its episode and its place in that."""
    rng = np.random.default_rng([seed, 3])
    longest = int(np.clip(count // 25, 1, 9))  # a small set still has every state several times
    for episode, state in enumerate(itertools.cycle(EPISODES)):
        within_state = rng.uniform(-0.5, 0.5)
        for place in range(rng.integers((longest + 1) // 2, longest + 1)):
            # The burn drifts within an episode, and turns back at the state's limits.
            within_state = abs((within_state + rng.normal(0, 0.15) - 0.5) % 2 - 1) - 0.5
            lane = random_lane(rng) if rng.random() < LANE_CHANCE else None
            yield Cake(CENTRE[state] + within_state, int(rng.integers(2**32)), lane), episode, place


def write_labelled_faces(
    folder: Path, count: int, seed: int, options: Options | None = None
) -> None:
    """One sub-folder a state, and an index.csv that names each face's episode as its group."""
    make_empty_folder(folder)
    index = []
    faces = track(labelled_faces(count, seed, options), "Simulating faces", count)
    for number, (frame, state, episode) in enumerate(faces, start=1):
        file = f"{state}/face-{number:05}{FRAME_SUFFIX}"
        (folder / state).mkdir(exist_ok=True)
        write_frame(frame, folder / file)
        index.append((file, f"episode-{episode + 1}"))
    with (folder / "index.csv").open("w", encoding="utf-8", newline="") as table:
        write_csv(table, ("file", "group"), index)


def make_empty_folder(folder: Path) -> None:
    """Simulated frames must never be mixed in among a plant's own."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"cannot create {folder}: {error.strerror}; choose another folder"
        ) from None
    if any(folder.iterdir()):
        raise InputError(f"{folder} is not empty: choose a new folder")
