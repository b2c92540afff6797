import csv
import itertools
from collections import Counter, defaultdict

import numpy as np
import pytest

from sinterwatch.errors import InputError
from sinterwatch.frames.files import find_frames, read_frame
from sinterwatch.simulator.faces import labelled_faces
from sinterwatch.simulator.options import Options
from sinterwatch.simulator.source import SimulatedSource, film
from sinterwatch.simulator.truth import discharges
from sinterwatch.sinter.redlayer import measure
from sinterwatch.sinter.settings import FaceSettings, WatchSettings
from tests.support.daemon import sinterwatch

AIMED = WatchSettings(face=FaceSettings(corners=Options().corners))


def site(query):
    return Options.of(f"sim://?size=160x120&fps=4&period=20&{query}")


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("sped=3", "no option 'sped'"),
        ("speed=fast", "option speed"),
        ("speed=nan", "option speed"),
        ("size=99999x99999", "option size"),
        ("size=big", "option size"),
        ("states=raw:3", "'under', 'normal' or 'over'"),
        ("states=under:0", "option states"),
        ("faults=frozen", "option faults.*frozen:60-90"),
        ("faults=frozen:90-60", "option faults"),
        ("faults=fire:1-2", "'stop', 'lane'"),
        ("elevation=45", "option elevation"),
        ("corners=0,0,1,1", "option corners"),
    ],
)
def test_a_bad_option_is_named(query, cause):
    with pytest.raises(InputError, match=cause):
        SimulatedSource(f"sim://?{query}")


def test_scripted_states_repeat():
    _, *in_view = discharges(site("pallets=7&states=normal:2,under,over:2"))
    states = [discharge.state for discharge in in_view]
    assert states == ["normal", "normal", "under", "over", "over", "normal", "normal"]


def test_without_a_script_it_drifts_through_every_state():
    pallets = [each.pallet for each in discharges(site("stops=0.02&pallets=2000"))]
    states = [pallet.cake.state for pallet in pallets]
    assert Counter(states).most_common(1)[0][0] == "normal"
    assert min(Counter(states)[state] for state in ("under", "over")) > 100
    assert len(list(itertools.groupby(states))) < 400
    assert {len(pallet.slabs) for pallet in pallets} == {1, 2, 3}
    assert 60 < sum(len(pallet.dust) == 2 for pallet in pallets) < 200
    assert 15 < sum(np.diff([pallet.start for pallet in pallets]) > 45) < 80


def test_a_stop_holds_the_face_still_and_delays_the_rest():
    running, stopped = (
        list(discharges(site(f"pallets=3{faults}")))
        for faults in ("", "&faults=stop:10-40,stop:30-60")
    )
    assert np.subtract([d.start for d in stopped], [d.start for d in running]) == pytest.approx(
        [0, 0, 50, 50]
    )
    assert stopped[1].corners(59) == pytest.approx(running[1].corners(10))


def test_a_stop_without_end_lets_no_pallet_fall():
    options = site("faults=stop:10")
    _, last = discharges(options)
    assert (last.start, last.end) == (6, np.inf)
    assert last.start < last.ideal < 10
    assert len(list(itertools.islice(film(options), 200))) == 200


def test_the_seed_decides_the_pictures_and_the_speed_does_not():
    def last(query):
        source = SimulatedSource(f"sim://?size=64x48&fps=2&period=10&pallets=1&{query}")
        return list(source.frames())[-1].pixels

    assert np.array_equal(last("speed=0&seed=1"), last("speed=500&seed=1"))
    assert not np.array_equal(last("speed=0&seed=1"), last("speed=0&seed=2"))


def test_labelled_classes_are_ordered_imbalanced_and_overlapping():
    options, thickness = site(""), defaultdict(list)
    for face in labelled_faces(200, 0, options):
        thickness[face.state].append(measure(face.frame, AIMED).thickness)
    under, normal, over = (thickness[state] for state in ("under", "normal", "over"))
    assert np.median(over) < 0.15 < 0.2 < np.median(normal) < 0.35 < 0.4 < np.median(under) < 0.6
    assert max(over) > min(normal) and max(normal) > min(under)
    assert len(normal) > 2 * max(len(under), len(over))


def test_simulate_faces_writes_a_training_folder_and_overwrites_nothing(tmp_path):
    sinterwatch("simulate", "faces", tmp_path, "--count", 20, "--size", "64x48")
    index = rows(tmp_path / "index.csv")
    assert {tmp_path / row["file"] for row in index} == set(find_frames(tmp_path))
    assert {row["file"].split("/")[0] for row in index} == {"under", "normal", "over"}
    frame = read_frame(tmp_path / index[0]["file"])
    assert (len(index), frame.simulated, frame.unit) == (20, True, "celsius")
    assert "is not empty" in sinterwatch("simulate", "faces", tmp_path, status=2).stderr


def test_simulate_strand_writes_a_replay_that_matches_its_truth(tmp_path):
    options = "fps=4&period=15&doubles=0&states=under,over"
    sinterwatch(
        "simulate", "strand", tmp_path, "--pallets", 2, "--size", "96x72", "--options", options
    )
    frames = [read_frame(path) for path in find_frames(tmp_path)]
    truth = rows(tmp_path / "truth.csv")
    assert [row["state"] for row in truth] == ["under", "over"]
    for row in truth:
        names = "turn_seconds", "fall_seconds", "clear_from", "ideal_seconds", "clear_until"
        times = [float(row[name]) for name in names]
        assert times == sorted(times)
        clear = next(frame for frame in frames if frame.clock >= times[3])
        assert measure(clear, AIMED).thickness == pytest.approx(float(row["thickness"]), abs=0.04)


def test_every_picture_is_1024_by_768_by_default():
    assert next(film(Options.of("sim://"))).pixels.shape == (768, 1024)
