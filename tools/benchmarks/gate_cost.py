"""What the key-frame gate, the health checks and the red layer cost at 1024x768 and 30 Hz."""

import itertools
import time

from sinterwatch.simulator.source import SimulatedSource
from sinterwatch.sinter.redlayer import measure
from sinterwatch.sinter.selector import FrameSelector
from tests.support.strand import aimed
from tools.benchmarks._common import show


def run(quick: bool) -> None:
    seconds = 10 if quick else 30
    # At the camera's own pace, so that caches are as cold as they would be.
    source = SimulatedSource("sim://?fps=30&period=20")
    settings = aimed(source.options)
    selector = FrameSelector(settings, every_frame=False, replay_folder=False)
    spent = 0.0
    for frame in itertools.islice(source.frames(), 30 * seconds):
        start = time.thread_time()
        if key := selector.see(frame):
            measure(key.frame, settings)
        spent += time.thread_time() - start
    share = spent / seconds
    show("gate, health and red layer", f"{share:.1%} of a core", "< 4%", share < 0.04)
