"""A converter shop, from a rough heat balance. Its figures are plausible, not any plant's."""

from pathlib import Path
from typing import Any

import numpy as np

from sinterwatch.errors import explain_os_error
from sinterwatch.tables.write import write_csv

CONVERTERS = ("BOF1", "BOF2")
TARGET_BY_GRADE = {"S235": 1640, "S355": 1650, "DC01": 1665, "X65": 1675}
COLUMNS = (
    *("heat_id", "converter", "grade", "hm_weight", "hm_temp", "hm_si", "hm_mn", "scrap_weight"),
    *("idle_minutes", "lime", "ore", "oxygen", "offgas_co2_share", "target_temp", "end_temp"),
)

# What no record shows: the scrap's make-up, slopping, the probe. It keeps the skill imperfect.
_UNEXPLAINED_CELSIUS = 9.0
_LOST_SAMPLES = 0.02


def simulate_heats(count: int, seed: int = 0) -> list[dict[str, Any]]:
    """Flat records, in kg, °C, per cent and m³. A shorter run is the start of a longer one."""
    random = np.random.default_rng(seed)
    return [_heat(f"{seed}-{number + 1:06d}", number, random) for number in range(count)]


def write_heats(path: Path, count: int, seed: int = 0) -> None:
    """Write a table for `train bof`, marked as simulated."""
    rows = ([*heat.values(), "simulated"] for heat in simulate_heats(count, seed))
    with explain_os_error(f"cannot write {path}", "choose another file"):
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w", encoding="utf-8", newline="") as file:
            write_csv(file, [*COLUMNS, "origin"], rows)


def _heat(heat_id: str, number: int, random: np.random.Generator) -> dict[str, Any]:
    grade = list(TARGET_BY_GRADE)[random.integers(len(TARGET_BY_GRADE))]
    target = TARGET_BY_GRADE[grade]
    hot_metal, hm_temp = random.normal(200_000, 3500), random.normal(1350, 22)
    silicon, manganese = random.lognormal(np.log(0.45), 0.25), random.normal(0.3, 0.04)
    idle = 8 + random.exponential(14)
    spare_heat = 0.75 * (hm_temp - 1350) + 210 * (silicon - 0.45) + 60 * (manganese - 0.3)
    spare_heat -= target - 1655
    # The charge makes up for most of the spare heat, but never exactly.
    scrap = hot_metal * (0.2 + 0.8 * spare_heat / 1500) + random.normal(0, 1100)
    ore = max(0.0, random.normal(500, 450))
    lime = hot_metal * (0.018 + 0.06 * silicon) + random.normal(0, 450)
    overblow, co2_share = random.normal(0, 170), random.normal(0.14, 0.018)
    oxygen = hot_metal * (0.052 + 0.008 * silicon) + overblow
    error = (
        spare_heat
        - 1500 * (scrap / hot_metal - 0.2)
        - 0.013 * (ore - 500)
        - 0.002 * (lime - 9000)
        + 0.03 * overblow
        + 0.00005 * max(overblow, 0) ** 2  # with the carbon gone, oxygen burns iron
        + 220 * (co2_share - 0.14)
        - 28 * (0.45 - np.exp(-idle / 25))  # the lining cools while it waits
        + (-2, 2)[number % len(CONVERTERS)]
        + random.normal(0, _UNEXPLAINED_CELSIUS)
    )
    sampled = random.random() > _LOST_SAMPLES
    values = (
        *(heat_id, CONVERTERS[number % len(CONVERTERS)], grade, _weighed(hot_metal, 100)),
        round(hm_temp),
        *((round(silicon, 2), round(manganese, 2)) if sampled else (None, None)),
        *(_weighed(scrap, 100), round(idle), _weighed(lime, 10), _weighed(ore, 10), round(oxygen)),
        *(round(co2_share, 3), target, round(target + error)),
    )
    return dict(zip(COLUMNS, values, strict=True))


def _weighed(kilograms: float, step: int) -> int:
    return round(kilograms / step) * step
