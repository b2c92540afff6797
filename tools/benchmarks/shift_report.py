"""`report` and `alarms try` as commands, on a month of simulated pallets."""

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

MONTH = timedelta(days=31)
CONFIG = f"""
[cameras.{CAMERA}]
source = "sim://"
face.corners = {json.dumps(DEFAULT_FACE.corners)}
signals.FeO = {{ table = "lab.csv", lag_seconds = 7200 }}
"""


def run(quick: bool) -> None:
    with tempfile.TemporaryDirectory(dir=cache_folder()) as scratch:
        folder, pallets = Path(scratch), MONTH // PERIOD
        write_history(folder / "state", pallets * (1 if quick else 3), frames=2000, labels=1)
        (config := folder / "sinterwatch.toml").write_text(CONFIG)
        now = utc_now()
        rows = [f"{now - timedelta(hours=2 * n)},{8 + n % 7 / 10}" for n in range(12 * MONTH.days)]
        (folder / "lab.csv").write_text("\n".join(["time,FeO", *rows]))
        report = ("report", "--out", folder / "report.html")
        for name, arguments, span, limit in (
            ("report, a shift", report, timedelta(hours=8), None),
            (f"report, a month of {pallets:,} pallets", report, MONTH, 5),
            ("alarms try, a week", ("alarms", "try"), timedelta(days=7), None),
            ("alarms try, a month", ("alarms", "try"), MONTH, None),
        ):
            began, cpu = time.perf_counter(), _cpu_seconds()
            sinterwatch(*arguments, "--config", config, "--since", now - span)
            wall, cpu = time.perf_counter() - began, _cpu_seconds() - cpu
            target = (f"under {limit} s", wall < limit) if limit else ()
            show(name, f"{wall:.1f} s; CPU {cpu:.1f} s", *target)


def _cpu_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
