import random
import re
import tomllib
from datetime import UTC, timedelta

import pytest

from sinterwatch.bof.classifier import HeatClassifier
from sinterwatch.errors import InputError
from sinterwatch.journal.spans import read_span
from sinterwatch.reports.alarm_trial.text import trial_lines
from sinterwatch.reports.alarm_trial.trial import Trial
from tests.support.daemon import sinterwatch
from tests.support.diary import DAY, Diary
from tests.support.plant import EVENTS, bof_section, camera_section

TRY = ("alarms", "try", "--all")


def listed(output):
    """When each alarm was raised, when it would be, and its name."""
    time = r"(\d{4}-\d\d-\d\d \S+|-)"
    return re.findall(rf"^  {time} +{time} +(\S+/\S+)", output, re.M)


def totals(output, alarm):
    return re.split(r"  +", re.search(rf"^  {alarm} +(.*)", output, re.M)[1])


def suggested(output):
    lines = output[output.index("[cameras.") :].partition("\n\n")[0]
    return tomllib.loads(lines)["cameras"]["strand1"]["alarms"]


def test_unchanged_settings_raise_just_what_was_raised(tmp_path, sim_sinter_bundle):
    diary, rng = Diary(tmp_path, f'model = "{sim_sinter_bundle}"\n'), random.Random(3)
    for _ in range(120):
        diary.pallets(rng.choice("...uo?x") * rng.randint(1, 16))
        match rng.randrange(9):
            case 0:
                diary.down(rng.choice((20, 3000)), clean=rng.random() < 0.5)
            case 1:
                diary.fault(rng.choice((30, 900)))
            case 2:
                diary.wait(900)
            case 3:
                diary.strand(running=False)
                diary.wait(1200)
                diary.strand(running=True)
    rows = listed(diary.run(*TRY))
    assert [was for was, _, _ in rows] == [would for _, would, _ in rows]
    conditions = {"abnormal", "unfamiliar", "no_verdict", "camera_fault"}
    assert {alarm.partition("/")[2] for _, _, alarm in rows} == conditions


def test_other_settings_are_shown_beside_what_was_raised(tmp_path):
    diary = Diary(tmp_path)
    for thickness in (0.28, 0.45, 0.28, 0.35, 0.28):
        diary.pallets("-" * 20, thickness)
    before = diary.run(*TRY), list(diary.journal.database.iterdump())
    assert listed(before[0]) == [("2026-03-01 00:16:00",) * 2 + ("strand1/red_layer",)]

    output = diary.run(*TRY, config="alarms.thickness_limits = [0.2, 0.3]")
    assert listed(output)[1] == ("-", "2026-03-01 00:42:40", "strand1/red_layer")
    assert totals(output, "strand1/red_layer")[:2] == ["1 (active 20%)", "2 (active 40%)"]
    output = diary.run(*TRY, config="alarms.raise_votes = 7")
    assert listed(output) == [("2026-03-01 00:16:00", "2026-03-01 00:17:20", "strand1/red_layer")]
    output = diary.run(*TRY, config="alarms.thickness_limits = [0.2, 0.5]")
    assert listed(output) == [("2026-03-01 00:16:00", "-", "strand1/red_layer")]
    output = diary.run(*TRY, config='[alarms]\nout_of_service = ["red_layer"]')
    assert totals(output, "strand1/red_layer")[1] == "0"
    assert list(diary.journal.database.iterdump()) == before[1]


def test_a_span_takes_over_the_votes_from_before_it(tmp_path):
    diary = Diary(tmp_path)
    diary.pallets("-" * 20, 0.5)
    rows = listed(diary.run(*TRY, "--since", "2026-03-01 00:02"))
    assert rows == [("2026-03-01 00:02:40",) * 2 + ("strand1/red_layer",)]
    output = diary.run(*TRY, "--since", "2026-04-01")
    assert "the journal has no data to replay" in output
    assert "none would be" not in output
    with pytest.raises(InputError, match="must be before"):
        diary.run(*TRY, "--since", "2026-04-01", "--until", "2026-03-01")


