import csv
import html
import io
import re
from datetime import timedelta
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.signal import lfilter

from sinterwatch.errors import InputError
from sinterwatch.reports.shift.correlation import with_signal
from tests.support.alarms import red_layer, verdict
from tests.support.archives import Store, small_frame
from tests.support.diary import DAY, Diary

SIGNALS = """
signals.speed = { topic = "speed", unit = "m/min" }
signals.level = { topic = "level" }
signals.FeO = { table = "lab.csv", lag_seconds = 7200, span_seconds = 600, time_zone = "UTC" }
"""


def page_of(diary, since="2026-03-01", until=None):
    out = diary.config_file.with_name("shift.html")
    diary.run("report", "--since", since, "--until", until or diary.now.isoformat(), "--out", out)
    return out.read_text()


def text_of(*arguments, **options):
    body = page_of(*arguments, **options).partition("<body>")[2]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", body)).split())


def test_all_of_the_span_is_accounted_for(tmp_path):
    diary = Diary(tmp_path)
    diary.pallets("." * 90 + "u" * 15 + "?" * 6 + "x" * 3)
    diary.strand(running=False)
    diary.wait(1200)
    diary.strand(running=True)
    diary.fault(300)
    diary.pallets("-" * 9)
    diary.down(780, clean=True)
    text = text_of(diary)
    assert "2 h 00 min strand1 123 pallets" in text
    assert "normal 1 h 00 min (50%) under 10 min (8%) no model 6 min (5%)" in text
    assert "stopped 20 min (17%) unknown 24 min (20%)" in text
    assert "no data 13 min, camera fault 5 min, unfamiliar frames 4 min, unusable frames 2" in text
    assert "Stops: 1, at 03-01 01:16 for 20 min." in text
    assert "SIMULATED" not in text

    inside_the_stop = text_of(diary, "2026-03-01 01:20", "2026-03-01 01:30")
    assert "stopped 10 min (100%) unknown 0 s (0%)" in inside_the_stop
    assert "Nothing is recorded" not in inside_the_stop


@pytest.mark.parametrize("stopped", [False, True])
@pytest.mark.parametrize("comes_back", [False, True])
def test_the_time_after_a_crash_is_blind(tmp_path, stopped, comes_back):
    diary = Diary(tmp_path)
    diary.pallets("." * 90)
    if stopped:
        diary.strand(running=False)
    if comes_back:
        diary.down(3600, clean=False)
    text = text_of(diary, until="2026-03-01 02:00")
    assert re.search(r"normal (59 min|1 h 00 min) \(\d+%\) unknown 1 h 0[01] min", text), text


def test_a_folder_of_one_frame_per_pallet_leaves_no_gaps(tmp_path):
    diary = Diary(tmp_path)
    for _ in range(16):
        pallet = verdict(".", time=diary.now, valid_until=diary.now + timedelta(seconds=10))
        diary.journal.add_verdict(pallet, pallet.model_dump_json())
        diary.now += timedelta(seconds=40)
    assert "normal 10 min (100%)" in text_of(diary, until="2026-03-01 00:10")


def test_an_empty_span_says_so_and_simulated_data_is_marked(tmp_path):
    diary = Diary(tmp_path, origin="simulated")
    diary.pallets("...")
    assert "SIMULATED" in text_of(diary)
    for since, until in (("2025-01-01", "2025-01-02"), ("2026-04-01", "2026-04-02")):
        text = text_of(diary, since, until)
        assert "Nothing is recorded in this time range" in text
        assert "unknown 24 h 00 min (100%)" in text
    assert "so far" in text_of(diary, until="2099-01-01")
    with pytest.raises(InputError, match="must be before"):
        text_of(diary, "2026-03-02", "2026-03-01")
    with pytest.raises(InputError, match=r"ends in \.html"):
        diary.run("report", "--since", "2026-03-01", "--out", diary.config_file)


def test_alarms_have_their_time_to_acknowledge(tmp_path):
    diary = Diary(tmp_path)
    for pallets in [8] * 10 + [14]:
        diary.pallets("-" * 10)
        diary.pallets("-" * pallets, 0.5)
        diary.acknowledge("strand1/red_layer")
    diary.fault(60)
    text = text_of(diary)
    assert "12 raised, median time to acknowledge 3 min, 1 not acknowledged" in text
    assert re.search("strand1/red_layer medium 11 .* 3 min 7 min 0", text)

    text = text_of(diary, "2026-03-01 02:12")
    assert "1 raised, 1 active from an earlier time, 1 not acknowledged" in text
    assert "earlier strand1/red_layer medium" in text
    assert "02:16:00 strand1/camera_fault high 60 s not acknowledged The camera sends no" in text


