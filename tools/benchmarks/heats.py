"""BOF heats: accuracy on the public heats beside its peers, speed, and ten times the heats."""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.svm import SVC, SVR

from sinterwatch.bof.classifier import HeatClassifier
from sinterwatch.bof.labels import Tolerances, true_labels
from sinterwatch.bof.records import parse_heats
from sinterwatch.bof.settings import RecordSettings
from sinterwatch.bof.table import classify_table
from sinterwatch.learn.metrics import auc
from sinterwatch.simulator.converter import write_heats
from sinterwatch.tables.read import read_table
from sinterwatch.training.bof.baseline import plain_features
from sinterwatch.training.bof.heats import Columns, read_training_heats
from sinterwatch.training.bof.train import split, train_bof
from tools.benchmarks._common import DATA, show, side_by_side

EVRAZ = DATA / "heats" / "evraz.csv"
ROLES = Columns("heat_id", "end_temp", "target_temp")
AT_CHARGE = [
    *("grade", "cast_route", "lance_age", "hm_weight", "hm_temp", "scrap_weight"),
    *(f"hm_{element}" for element in ("si", "mn", "s", "p", "cr", "ni", "cu", "v", "ti")),
]
TOLERANCES = Tolerances()


def run(quick: bool) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if EVRAZ.exists():
            accuracy(folder, quick)
            speed(folder / "end-0")
        else:
            print("The public heats are absent: set TEST_DATA_DIR.")
        scale(folder, 500 if quick else 2700)


def accuracy(folder: Path, quick: bool) -> None:
    print("evraz.csv, later 40%: AUC of within_10, within_15, too_cold, too_hot")
    runs = [train_bof(EVRAZ, folder / f"end-{s}", ROLES, seed=s) for s in range(1 if quick else 5)]
    by_seed = np.array([[s.auc[0] for s in each.predictions.scores.values()] for each in runs])
    ours = by_seed.mean(axis=0)
    _show_aucs(f"ours, mean of {len(runs)} seeds", ours, "at least 0.68", ours.mean() >= 0.68)
    show("  too_cold", f"{ours[2]:.3f}", "at least 0.80", ours[2] >= 0.80)
    show("  too_hot", f"{ours[3]:.3f}", "at least 0.71", ours[3] >= 0.71)
    _show_aucs("  worst seed", by_seed[by_seed.mean(axis=1).argmin()])
    scores = runs[0].predictions.scores.values()
    show("  Brier score", " ".join(f"{score.brier:.3f}" for score in scores))
    show(
        "  Brier score of the base rate (AUC 0.5)", " ".join(f"{s.base_brier:.3f}" for s in scores)
    )
    for label, score in runs[0].alarms.items():
        show(
            f"  {label} alarms: precision, recall",
            f"{score.precision[0]:.2f} {score.recall[0]:.2f}",
        )
    held_out = runs[0].predictions
    misses = f"{held_out.mean_miss:.1f}, {np.abs(held_out.errors).mean():.1f} °C"
    show("  mean miss of the expected error, and of the target alone", misses)
    charge = train_bof(EVRAZ, folder / "charge", replace(ROLES, inputs=AT_CHARGE)).predictions
    _show_aucs("ours, charge-time inputs", [score.auc[0] for score in charge.scores.values()])

    svc, svr = peers(quick)
    _show_aucs("tuned SVC for each label", svc)
    _show_aucs("tuned SVR on the error", svr, "ours ahead (aim)", ours.mean() > np.mean(svr))


def peers(quick: bool) -> tuple[list[float], list[float]]:
    """On the same rows and columns, z-scored, and tuned on the same four folds."""
    heats = read_training_heats(EVRAZ, ROLES, TOLERANCES)
    earlier, later = split(heats)
    features = plain_features(heats, earlier)
    scale = 1 / features[earlier].var(axis=0).sum()
    gammas = scale * np.array([0.1] if quick else [0.03, 0.1, 0.3, 1])
    truths = true_labels(heats.errors, TOLERANCES)

    def tuned(estimator, costs, target, scoring):
        grid = {"C": costs[1:3] if quick else costs, "gamma": gammas}
        search = GridSearchCV(estimator, grid, scoring=scoring, cv=KFold(4))
        return search.fit(features[earlier], target[earlier])

    svc = [
        auc(
            t[later], tuned(SVC(), [0.3, 1, 3, 10], t, "roc_auc").decision_function(features[later])
        )
        for t in truths.values()
    ]
    svr = tuned(SVR(epsilon=3), [10, 30, 100, 300], heats.errors, "neg_mean_absolute_error")
    error = svr.predict(features[later])
    rankings = (-np.abs(error), -np.abs(error), -error, error)
    return svc, [
        auc(t[later], ranking) for t, ranking in zip(truths.values(), rankings, strict=True)
    ]


def speed(bundle: Path) -> None:
    classifier, settings, table = HeatClassifier.load(bundle), RecordSettings(), read_table(EVRAZ)
    texts = [dict(zip(table.names, row, strict=True)) for row in table.rows[-300:]]
    numbers = [
        {
            name: json.loads(cell) if cell[:1].isdigit() and name != "grade" else cell
            for name, cell in heat.items()
        }
        for heat in texts
    ]

    def score(heats):
        payloads = [json.dumps(heat).encode() for heat in heats]

        def call():
            for payload in payloads:
                (record,) = parse_heats(payload, settings)
                classifier.classify(record, instance="bench", origin="replay").model_dump_json()
                classifier.known_inputs(record)

        return call

    def whole_table():
        list(classify_table(classifier, EVRAZ, encoding=None, instance="bench", origin="replay"))

    seconds = side_by_side(5, numbers=score(numbers), texts=score(texts), table=whole_table)
    for form, what in (("numbers", "one heat, message to result"), ("texts", "  numbers as text")):
        milliseconds = 1000 * seconds[form] / len(texts)
        show(what, f"{milliseconds:.2f} ms", "under 1 ms", milliseconds < 1)
    show("a table, read and classified", f"{len(table.rows) / seconds['table']:,.0f} heats/s")


def scale(folder: Path, count: int) -> None:
    (small, _), (large, gigabytes) = (_train_alone(folder, n) for n in (count, 10 * count))
    show(
        f"train bof, {count:,} and {10 * count:,} simulated heats: CPU time",
        f"{small:.1f} s, {large:.1f} s",
    )
    show(
        "  time for ten times the heats",
        f"{large / small:.1f}x",
        "at most 15x",
        large <= 15 * small,
    )
    show("  peak memory", f"{gigabytes:.2f} GB", "under 4 GB", gigabytes < 4)


def _train_alone(folder: Path, count: int) -> tuple[float, float]:
    """The whole command's CPU seconds, on its one thread, and peak gigabytes."""
    table = folder / f"{count}.csv"
    write_heats(table, count)
    roles = ["--id", "heat_id", "--actual", "end_temp", "--target", "target_temp"]
    command = ["-m", "sinterwatch", "train", "bof", table, "--out", folder / str(count), *roles]
    with subprocess.Popen([sys.executable, *command], stdout=subprocess.DEVNULL) as training:
        _, status, usage = os.wait4(training.pid, 0)
    if status:
        raise RuntimeError(f"training on {count} heats failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 2**20


def _show_aucs(what: str, aucs, target: str = "", met: bool | None = None) -> None:
    each = " ".join(f"{value:.3f}" for value in aucs)
    show(f"{what} ({each})", f"mean {np.mean(aucs):.3f}", target, met)
