"""Four cameras of 1024x768 at 30 Hz in key-frame mode, with a model each, in the real daemon."""

import tempfile
import time
from pathlib import Path

from tests.support.broker import wait_until
from tests.support.strand import AFTER_FALL
from tools.benchmarks._cameras import FPS, Loop
from tools.benchmarks._common import show
from tools.benchmarks._plant import cpu_seconds, demo_bundles, megabytes, plant

CAMERAS = ("one", "two", "three", "four")


def run(quick: bool) -> None:
    bundle, _ = demo_bundles()
    loop = Loop(pallets=2)
    length, falls = len(loop), loop.falls
    with tempfile.TemporaryDirectory() as folder:
        loop.write(folder)
        camera = (
            f'source = "{folder}"\nselect = "key-frame"\nfps = {FPS}\nat_end = "loop"\n'
            f'model = "{bundle}"\nallow_simulated = true\n'
        )
        with plant("".join(f"[cameras.{name}]\n{camera}" for name in CAMERAS)) as (broker, daemon):
            listener = broker.subscriber("sinterwatch/sinter/+/state")
            daemon.start()

            def taken() -> list[float]:
                return [daemon.metric("sinterwatch_frames_total", camera=n) or 0 for n in CAMERAS]

            wait_until(lambda: all(taken()))
            first, started, cpu = taken(), time.monotonic(), cpu_seconds(daemon)
            peak = 0.0
            while time.monotonic() - started < (25 if quick else 120):
                time.sleep(1)
                peak = max(peak, megabytes(daemon))
            last, seconds = taken(), time.monotonic() - started
            cpu = cpu_seconds(daemon) - cpu
            daemon.stop()

    due = found = extra = doubtful = 0
    for name, frames in zip(CAMERAS, last, strict=True):
        verdicts = listener.bodies(f"sinterwatch/sinter/{name}/state", lambda body: body["frame"])
        played = [lap + fall for lap in range(0, int(frames), length) for fall in falls]
        seen = _pallets_seen([int(Path(body["frame"]).stem) for body in verdicts], falls)
        expected = {n for n, fall in enumerate(played) if fall + AFTER_FALL * FPS <= frames}
        due, found = due + len(expected), found + len(expected & set(seen))
        extra += len(seen) - len(set(seen))
        doubtful += sum(body["quality"] != "good" for body in verdicts)
    # A replay that is held up plays slower, so the rate must be checked too.
    slowest = min((end - start) / seconds for start, end in zip(first, last, strict=True))
    show("discharges with a verdict", f"{found} of {due}", "all", found == due > 0)
    show("second verdicts; verdicts that were not good", f"{extra}; {doubtful}")
    show("slowest camera", f"{slowest:.1f} frames a second", ">= 29.5", slowest >= 29.5)
    show("memory of all processes, peak", f"{peak:.0f} MB", "< 800 MB", peak < 800)
    show("processor time, reading the frames included", f"{cpu / seconds:.0%} of a core")


def _pallets_seen(key_frames: list[int], falls: list[int]) -> list[int]:
    """Each key frame's pallet, counted over the loops."""
    pallets, loops = [], 0
    for before, frame in zip([-1, *key_frames], key_frames, strict=False):
        loops += frame <= before
        pallets.append(loops * len(falls) + sum(fall <= frame for fall in falls) - 1)
    return pallets
