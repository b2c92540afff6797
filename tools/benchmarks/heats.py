"""BOF heats: accuracy on the public heats beside its peers, speed, and ten times the heats."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from sinterwatch.bof.classifier import HeatClassifier
from sinterwatch.bof.correction import WINDOW, PastHeat
from sinterwatch.bof.drift import measure_bias
from sinterwatch.bof.labels import Tolerances
from sinterwatch.bof.records import parse_heats
from sinterwatch.bof.settings import RecordSettings
from sinterwatch.bof.table import classify_table, score_table
from sinterwatch.messages.inputs import RecordsInput
from sinterwatch.service.streams.heats import HeatStream
from sinterwatch.simulator.converter import write_heats
from sinterwatch.tables.read import read_table
from sinterwatch.tables.write import write_csv
from sinterwatch.training.bof.evaluate import evaluate_bof
from sinterwatch.training.bof.fit import EARLIER_SHARE
from sinterwatch.training.bof.heats import Columns, read_training_heats
from sinterwatch.training.bof.train import train_bof
from tests.support.core import Core
from tools.benchmarks._common import DATA, show, side_by_side
from tools.benchmarks._heat_peers import Peers

EVRAZ = DATA / "heats" / "evraz.csv"
ROLES = Columns("heat_id", "end_temp", "target_temp")
AT_CHARGE = [
    *("grade", "cast_route", "lance_age", "hm_weight", "hm_temp", "scrap_weight"),
    *(f"hm_{element}" for element in ("si", "mn", "s", "p", "cr", "ni", "cu", "v", "ti")),
]
TOTALS = ("o2_chronom_sum", "o2_flow_sum", "blow_s", "heat_s", "offgas_co_sum", "offgas_co2_sum")
SHIFT_CELSIUS = 15


def run(quick: bool) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if EVRAZ.exists():
            accuracy(folder, quick)
            deployed(folder)
            speed(folder / "earlier")
            in_the_daemon(folder)
        else:
            print("The public heats are absent: set TEST_DATA_DIR.")
        scale(folder, 500 if quick else 2700)


def accuracy(folder: Path, quick: bool) -> None:
    print("evraz.csv, later 40%: AUC of within_10, within_15, too_cold, too_hot")
    runs = [train_bof(EVRAZ, folder / f"end-{s}", ROLES, seed=s) for s in range(1 if quick else 5)]
    by_seed = np.array([_aucs(each.predictions) for each in runs])
    ours = by_seed.mean(axis=0)
    _show_aucs(f"ours, mean of {len(runs)} seeds", ours, "at least 0.735", ours.mean() >= 0.735)
    show("  too_cold", f"{ours[2]:.3f}", "at least 0.80", ours[2] >= 0.80)
    show("  too_hot", f"{ours[3]:.3f}", "at least 0.71", ours[3] >= 0.71)
    _show_aucs("  worst seed", by_seed[by_seed.mean(axis=1).argmin()])
    miss = np.mean([each.predictions.mean_miss for each in runs])
    show("  mean miss", f"{miss:.2f} °C", "at most 16.3 °C", miss <= 16.3)
    held = np.mean([each.predictions.coverage for each in runs])
    show("  errors within the 80% interval", f"{held:.1%}", "76 to 84%", 0.76 <= held <= 0.84)
    _show_aucs("  uncorrected", np.mean([_aucs(each.uncorrected) for each in runs], axis=0))
    show("    mean miss", f"{np.mean([each.uncorrected.mean_miss for each in runs]):.2f} °C")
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
    show("  mean miss of the target alone", f"{np.abs(runs[0].predictions.errors).mean():.1f} °C")
    charge = train_bof(EVRAZ, folder / "charge", replace(ROLES, inputs=AT_CHARGE))
    _show_aucs("ours, charge-time inputs", _aucs(charge.predictions))
    _show_aucs("  uncorrected", _aucs(charge.uncorrected))

    peers = Peers(read_training_heats(EVRAZ, ROLES, Tolerances()), quick)
    rivals = {f"tuned SVC for each label, {form}": aucs for form, aucs in peers.svc().items()}
    regressors = {f"tuned SVR, {form}": figures for form, figures in peers.svr().items()}
    for name, (aucs, miss) in (
        regressors | {"our corrector alone": peers.corrector_alone()}
    ).items():
        rivals[f"{name}: mean miss {miss:.2f} °C"] = aucs
    for name, aucs in rivals.items():
        _show_aucs(name, aucs, "ours ahead", ours.mean() > np.mean(aucs))


def deployed(folder: Path) -> None:
    """A bundle that was trained on the earlier heats meets the later ones, and changed ones."""
    table, bundle = read_table(EVRAZ), folder / "earlier"
    boundary = int(EARLIER_SHARE * len(table.rows))

    def written(rows, columns=(), change=float) -> Path:
        at, path = [table.index(name) for name in columns], folder / "part.csv"
        changed = (
            [change(float(cell)) if i in at and cell else cell for i, cell in enumerate(row)]
            for row in rows
        )
        with path.open("w", encoding="utf-8", newline="") as file:
            write_csv(file, table.names, changed)
        return path

    train_bof(written(table.rows[:boundary]), bundle, ROLES)
    later, classifier = table.rows[boundary:], HeatClassifier.load(bundle)
    plain = evaluate_bof(bundle, written(later))
    _show_aucs("trained on the earlier heats, then `evaluate`", _aucs(plain.predictions))
    show("  mean miss", f"{plain.predictions.mean_miss:.2f} °C")
    show("  errors within the 80% interval", f"{plain.predictions.coverage:.1%}")
    show("  bias alarms", str(len(plain.biased_from)), "at most 1", len(plain.biased_from) <= 1)
    cold = evaluate_bof(bundle, written(later, ["end_temp"], lambda c: c - SHIFT_CELSIUS))
    misses = f"{cold.predictions.mean_miss:.1f}, {cold.uncorrected.mean_miss:.1f} °C"
    show(f"  readings {SHIFT_CELSIUS} °C lower: mean miss, and uncorrected", misses)

    ordinary, early = (
        list(score_table(classifier, read_table(written(later, TOTALS, lambda v, s=s: s * v))))
        for s in (1, 0.6)
    )
    flagged = np.mean([isinstance(each, str) or each.doubtful for each in early])
    show("  totals at 60%: not `good`", f"{flagged:.1%}", "at least 95%", flagged >= 0.95)
    scores = [each for each in ordinary if not isinstance(each, str)]
    wrongly = np.mean([bool(each.mid_blow) for each in scores])
    show("  ordinary heats called mid-blow", f"{wrongly:.1%}", "at most 5%", wrongly <= 0.05)
    errors = np.where([each.plausible for each in scores], plain.predictions.errors, np.nan)
    _bias_delays(scores, errors, classifier.corrector.deviation)


def _bias_delays(scores, errors, deviation) -> None:
    features, answers = (
        np.array([s.features for s in scores]),
        np.array([s.answers for s in scores]),
    )

    def delay(start, shift) -> float:
        """Heats until the evidence is that of an alarm, in the direction of the shift."""
        misses = errors - answers[:, 4] + shift * (np.arange(len(errors)) >= start)
        past = list(map(PastHeat, features, misses, strict=True))
        for count in range(1, 151):
            bias = measure_bias(past[: start + count], deviation)
            if bias and bias.evidence >= 1 and bias.celsius * shift > 0:
                return count
        return np.inf

    for shift in (-SHIFT_CELSIUS, SHIFT_CELSIUS):
        delays = np.array([delay(start, shift) for start in range(0, len(errors) - 150, 25)])
        what = f"  shifts of {shift:+} °C found within 60 heats (median {np.median(delays):.0f})"
        show(what, f"{sum(delays <= 60)} of {len(delays)}", "all", max(delays) <= 60)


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

    full = [PastHeat(row[:-1], row[-1]) for row in classifier.corrector.training_heats] * 2

    def score(heats, past):
        payloads = [json.dumps(heat).encode() for heat in heats]

        def call():
            for payload in payloads:
                (record,) = parse_heats(payload, settings)
                classifier.classify(
                    record, past, instance="bench", origin="replay"
                ).model_dump_json()
                classifier.known_inputs(record)

        return call

    def whole_table():
        list(classify_table(classifier, EVRAZ, encoding=None, instance="bench", origin="replay"))

    seconds = side_by_side(
        5,
        numbers=score(numbers, full),
        texts=score(texts, full),
        alone=score(numbers, []),
        table=whole_table,
    )
    for form, what in (
        ("numbers", f"one heat, message to result, corrected by {WINDOW} readings"),
        ("texts", "  numbers as text"),
        ("alone", "  with no readings"),
    ):
        milliseconds = 1000 * seconds[form] / len(texts)
        show(what, f"{milliseconds:.2f} ms", "under 5 ms", milliseconds < 5)
    show("a table, read and classified", f"{len(table.rows) / seconds['table']:,.0f} heats/s")


def in_the_daemon(folder: Path) -> None:
    core = Core(folder, f'[bof]\nmodel = "{folder / "earlier"}"\n', HeatStream)
    (stream,), table, seconds = core.streams, read_table(EVRAZ), []
    for row in table.rows[-WINDOW - 200 :]:
        heat = dict(zip(table.names, row, strict=True))
        for kind in ("heats", "outcomes"):
            stream.handle(RecordsInput(kind, json.dumps(heat).encode(), "key"))
            start = time.process_time()
            stream._answer_group()
            seconds.append(time.process_time() - start)
    heat, reading = 1000 * np.median(np.reshape(seconds, (-1, 2))[WINDOW:], axis=0)
    show(
        "one heat with the journal's reads and commit: CPU",
        f"{heat:.2f} ms",
        "under 5 ms",
        heat < 5,
    )
    show("  its reading, with the bias", f"{reading:.2f} ms")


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


def _aucs(predictions) -> list[float]:
    return [score.auc[0] for score in predictions.scores.values()]


def _show_aucs(what: str, aucs, target: str = "", met: bool | None = None) -> None:
    each = " ".join(f"{value:.3f}" for value in aucs)
    show(f"{what} ({each})", f"mean {np.mean(aucs):.3f}", target, met)
