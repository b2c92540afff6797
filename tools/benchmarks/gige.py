"""Aravis's fake camera at 1024x768, 16 bits and 30 Hz, through the daemon to a subscriber.

The camera, the broker and the subscriber share the machine with the daemon.
"""

import tempfile
import time
from contextlib import closing
from datetime import datetime
from pathlib import Path

import numpy as np

from sinterwatch.capture.sources import open_source
from sinterwatch.frames.settings import SourceSettings
from tests.support.broker import wait_until
from tests.support.daemon import Daemon
from tests.support.gige import GigeCamera
from tools.benchmarks._cameras import CALIBRATED, FPS, Loop, rerun_isolated
from tools.benchmarks._common import show
from tools.benchmarks._plant import cpu_seconds, demo_bundles, megabytes, plant

STATE = "sinterwatch/sinter/tail/state"
WARM_UP_SECONDS = 3


def run(quick: bool) -> None:
    demo_bundles()  # training may need the network
    rerun_isolated("gige", quick)


def measure(quick: bool) -> None:
    loop = Loop(pallets=1)
    counts = np.empty((len(loop), 768, 1024), np.uint16)
    for place, frame in loop.frames():
        counts[place] = frame.pixels
    with tempfile.TemporaryDirectory() as folder, GigeCamera(Path(folder), counts, FPS) as camera:
        del counts
        section = (
            f'[cameras.tail]\nsource = "{camera.source}"\n{CALIBRATED}\n'
            f'model = "{demo_bundles()[0]}"\nallow_simulated = true\n'
        )
        _key_frames(section, 12 if quick else 36)
        _every_frame(section + 'select = "every-frame"\n', 15 if quick else 300)


def _key_frames(section: str, seconds: float) -> None:
    with plant(section) as (_, daemon):
        _warm_up(daemon)
        frames, cpu = daemon.metric("sinterwatch_frames_total"), cpu_seconds(daemon)
        time.sleep(seconds)
        cpu, memory = cpu_seconds(daemon) - cpu, megabytes(daemon)
        whole = FPS * cpu / (daemon.metric("sinterwatch_frames_total") - frames)
        daemon.stop()
    bare = _bare_capture(seconds / 2)
    show("capture alone", f"{bare:.1%} of a core")
    show("the whole daemon in key-frame mode", f"{whole:.1%} of a core")
    show("  beyond capture", f"{whole - bare:.1%} of a core", "< 10%", whole - bare < 0.1)
    show("  memory of all processes", f"{memory:.0f} MB")


def _bare_capture(seconds: float) -> float:
    """The share of a core that it takes to have the frames as arrays, Aravis's threads included."""
    settings = SourceSettings(source=GigeCamera.source, calibration="uncalibrated")
    with closing(open_source(settings)) as source:
        frames, count = source.frames(), round(seconds * FPS)
        next(frames)
        began = time.process_time()
        for _ in range(count):
            next(frames)
        return FPS * (time.process_time() - began) / count


def _every_frame(section: str, seconds: float) -> None:
    with plant(section) as (broker, daemon):
        listener = broker.subscriber(STATE)
        _warm_up(daemon)
        dropped, cpu = daemon.metric("sinterwatch_frames_dropped_total"), cpu_seconds(daemon)
        began = time.time()
        time.sleep(seconds)
        cpu = cpu_seconds(daemon) - cpu
        time.sleep(1)  # for the last verdicts, and the count of the last drops
        dropped = daemon.metric("sinterwatch_frames_dropped_total") - dropped
        daemon.stop()
    # A frame's time is when its first packet arrived.
    taken, heard = np.transpose(
        [
            (datetime.fromisoformat(each.body["frame_time"]).timestamp(), each.at)
            for each in listener.heard
            if each.body["likeliest"]
        ]
    )
    delays = 1000 * (heard - taken)[(began <= taken) & (taken < began + seconds)]
    rate, (median, p99) = len(delays) / seconds, np.percentile(delays, [50, 99])
    show(f"every frame for {seconds} s: classified", f"{rate:.2f} a second", "30", rate > 29.8)
    show("  dropped", f"{dropped:.0f}", "none", dropped == 0)
    show("  frame to subscriber, median", f"{median:.0f} ms")
    show("  frame to subscriber, p99", f"{p99:.0f} ms", "< 100 ms", p99 < 100)
    show("  processor time of the daemon", f"{cpu / seconds:.0%} of a core")


def _warm_up(daemon: Daemon) -> None:
    daemon.start()
    wait_until(lambda: daemon.metric("sinterwatch_frames_total"))
    time.sleep(WARM_UP_SECONDS)
