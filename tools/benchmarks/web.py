"""Every view of the web interface, from the real daemon, with a year of history and a tenth.

A simulated 1024x768 camera runs meanwhile. Rounds are spaced, and each opens another frame, so that
no trend or picture comes from a cache. The first request after the start counts like any other.
"""

import json
import shutil
import statistics
import time
from collections import defaultdict
from datetime import datetime
from pathlib import Path

import httpx

from sinterwatch.alarms.conditions import BOF
from sinterwatch.labels.store import Labels
from sinterwatch.messages.envelope import utc_now
from sinterwatch.registry.comparison import Comparison
from sinterwatch.registry.store import ModelRegistry
from sinterwatch.simulator.scene import DEFAULT_FACE
from sinterwatch.web.app import VIEWS
from sinterwatch.web.templating import link
from sinterwatch.web.trend import SPANS
from sinterwatch.web.views.live import TREND_RENEWAL_SECONDS
from tests.support.broker import wait_until
from tests.support.plant import bof_section
from tools.benchmarks._common import show
from tools.benchmarks._history import CAMERA, PERIOD, STATES, write_history
from tools.benchmarks._plant import demo_bundles, plant

TARGET_SECONDS = 0.2
CONFIG = f"""
[archive]
max_gigabytes = 100

[cameras.{CAMERA}]
source = "sim://?speed=4&fps=2&period=16"
face.corners = {json.dumps(DEFAULT_FACE.corners)}
"""


def run(quick: bool) -> None:
    verdicts, rounds = (40_000, 2) if quick else (800_000, 5)
    small, large = _time_views(verdicts // 10, rounds), _time_views(verdicts, rounds)
    print(f"Milliseconds: the median with {verdicts // 10:,} verdicts; the median and the slowest")
    print(f"of {rounds} with {verdicts:,}. One in 40 has its frame, and a tenth of those a label.")
    print("Last is the median CPU time of the daemon's process, which other load does not change.")
    for view, timings in large.items():
        seconds, cpu = zip(*timings, strict=True)
        earlier = statistics.median(elapsed for elapsed, _ in small[view])
        figures = earlier, statistics.median(seconds), max(seconds), statistics.median(cpu)
        shown = "; ".join(f"{1000 * figure:.0f}" for figure in figures)
        show(view, shown, "under 200 ms", max(seconds) < TARGET_SECONDS)


def _time_views(verdicts: int, rounds: int) -> dict[str, list[tuple[float, float]]]:
    sinter, bof = demo_bundles()
    seconds = defaultdict(list)
    with plant(f'{CONFIG}model = "{sinter}"\n{bof_section(bof)}') as (_, daemon):
        archived = write_history(daemon.state_dir, verdicts, verdicts // 40, verdicts // 400)
        _register(sinter, daemon.state_dir, CAMERA)
        _register(bof, daemon.state_dir, BOF)
        labels = Labels(daemon.state_dir)
        unlabelled = [frame for frame in archived if not labels.get(frame)]
        url, long_ago = daemon.start().web_url, utc_now() - verdicts * PERIOD * 0.9
        with httpx.Client(base_url=url, headers={"origin": url}, trust_env=False) as client:
            wait_until(lambda: client.get("/api/overview").json()["cameras"][CAMERA]["key_frame"])
            renewed = 0.0  # when the trends of the last round have left the cache
            for number in range(rounds):
                time.sleep(max(renewed - time.monotonic(), 0))
                renewed = time.monotonic() + TREND_RENEWAL_SECONDS + 0.5
                requests = _requests(unlabelled[-1 - number], long_ago)
                for view, (method, address, form) in requests.items():
                    if view == "undo":
                        form = {"step": labels.latest_step(CAMERA, "local").time.isoformat()}
                    began = _cpu_seconds(daemon.process.pid)
                    answer = client.request(method, address, data=form)
                    cpu = _cpu_seconds(daemon.process.pid) - began
                    refused = "refused" in answer.headers.get("set-cookie", "")
                    assert not (answer.is_error or refused), (view, answer.text, answer.headers)
                    seconds[view].append((answer.elapsed.total_seconds(), cpu))
    return seconds


def _cpu_seconds(pid: int) -> float:
    """To the nanosecond, where the usual count is in hundredths of a second."""
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(each.read_text().split()[0]) for each in threads) / 1e9


def _register(bundle: Path, state_dir: Path, stream: str) -> None:
    registry, first = ModelRegistry(state_dir, stream), Comparison(conclusion="first")
    copy = shutil.copytree(bundle, registry.next_path())
    registry.register(copy, classes=STATES, frames=0, comparison=first, user="bench")


def _requests(verdict: str, long_ago: datetime) -> dict[str, tuple[str, str, dict | None]]:
    """By name: the trends, every address that can be read, their costlier forms, then labelling."""
    reads = {f"/ with the trend over {span}": link(trend=span) for span in SPANS}
    reads |= {
        path: path.format(camera=CAMERA, id=verdict, version="v1")
        for method, path in map(str.split, VIEWS)
        if method == "GET"
    }
    history, label = link("cameras", CAMERA, "history"), link("cameras", CAMERA, "label")
    reads |= {
        "history of one state, long ago": f"{history}?state=over&before={long_ago.timestamp()}",
        "history of a state that never was": f"{history}?state=other",
        "a click on the trend": f"{history}/near?time={long_ago.timestamp()}&reach=4000&state=over",
        "alarms of a priority that never was": link("history", "alarms", priority="low"),
        "a heat by its number": link("api", "heats", heat_id=40),
        "heats of a converter that never was": link("history", "heats", converter="other"),
        "500 heats": link("history", "heats", limit=500),
        "500 verdicts from the API": link("api", "cameras", CAMERA, "verdicts", limit=500),
    }
    shift = {"start": (utc_now() - 740 * PERIOD).isoformat(), "end": utc_now().isoformat()}
    return {name: ("GET", address, None) for name, address in reads.items()} | {
        "label a frame": ("POST", label, {"frame": verdict, "name": "over"}),
        "label a shift": ("POST", f"{label}/range", shift | {"name": "normal"}),
        "undo": ("POST", f"{label}/undo", None),
        "the next frame, after the undo": ("GET", label, None),
    }
