"""Columns that would mislead a model: clocks, outcomes, and codes for "not measured"."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

MIN_SAMPLES = 20
_CLOCK_CORRELATION = 0.98
_USUAL_CODES = (0, -1, -99, -999, -9999, -99999, 999, 9999, 99999, -32768, 32767, 65535)
_AT_THE_END = re.compile(r"(?<![a-z])(end(point)?|final|turndown)(?![a-z])|终点|конечн|повалк")
_PLANNED = re.compile(r"target|aim|plan|目标|цел|задан")


def missing_codes(
    numbers: Mapping[str, np.ndarray],
    zero_is_missing: Sequence[str],
    zero_is_real: Sequence[str],
    notices: list[str],
) -> dict[str, list[float]]:
    """For each column, the values that stand for "not measured"."""
    lost = _lost_together(numbers)
    codes, columns_by_code = {}, dict[float, list[str]]()
    for name, values in numbers.items():
        found = {float(code) for code in _USUAL_CODES if _stands_apart(code, values)}
        if name in lost or name in zero_is_missing:
            found.add(0.0)
        if name in zero_is_real:
            found.discard(0.0)
        codes[name] = sorted(found)
        for code in found:
            columns_by_code.setdefault(code, []).append(name)
    for code, names in columns_by_code.items():
        undo = " (--zero-is-real keeps it)" if code == 0 else ""
        notices.append(f'Read {code:g} as "not measured" in {", ".join(names)}{undo}.')
    return codes


def _lost_together(numbers: Mapping[str, np.ndarray]) -> set[str]:
    """Columns that are 0 in just the same few heats: a lost sample zeroes its whole analysis."""
    names_by_rows: dict[bytes, list[str]] = {}
    for name, values in numbers.items():
        zero = values == 0
        if 0 < zero.mean() < 0.3:
            names_by_rows.setdefault(zero.tobytes(), []).append(name)
    return {name for names in names_by_rows.values() if len(names) >= 3 for name in names}


def _stands_apart(code: float, values: np.ndarray) -> bool:
    """Whether the code is far from all that was measured, as 0 is among temperatures."""
    share = np.mean(values == code)
    # A 0 that is frequent is more likely an addition not made.
    if not 0 < share < (0.1 if code == 0 else 0.9):
        return False
    measured = values[~np.isin(values, _USUAL_CODES) & ~np.isnan(values)]
    if len(measured) < MIN_SAMPLES:
        return False
    low, high = np.quantile(measured, [0.01, 0.99])
    if code < -1 and measured.min() >= 0:
        return True
    return bool(high > low and not low - 3 * (high - low) < code < high + 3 * (high - low))


def reason_to_leave_out(
    name: str, values: np.ndarray, ids: Sequence[str], asked_for: bool
) -> str | None:
    present = is_present(values)
    if not present.any():
        return "it is empty"
    if len(set(values[present])) == 1:
        return "it never changes"
    if values.dtype == object:
        earlier, later = np.array_split(values[present], 2)
        seen = set(earlier)
        if np.mean([value in seen for value in later]) < 0.3:
            return "its values rarely repeat, as in times or remarks"
    elif present.sum() >= MIN_SAMPLES:
        by_id = np.unique([heat[-20:].zfill(20) for heat in ids], return_inverse=True)[1]
        for clock in (np.arange(len(values)), by_id):
            if abs(rank_correlation(values[present], clock[present])) > _CLOCK_CORRELATION:
                return "it only counts time, so every later heat would be out of range"
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    if not asked_for and _AT_THE_END.search(words) and not _PLANNED.search(words):
        return (
            "its name suggests that it is measured with the outcome (if not, list it in --inputs)"
        )
    return None


def is_present(values: np.ndarray) -> np.ndarray:
    return values.astype(bool) if values.dtype == object else ~np.isnan(values)


def rank_correlation(a: np.ndarray, b: np.ndarray) -> float:
    """Of the ranks, and 0 if either is constant."""
    from scipy.stats import rankdata  # slow to load, and mistakes in a table are reported first

    return float(np.corrcoef(rankdata(a), rankdata(b))[0, 1]) if np.ptp(a) and np.ptp(b) else 0.0