def test_a_followed_folders_old_files_are_nothing_to_replay(tmp_path):
    diary, earlier = Diary(tmp_path), DAY - timedelta(days=1)
    diary.pallets("-", time=earlier, frame="old.png")
    diary.journal.commit()
    with read_span(diary.config.state_dir, earlier.timestamp(), earlier.timestamp() + 60) as span:
        trial = Trial(span, diary.config.alarms)
        trial.try_camera("strand1", diary.config.cameras["strand1"].monitored(None), True)
    assert "no data to replay" in next(trial_lines(trial, UTC, False))


def test_suggested_limits_hold_the_usual_burn_and_not_the_bad_ones(tmp_path):
    diary, rng = Diary(tmp_path), random.Random(1)
    diary.pallets("-" * 29)
    assert "No limits are suggested" in diary.run(*TRY)
    for number in range(400):
        diary.pallets("-", rng.gauss(0.55 if 200 <= number < 240 else 0.42, 0.015))
    diary.pallets("-" * 500, 0.1, origin="simulated")
    output = diary.run(*TRY)
    low, high = suggested(output)["thickness_limits"]
    assert 0.34 <= low <= 0.39 and 0.45 <= high <= 0.5
    assert "from 429 pallets without a model" in output
    assert "SIMULATED: 500 pallets" in output

    pasted = diary.run(*TRY, config=output[output.index("[cameras.") :].partition("\n\n")[0])
    assert totals(pasted, "strand1/red_layer")[1] == totals(output, "strand1/red_layer")[2]


def test_limits_from_an_unsteady_burn_come_with_a_warning(tmp_path):
    diary = Diary(tmp_path)
    diary.pallets("-" * 30, 0.3)
    assert "WARNING" not in diary.run(*TRY)
    diary.pallets("-" * 30, 0.5)
    assert "would miss most bad burns" in diary.run(*TRY)


def test_with_a_model_only_normal_pallets_set_the_limits(tmp_path):
    diary = Diary(tmp_path)
    diary.pallets("." * 40, 0.3)
    diary.pallets("u" * 60, 0.5)
    assert suggested(diary.run(*TRY))["thickness_limits"][1] <= 0.32


def test_heats_are_replayed_and_an_outage_is_no_silent_feed(tmp_path, sim_bof_bundle):
    diary = Diary(tmp_path, bof_section(sim_bof_bundle))
    thresholds = HeatClassifier.load(sim_bof_bundle).alarm_thresholds
    diary.heat(1, cold=0.99, hot=0, thresholds=thresholds)
    diary.wait(5400, step=60)
    diary.heat(2, cold=0, hot=0, thresholds=thresholds)
    diary.down(20_000, clean=True)
    diary.heat(3, cold=0, hot=0, thresholds=thresholds)
    output = diary.run(*TRY)
    assert ("2026-03-01 00:00:00",) * 2 + ("bof-A/too_cold",) in listed(output)
    assert "silent_feed" not in output
    output = diary.run(
        *TRY, config=f"{bof_section(sim_bof_bundle)}[alarms]\nsilent_feed_seconds = 3600"
    )
    assert [row for row in listed(output) if "silent_feed" in row[2]] == [
        ("-", "2026-03-01 01:00:00", "bof/silent_feed")
    ]
    assert "01:00:00   bof/silent_feed" in diary.run(*TRY, "--since", "2026-03-01 00:45")


def test_both_commands_work_beside_the_real_daemon(broker, start_daemon, sim_sinter_bundle):
    listener = broker.subscriber()
    daemon = start_daemon(camera_section(sim_sinter_bundle, states="under"))
    listener.wait_for(EVENTS, event="raised", alarm="strand1/abnormal")
    output = sinterwatch(*TRY, "--config", daemon.config).stdout
    assert "-" not in next(row for row in listed(output) if row[2] == "strand1/abnormal")
    assert "SIMULATED" in output

    out = daemon.config.parent / "shift.html"
    sinterwatch("report", "--config", daemon.config, "--since", "2020-01-01", "--out", out)
    assert all(text in out.read_text() for text in ("SIMULATED", "strand1/abnormal", "image/jpeg"))
    assert daemon.stop() == 0