def test_an_alarm_that_was_acknowledged_before_the_report_stays_so_through_a_stop(tmp_path):
    diary = Diary(tmp_path)
    diary.pallets("-" * 15, 0.5)
    diary.acknowledge("strand1/red_layer")
    diary.strand(running=False)
    diary.wait(600)
    diary.strand(running=True)
    diary.pallets("-" * 15, 0.5)
    for since in ("2026-03-01 00:15", "2026-03-01 00:25"):  # during the stop, and after it
        text = text_of(diary, since)
        assert "Alarms 0 raised, 1 active from an earlier time raised" in text
        assert "not acknowledged" not in text


def test_a_stream_of_every_frame_is_not_counted_as_pallets(tmp_path):
    diary = Diary(tmp_path, 'select = "every-frame"')
    diary.pallets("...")
    assert "strand1 3 frames" in text_of(diary)


def test_a_correlation_counts_samples_and_not_pallets(tmp_path):
    diary, rows = Diary(tmp_path, SIGNALS), ["time,FeO"]
    for block in (0, 3, 1, 5, 2, 4):
        rows.append(f"{diary.now + timedelta(seconds=7200 + 290):%F %T},{9 - block / 2}")
        signals = {"speed": 2 + block / 10, "level": 7.0, "FeO": 99.0}
        diary.pallets("-" * 15, 0.2 + block / 50, signals=signals)
    (tmp_path / "lab.csv").write_text("\n".join(rows))
    text = text_of(diary)
    assert "speed m/min 2.25 (2.00 to 2.50) r = +1.00 , 6 samples" in text
    assert "level 7.00 (7.00 to 7.00) r unknown, 6 samples" in text
    assert "FeO (lab) 7.75 (6.50 to 9.00) r = -1.00 , 6 samples" in text
    assert "99" not in text.partition("Alarms")[0]
    assert "r =" not in text_of(diary, until="2026-03-01 00:40")


def test_unrelated_drifting_series_are_seldom_called_correlated():
    rng, calls = np.random.default_rng(0), []
    for _ in range(300):
        thickness, signal = lfilter([1], [1, -0.8], rng.normal(size=(2, 144)))
        pallets = SimpleNamespace(start=600.0 * np.arange(144), thickness=thickness)
        calls.append(not with_signal(pallets, signal).may_be_chance)
    assert np.mean(calls) < 0.1


def test_the_map_has_each_zone_at_its_time_and_leaves_an_outage_open(tmp_path):
    diary = Diary(tmp_path)
    diary.pallets("-" * 30, layer=red_layer(0.6, evenness=0))
    diary.down(1200, clean=True)
    rows = re.findall(r"<g transform.*?</g>", page_of(diary))
    cells = [re.findall(r'M(\d+) 0h.*?fill="hsl\(\d+ 90% (\d+)%', row) for row in rows]
    assert [[int(x) for x, _ in row] for row in cells] == [list(range(120))] * 3
    left, dead_lane, right = (int(row[0][1]) for row in cells)
    assert left < right < dead_lane  # in lightness


def test_the_worst_pallets_come_from_different_burns(tmp_path):
    diary = Diary(tmp_path)
    store = Store(diary.config.state_dir)
    for letter, thickness, kept in (
        *(("u", 0.7, False), ("u", 0.6, True), ("u", 0.59, True)),
        *[(".", 0.3, False)] * 60,
        ("o", 0.1, True),
        *[(".", 0.3, False)] * 60,
    ):
        pallet = diary.pallets(letter, thickness)
        if kept:
            store.writer.offer(small_frame(0), pallet, every_frame=False)
            store.writer.flush()
    assert re.findall(r"· (\w+) · (\d+)%", text_of(diary)) == [("under", "60"), ("over", "10")]
    assert "The archive does not contain the worst one" in text_of(diary)


def test_each_converter_has_its_hit_rate_and_bias(tmp_path):
    diary = Diary(tmp_path)
    diary.heat(1, cold=0.9, hot=0)
    diary.heat(1, error=-20, cold=0.7, hot=0.1, revision=2)  # expected 18 °C under
    for heat_id, error in ((2, 15), (3, -5), (4, 18), (5, None)):
        diary.heat(heat_id, error)
    diary.heat(6, converter="<b>B")
    diary.wait(60)
    text = text_of(diary)
    assert "A 5 4 4 50% within 15 °C +2.0 °C 75% +6.5 °C" in text
    assert "<b>B 1 0 0 no reading" in text


def test_the_export_has_zones_and_signals(tmp_path):
    diary = Diary(tmp_path)
    diary.pallets("-", layer=red_layer(0.4, evenness=0.5), signals={"speed": 2.5})
    starting, pallet = csv.DictReader(io.StringIO(diary.run("export", "verdicts")))
    assert [pallet[f"zone_{number}_thickness"] for number in (1, 2, 3)] == ["0.4", "0.2", "0.38"]
    assert (pallet["zone_3_peak_celsius"], pallet["signal_speed"]) == ("950.0", "2.5")
    assert starting["zone_1_thickness"] == ""
    assert pallet["time"].startswith(f"{DAY:%F}")
