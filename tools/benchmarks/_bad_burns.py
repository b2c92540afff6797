"""From clear faces to the high alarm on two simulators: bad burns, and camera problems."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from sinterwatch.frames.files import find_frames, read_frame
from sinterwatch.simulator.faces import write_labelled_faces
from sinterwatch.sinter.recogniser import Recogniser
from sinterwatch.sinter.settings import FaceSettings
from sinterwatch.training.sinter.train import train_sinter
from tests.support.burns import CASES, PALLETS, Case, raised_by
from tests.support.drifted_tail import TAIL, stills
from tests.support.sites import random_site
from tools.benchmarks._common import show

TRAINING_FACES = 100
UNITS = ("celsius", "counts", "colour")
TAIL_CASES = {
    "raw": Case("--state raw", "under"),
    "raw, fouled window": Case("--state raw --window 0.4", "under", "fouling"),
    "under, fouled window": Case("--state under --window 0.4", "under", "fouling"),
    "over, fouled window": Case("--state over --window 0.4", "over", "fouling"),
    "normal, fouling not yet found": Case("--state normal --window 0.4", None),
    "normal, camera moved up": Case("--state normal --nudge 0.04", None),
    "normal, camera moved down": Case("--state normal --nudge -0.08", None),
}
Outcome = tuple[str, Case, dict]


def _trained(faces: Path, corners) -> Recogniser:
    bundle = faces.with_name("bundle")
    train_sinter(faces, bundle, face=FaceSettings(corners=corners))
    return Recogniser.load(bundle)


def _own_site(site: int, scratch: Path) -> Iterator[Outcome]:
    unit = UNITS[site % len(UNITS)]
    options = random_site(site, f"unit={unit}")
    write_labelled_faces(scratch / "faces", TRAINING_FACES, 1, options)
    recogniser, cases = _trained(scratch / "faces", options.corners), dict(CASES)
    if unit == "celsius":
        cases["dead lane"] = Case("states=normal:4,under:4&faults=lane:0", "uneven")
    for name, case in cases.items():
        frames = case.frames(random_site(site, f"unit={unit}&{case.query}"))
        yield name, case, raised_by(recogniser, frames, case.health)


def _tail_site(site: int, scratch: Path) -> Iterator[Outcome]:
    faces, face = stills(scratch / "training", site, f"--pallets {TRAINING_FACES}")
    recogniser = _trained(faces, face.corners)
    for name, case in TAIL_CASES.items():
        paths = find_frames(
            stills(scratch / name, site, f"--run 1 --pallets {PALLETS} {case.query}")[0]
        )
        yield f"tail.py: {name}", case, raised_by(recogniser, map(read_frame, paths), case.health)


def report(sites: range) -> None:
    right: dict[str, list[bool]] = defaultdict(list)
    delays: dict[str, list[int]] = defaultdict(list)
    for play in (_own_site, _tail_site) if TAIL.exists() else (_own_site,):
        for site in sites:
            with tempfile.TemporaryDirectory() as scratch:
                for name, case, raised in play(site, Path(scratch)):
                    condition = "uneven" if case.state == "uneven" else "abnormal"
                    pallet, alarm = raised.get(condition, (None, None))
                    said = alarm and (alarm.evidence.get("state", condition) or "split")
                    right[name].append(said == case.state)
                    delays[name] += [pallet] if alarm else []
    print(f"Sites with the right alarm, or rightly without the high one, in {PALLETS} pallets:")
    for name, each in right.items():
        when = f", by pallet {max(delays[name])}" if delays[name] else ""
        show(name + when, f"{sum(each)} of {len(each)}", "all", all(each))
