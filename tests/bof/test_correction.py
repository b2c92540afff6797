import numpy as np
import pytest

from sinterwatch.bof.correction import MAX_CORRECTION_CELSIUS, WINDOW, Corrector, PastHeat
from sinterwatch.bof.drift import measure_bias
from sinterwatch.bof.manifest import Covariance
from sinterwatch.training.bof.correction import ScoredHeats, fit_corrector, helps, replay

ANSWERS = np.array([0.2, 0.3, 0.7, 0.8, 0.0])
COVARIANCE = Covariance(
    noise=0.5, recent=0.1, drift=0.1, similar=0.2, linear=0.05, feature_spread=2
)
CORRECTOR = Corrector((-19.0, 19.0), COVARIANCE)
FEATURES = np.random.default_rng(0).normal(size=(600, 4))


def estimate(misses):
    return CORRECTOR.estimate(
        ANSWERS, FEATURES[-1], list(map(PastHeat, FEATURES, misses, strict=False))
    )


def scored(errors, converters=None):
    count = len(errors)
    answers = np.tile(ANSWERS, (count, 1))
    return ScoredHeats(FEATURES[:count], answers, errors, converters or [None] * count)


def noise(count, seed=1):
    return np.random.default_rng(seed).normal(0, 15, count)


def test_the_correction_is_the_mean_of_the_gaussian_process():
    misses = np.random.default_rng(1).uniform(-10, 10, 30)
    misses[[3, 29]] = np.nan  # heats without a reading still count as time
    x = np.vstack([FEATURES[:30], FEATURES[-1]]) / 2
    lag = abs(np.subtract.outer(range(31), range(31)))
    kernel = 0.5 * (lag == 0) + 0.1 * np.exp(-lag / 1.5) + 0.1 * np.exp(-lag / 120) + 0.05 * x @ x.T
    kernel += 0.2 * np.exp(-np.square(x[:, None] - x).sum(axis=2) / 2)
    read = np.flatnonzero(~np.isnan(misses))
    mean = kernel[30, read] @ np.linalg.solve(kernel[np.ix_(read, read)], misses[read])
    assert estimate(misses).correction == pytest.approx(mean, abs=1e-3)


@pytest.mark.parametrize("misses", [[], [np.nan], [-180.0]])
def test_with_no_usable_reading_the_model_answers_alone(misses):
    answer = estimate(misses)
    assert (answer.correction, answer.interval) == (0, (-19, 19))
    assert answer.below == pytest.approx(ANSWERS[:4])


def test_one_dud_reading_counts_as_none():
    usual = noise(100)
    assert estimate([*usual, -180]).correction == estimate([*usual, np.nan]).correction


def test_a_shift_is_followed_up_to_the_bound_and_then_forgotten():
    cold = estimate(noise(100) - 15)
    assert cold.correction - estimate(noise(100)).correction == pytest.approx(-15, abs=3)
    assert (cold.below > ANSWERS[:4]).all() and (np.diff(cold.below) > 0).all()
    assert estimate(noise(100) - 150).correction == -MAX_CORRECTION_CELSIUS
    assert estimate([-30] * 100 + [np.nan] * WINDOW).correction == 0


def test_a_heat_is_touched_only_by_earlier_readings_of_its_own_converter():
    errors, converters = noise(40), ["a", "b"] * 20
    changed = errors + 10 * (np.arange(40) == 20)
    before, after = (replay(CORRECTOR, scored(each, converters)) for each in (errors, changed))
    touched = [row for row in range(40) if before[row].correction != after[row].correction]
    assert touched == list(range(22, 40, 2))


def test_the_interval_widens_with_the_misses():
    held = []
    for errors in (1.8 * noise(600, seed) for seed in range(4)):
        low, high = np.transpose([e.interval for e in replay(Corrector((-19, 19)), scored(errors))])
        held += ((low < errors) & (errors < high))[150:].tolist()
    assert 0.77 < np.mean(held) < 0.83


@pytest.mark.parametrize(("drift", "kept"), [(0, False), (15, True)])
def test_training_keeps_the_correction_only_where_it_helps(drift, kept):
    errors = noise(400) + drift * np.sin(np.arange(400) / 30)
    corrector = fit_corrector(scored(errors[:200]), np.zeros(200))
    corrected = np.array([each.expected_error for each in replay(corrector, scored(errors[200:]))])
    assert helps(errors[200:], np.zeros(200), corrected) == kept


@pytest.mark.parametrize("shift", [-15, 15])
def test_a_lasting_bias_shows_within_60_heats_and_dud_readings_do_not(shift):
    def evidence(misses):
        return measure_bias(list(map(PastHeat, FEATURES, misses, strict=False)), 15).evidence

    assert evidence([*noise(200), *noise(60, seed=2) + shift]) >= 1
    assert evidence([*noise(200), -200, -200, -200]) < 0.5
