import numpy as np

from sinterwatch.archive.sketch import SKETCH_LENGTH
from sinterwatch.labels.export import labelled_frames
from sinterwatch.labels.order import Candidates, order
from sinterwatch.labels.queue import suggest
from tests.support.archives import Store, at, small_frame


def test_with_no_model_each_kind_of_face_comes_before_a_second_of_any(tmp_path):
    store = Store(tmp_path)
    heats = [500] * 30 + [200] * 3 + [900] * 2
    for minute, celsius in enumerate(heats):
        store.keep(f"{celsius}-{minute}", small_frame(minute, celsius))
    seen = []
    for _ in range(3):
        (suggestion,) = suggest(store.labels, "strand")
        store.labels.add(suggestion.id, "normal", user="operator")
        seen.append((suggestion.id[:3], suggestion.reason))
    assert sorted(seen) == [("200", "varied"), ("500", "varied"), ("900", "varied")]


def test_doubtful_and_unfamiliar_frames_come_first(tmp_path):
    store = Store(tmp_path)
    for minute in range(30):
        share = 0.52 if minute == 7 else 1
        quality = "unfamiliar" if minute == 11 else "good"
        probabilities = {"normal": share, "over": 1 - share}
        store.keep(f"f{minute}", small_frame(minute), quality=quality, probabilities=probabilities)
    assert suggest(store.labels, "strand", 2) == [("f7", "doubtful"), ("f11", "unfamiliar")]


def test_with_no_model_the_labels_show_where_the_doubt_is():
    def sketches(values):
        return np.repeat(np.array(values, float)[:, None], SKETCH_LENGTH, axis=1)

    heats, known = np.arange(200, 901, 5), [*range(200, 380, 30), *range(450, 900, 60)]
    candidates = Candidates(
        sketches(heats), np.full(len(heats), np.nan), np.zeros(len(heats), bool)
    )
    classes = np.where(np.array(known) < 400, "over", "normal")
    ((pick, reason),) = order(candidates, sketches(known), classes, turn=0, count=1)
    assert reason == "doubtful"
    assert 350 < heats[pick] < 450


def test_skipped_frames_come_last_and_labelled_ones_never(tmp_path):
    store = Store(tmp_path).fill(range(4))
    store.keep("elsewhere", small_frame(0), camera="second")
    store.labels.add("f0", "normal", user="operator")
    for frame in ("f1", "f2", "f1"):
        store.labels.skip(frame, user="operator")
    assert [each.id for each in suggest(store.labels, "strand", 9)] == ["f3", "f2", "f1"]

    store.labels.add_range("strand", at(0), at(9), "normal", user="operator")
    assert suggest(store.labels, "strand") == suggest(store.labels, "third") == []


def test_identical_frames_are_each_offered_once(tmp_path):
    store = Store(tmp_path)
    for number in range(16):
        store.keep(f"f{number}", small_frame(0))
    for number in range(16):
        store.labels.add(suggest(store.labels, "strand")[0].id, "ab"[number % 2], user="operator")
    assert len(store.names()) == 16


def test_simulated_frames_are_of_no_use_once_the_camera_is_real(tmp_path):
    store = Store(tmp_path)
    for minute in range(3):
        store.keep(f"sim{minute}", small_frame(minute), origin="simulated")
    store.labels.add("sim0", "normal", user="operator")
    store.labels.skip("sim1", user="operator")
    assert [each.id for each in suggest(store.labels, "strand", 9)] == ["sim2", "sim1"]
    assert suggest(store.labels, "strand", 9, live=True) == []

    store.fill([3])
    assert [each.id for each in suggest(store.labels, "strand", 9)] == ["f3"]
    assert store.labels.add_range("strand", at(0), at(9), "over", user="operator") == 1
    assert [each.entry.id for each in labelled_frames(store.labels, "strand")] == ["f3"]
