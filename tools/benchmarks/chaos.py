"""Kills, stops, reloads, broker restarts and folder faults, with an account taken after each.

CHAOS_FAULTS is their number, CHAOS_RUNS how many plants share them, and CHAOS_SEED the first seed.
A run that fails leaves its folder, with the journal and the logs.
"""

import os
import random
import shutil
import sys
import tempfile
import time
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

from sinterwatch.settings import cache_folder
from tests.support.chaos.plant import Plant
from tests.support.chaos.run import finish, run_faults
from tools.benchmarks._common import show
from tools.benchmarks._plant import demo_bundles


def one_run(bundles: tuple[Path, Path], seed: int, count: int) -> tuple[Counter, Counter]:
    folder = Path(tempfile.mkdtemp(prefix=f"chaos-{seed}-", dir=cache_folder()))
    passed: Counter[str] = Counter()
    with closing(Plant(folder, random.Random(seed), *bundles)) as plant:
        try:
            for name in run_faults(plant, count):
                passed[name] += 1
            events = finish(plant)
        except Exception:
            print(f"seed {seed} failed: see {folder}\n{traceback.format_exc()}", flush=True)
            return passed, Counter({"runs that failed": 1})
    shutil.rmtree(folder)
    account = plant.account
    checked = {
        "heat records": len(account.heats) + len(account.bad_records),
        "frame files": len(account.files) + len(account.old_files),
        "alarm events": len(events),
    }
    return passed, Counter(checked)


def run(quick: bool) -> None:
    faults = int(os.environ.get("CHAOS_FAULTS", 20 if quick else 1000))
    runs = int(os.environ.get("CHAOS_RUNS", 1 if quick else 5))
    first, began = int(os.environ.get("CHAOS_SEED", "1")), time.monotonic()
    seeds, counts = range(first, first + runs), [len(range(n, faults, runs)) for n in range(runs)]
    passed, checked = Counter(), Counter()
    with ProcessPoolExecutor(runs) as pool:
        for its_faults, its_checks in pool.map(partial(one_run, demo_bundles()), seeds, counts):
            passed += its_faults
            checked += its_checks
    for name, count in (*passed.most_common(), *checked.items()):
        show(name.replace("_", " "), f"{count:,}")
    show(f"time, with seeds {first} to {seeds[-1]}", f"{time.monotonic() - began:.0f} s")
    met = passed.total() == faults and "runs that failed" not in checked
    show(
        "faults with nothing lost, doubled or falsely normal",
        f"{passed.total():,}",
        f"all {faults:,}",
        met,
    )
    if not met:
        sys.exit(1)
