"""The corners that `survey` proposes, against the true ones, on sites that it was not tuned on."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from sinterwatch.frames.frame import Frame
from sinterwatch.reports.survey.corners import propose_corners
from sinterwatch.reports.survey.first_look import PALLETS
from sinterwatch.simulator.source import film
from sinterwatch.simulator.truth import discharges
from sinterwatch.sinter.redlayer import measure
from sinterwatch.sinter.selector import FrameSelector
from sinterwatch.sinter.settings import FaceSettings, WatchSettings
from tests.support.second_tail import SecondTail
from tests.support.sites import random_site
from tools.benchmarks._common import DATA, show

FIRST_SITE = 201
GOOD = 0.12  # of the bed's depth

Site = tuple[Iterable[Frame | None], np.ndarray]


def run(quick: bool) -> None:
    cv2.setNumThreads(0)
    seeds = range(FIRST_SITE, FIRST_SITE + (3 if quick else 8))
    _score("our simulator", _our_sites(seeds))
    if DATA.is_dir():
        tails = (SecondTail(DATA, seed, PALLETS) for seed in seeds)
        _score("tail.py", ((t.frames(), np.array(t.settings.face.corners)) for t in tails))


def _our_sites(seeds: range) -> Iterator[Site]:
    for seed in seeds:
        options = random_site(seed, f"pallets={PALLETS}&fps=5")
        fresh_faces = [each.corners(each.ideal) for each in list(discharges(options))[1:]]
        yield film(options), np.median(fresh_faces, axis=0).clip(0, 1)


def _score(name: str, sites: Iterable[Site]) -> None:
    errors = np.array([_errors(*site) for site in sites])
    down, across, thickness, whole_picture = errors.T
    show(
        f"{name}: sites with every corner within {GOOD} of the bed",
        f"{(down <= GOOD).sum()} of {len(down)}",
    )
    for what, values in {
        "worst corner, up or down, in bed depths": down,
        "worst corner, sideways, in widths": across,
        "thickness against that with true corners": thickness,
        "the same with no corners": whole_picture,
    }.items():
        show(f"  {what}", f"{np.median(values):.3f}", f"worst site {values.max():.3f}")


def _errors(frames: Iterable[Frame | None], true: np.ndarray) -> list[float]:
    selector = FrameSelector(WatchSettings(), every_frame=False, replay_folder=False)
    found = [key for frame in frames if frame and (key := selector.see(frame))]
    keys = [key.frame for key in filter(None, [*found, selector.flush()])]
    proposed = propose_corners([frame.in_unit(frame.pixels) for frame in keys])

    def thickness(corners: object) -> np.ndarray:
        settings = WatchSettings(face=FaceSettings(corners=corners))
        return np.array([measure(frame, settings).thickness for frame in keys])

    size = true[1, 0] - true[0, 0], true[2:, 1].mean() - true[:2, 1].mean()
    across, down = abs(proposed - true).max(axis=0) / size if proposed else (np.inf, np.inf)
    best = thickness(true.tolist())
    return [down, across, *(abs(thickness(each) - best).mean() for each in (proposed, None))]
