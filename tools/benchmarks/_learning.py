"""Public data sets and figures for the benchmarks of `sinterwatch.learn`."""

import numpy as np
import pandas as pd

from tools.benchmarks._common import DATA, show


def have_data() -> bool:
    if not DATA.is_dir():
        show("the public data sets are absent: set TEST_DATA_DIR", "skipped")
    return DATA.is_dir()


def read_uci(name: str) -> tuple[np.ndarray, np.ndarray]:
    table = pd.read_csv(DATA / "uci" / f"{name}.csv.gz")
    inputs = table.drop(columns=["class", "molecule", "speaker_group"], errors="ignore")
    return inputs.to_numpy(float), table["class"].to_numpy()


def read_multilabel(name: str) -> tuple[np.ndarray, np.ndarray]:
    table = pd.read_csv(DATA / "multilabel" / f"{name}.csv.gz")
    labels = table.filter(like="label_")
    return table.drop(columns=labels.columns).to_numpy(float), labels.to_numpy(int)


def show_speedup(what: str, ours: float, peer: float, target: float | None = None) -> None:
    figure = f"{peer:.3g} / {ours:.3g} = {peer / ours:.3g}x"
    outcome = () if target is None else (f"at least {target}x", peer / ours >= target)
    show(what, figure, *outcome)
