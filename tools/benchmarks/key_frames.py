"""The key-frame gate and the red layer against the truth of two independent simulators.

None of these sites was used to set the gate's limits: after changing those, take new ones.
"""

from collections import Counter

import numpy as np

from sinterwatch.sinter.settings import WatchSettings
from tests.support.h264 import as_h264
from tests.support.second_tail import SecondTail
from tests.support.sites import random_site
from tests.support.strand import MAX_DELAY, Watched, aimed, tally, watch
from tools.benchmarks._common import DATA, show

SITES = range(401, 413)
OTHER_CAMERAS = {
    "counts, 30 Hz": ("unit=counts&fps=30&period=24", True),
    "5 Hz, no corners": ("fps=5", False),
    "colour, no corners": ("unit=colour&fps=6", False),
    "only over-sintered faces": ("states=over&fps=6", True),
}


def run(quick: bool) -> None:
    pallets = 3 if quick else 25
    own = [random_site(seed, f"pallets={pallets}&fps=6&stops=0.03") for seed in SITES]
    _show_main("our simulator", [(watch(site), aimed(site)) for site in own])

    aimed_runs, unaimed_runs = [], []
    for site in SITES:
        tail = SecondTail(DATA, site, pallets)
        frames = list(tail.frames())
        aimed_runs.append((Watched(tail.falls()).play(frames, tail.settings), tail.settings))
        unaimed_runs.append(Watched(tail.falls()).play(frames, WatchSettings()))
    _show_main("the independent simulator", aimed_runs)
    _show_briefly("  the same with no corners", unaimed_runs)

    few = f"pallets={2 if quick else 10}"
    for name, (query, has_corners) in OTHER_CAMERAS.items():
        sites = [random_site(seed, f"{few}&{query}") for seed in SITES[:3]]
        _show_briefly(name, [watch(s, None if has_corners else WatchSettings()) for s in sites])
    sites = [random_site(seed, f"{few}&unit=colour") for seed in SITES[:3]]
    _show_briefly("H.264 at 300 kbit/s", [watch(site, frames=as_h264(site)) for site in sites])


def _show_main(name: str, runs: list[tuple[Watched, WatchSettings]]) -> None:
    counts = tally([watched for watched, _ in runs])
    show(name, f"{len(runs)} sites, {counts['falls']} pallets")
    for what, key, limit in (
        ("exactly one verdict, with a measurement", "one", 0.98),
        ("a clear frame picked", "clear", 0.85),
    ):
        share = counts[key] / counts["falls"]
        show(f"  {what}", f"{share:.1%}", f">= {limit:.0%}", share >= limit)
    for what, key, limit in (("stray verdicts", "stray", 0.02), ("old face", "old face", 0.01)):
        share = counts[key] / counts["falls"]
        show(f"  {what}", f"{share:.1%}", f"< {limit:.0%}", share < limit)
    show("  no clear face seen; missed", f"{counts['no clear face']}; {counts['missed']}")
    errors = [pair for watched, settings in runs for pair in watched.thickness_errors(settings)]
    ours, ideal = np.mean(errors, axis=0)
    figure = f"{ours:.3f}; {ideal:.3f}"
    show("  thickness error; the ideal frame's", figure, "< 0.015 more", ours - ideal < 0.015)
    delay = max(watched.longest_delay() for watched, _ in runs)
    show(
        "  longest wait after a key frame", f"{delay:.1f} s", f"< {MAX_DELAY} s", delay < MAX_DELAY
    )
    faults = Counter(fault for watched, _ in runs for fault in watched.faults())
    show("  camera faults; stops are not announced", str(dict(faults)))


def _show_briefly(name: str, runs: list[Watched]) -> None:
    counts = tally(runs)
    figure = f"{counts['one']}, {counts['clear']}, {counts['stray']} of {counts['falls']}"
    show(f"{name}: one verdict, clear, stray", figure)
