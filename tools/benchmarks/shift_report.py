"""`report` and `alarms try` as commands, on a month of simulated pallets and a tenth."""

import json
import resource
import tempfile
import time
from datetime import timedelta
from pathlib import Path

from sinterwatch.messages.envelope import utc_now
from sinterwatch.settings import cache_folder
from sinterwatch.simulator.scene import DEFAULT_FACE
from tests.support.daemon import sinterwatch
from tools.benchmarks._common import show
from tools.benchmarks._history import CAMERA, PERIOD, write_history

MONTH = timedelta(days=30)
CONFIG = f"""
[cameras.{CAMERA}]
source = "sim://"
face.corners = {json.dumps(DEFAULT_FACE.corners)}
signals.FeO = {{ table = "lab.csv", lag_seconds = 7200 }}
"""


def run(quick: bool) -> None:
    with tempfile.TemporaryDirectory(dir=cache_folder()) as scratch:
        folder, longest = Path(scratch), MONTH / 10 if quick else MONTH
        write_history(folder / "state", 2 * longest // PERIOD, frames=2000, labels=1)
        (config := folder / "sinterwatch.toml").write_text(CONFIG)
        now = utc_now()
        rows = [f"{now - timedelta(hours=2 * n)},{8 + n % 7 / 10}" for n in range(12 * MONTH.days)]
        (folder / "lab.csv").write_text("\n".join(["time,FeO", *rows]))
        report = ("report", "--out", folder / "report.html")
        for name, arguments, span, limit in (
            ("report", report, timedelta(hours=8), None),
            ("report", report, longest / 10, None),
            ("report", report, longest, 5),
            ("alarms try", ("alarms", "try"), longest / 10, None),
            ("alarms try", ("alarms", "try"), longest, None),
        ):
            began, cpu = time.perf_counter(), _cpu_seconds()
            sinterwatch(*arguments, "--config", config, "--since", now - span)
            wall, cpu = time.perf_counter() - began, _cpu_seconds() - cpu
            target = (f"under {limit} s", wall < limit) if limit else ()
            what = f"{name}, {span / timedelta(hours=1):g} hours, {span // PERIOD:,} pallets"
            show(what, f"{wall:.1f} s; CPU {cpu:.1f} s", *target)


def _cpu_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
