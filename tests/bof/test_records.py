import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from sinterwatch.bof.labels import true_labels
from sinterwatch.bof.records import (
    MAX_BATCH,
    MAX_MESSAGE_BYTES,
    BadRecord,
    HeatRecord,
    Outcome,
    parse_heats,
    parse_outcomes,
)
from sinterwatch.bof.settings import RecordSettings

PLAIN = RecordSettings()


def payload(message):
    return json.dumps(message).encode()


def test_a_batch_gives_one_entry_for_each_element():
    batch = [{"HEAT_ID": 12, "Converter": 2.0}, 7, {"heatId": "007"}, {"heat_id": 3, "time": "?!"}]
    first, second, third, fourth = parse_heats(payload(batch), PLAIN)
    assert (first.heat_id, first.converter, third.heat_id) == ("12", "2", "007")
    assert isinstance(second, BadRecord)
    assert (fourth.heat_id, fourth.reason[:5]) == ("3", "time:")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_message_in_any_unicode_form(encoding):
    assert parse_heats('{"heat_id": "炉1"}'.encode(encoding), PLAIN)[0].heat_id == "炉1"


BAD_MESSAGES = {
    "not JSON": b'{"heat_id": 1,}',
    "not JSON in UTF-8": '{"heat_id": "Плавка"}'.encode("cp1251"),
    "heat_id is missing": b'{"heat_id": " "}',
    "ambiguous: 'HM_SI' appears twice": b'{"heat_id": 1, "hm_si": 1, "HM_SI": 2}',
    "ambiguous: 'heat_id' appears twice": b'{"heat_id": 1, "heat_id": 2}',
    "heat_id: True": b'{"heat_id": true}',
    "heat_id: nan": b'{"heat_id": NaN}',
    "heat_id: '\\ud800'": b'{"heat_id": "\\ud800"}',
    "at most 128": payload({"heat_id": 1, "converter": "x" * 129}),
    "message is nested": b"[" * 100_000,
    "record is nested": b'{"heat_id": 1, "extra": ' + b"[" * 9 + b"]" * 9 + b"}",
    "over the limit": b" " * MAX_MESSAGE_BYTES + b"{}",
    "not 2001": payload([0] * (MAX_BATCH + 1)),
    "not 0": b"[]",
}


@pytest.mark.parametrize("cause", BAD_MESSAGES)
def test_a_bad_message_gives_its_cause(cause):
    (bad,) = parse_heats(BAD_MESSAGES[cause], PLAIN)
    assert cause in bad.reason


def test_config_maps_names_units_and_the_zone():
    settings = RecordSettings(
        names={"Schmelze": "heat_id", "T_ENDE": "end_temp", "Zeit": "time"},
        units={"END_TEMP": {"offset": -273.15}},
        time_zone="Europe/Berlin",
    )
    message = payload({"schmelze": 5, "t_ende": "1923,15", "ZEIT": "1.7.2026 12:00"})
    assert parse_outcomes(message, settings) == [
        Outcome("5", None, datetime(2026, 7, 1, 10, tzinfo=UTC), 1650)
    ]


def test_a_date_that_reads_both_ways_needs_its_form_in_config():
    message = payload({"heat_id": 1, "time": "03/04/2026 10:15"})
    assert "bof.time_format" in parse_heats(message, PLAIN)[0].reason
    settings = RecordSettings(time_format="%d/%m/%Y %H:%M", time_zone="UTC")
    assert parse_heats(message, settings)[0].time == datetime(2026, 4, 3, 10, 15, tzinfo=UTC)


@pytest.mark.parametrize(
    "form", ["dd/mm/yyyy", "%d/%m/%Y", "%d/%m/%Y %I:%M", "%H:%M", "%Y%m%d %H:%m"]
)
def test_a_form_that_loses_the_time_is_a_config_error(form):
    with pytest.raises(ValidationError, match="time_format"):
        RecordSettings(time_format=form)


def test_names_that_differ_only_in_case_are_a_config_error():
    with pytest.raises(ValidationError, match="letter case"):
        RecordSettings(names={"a": "x", "A": "y"})


@pytest.mark.parametrize(
    ("reading", "cause"),
    [
        (0, "implausible"),
        (3002, "implausible"),
        (None, "missing"),
        (-9999, "missing"),
        ("1,650", "could be"),
        (float("inf"), "finite"),
    ],
)
def test_an_implausible_reading_is_rejected(reading, cause):
    message = payload({"heat_id": 1, "end_temp": reading})
    (bad,) = parse_outcomes(message, RecordSettings(missing_codes=["-9999"]))
    assert cause in bad.reason and bad.heat_id == "1"


def test_config_can_settle_the_decimal_mark():
    message = payload({"heat_id": 1, "end_temp": "1,650"})
    assert parse_outcomes(message, RecordSettings(decimal_mark="."))[0].end_temp == 1650


def test_an_error_on_the_limit_is_within_it():
    assert list(true_labels(1665.1 - 1650.1, (10, 15)).values()) == [False, True, False, False]
    assert list(true_labels(-15.1, (10, 15)).values()) == [False, False, True, False]


NAMES = st.sampled_from(["heat_id", "Heat Id", "converter", "time", "end_temp", "x"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner),
    max_leaves=8,
)


@given(st.binary() | VALUES.map(payload) | st.dictionaries(NAMES, VALUES).map(payload))
def test_no_message_raises_or_goes_unanswered(message):
    settings = RecordSettings(units={"x": {"scale": 1e300}}, missing_codes=[-1, "bad"])
    entries = parse_heats(message, settings) + parse_outcomes(message, settings)
    assert len(entries) >= 2
    for entry in entries:
        assert isinstance(entry, HeatRecord | Outcome | BadRecord)
        assert len(f"{entry.heat_id}{getattr(entry, 'reason', '')}".encode()) < 1000


def test_nested_fields_are_kept_under_their_paths_and_names_may_be_jmespaths():
    names = {
        "Heat.No": "heat_id",
        "charge.hot_metal.temp": "hm_temp",
        "lab[?el=='Si'].pct | [0]": "hm_si",
        "lab[?el=='Mn'].pct | [0]": "hm_mn",
        "Lime (kg)": "lime",
    }
    message = {
        "heat": {"no": 7},
        "charge": {"hot_metal": {"temp": 1350, "v": 0.1}},
        "lab": [{"el": "Si", "pct": {"value": 0.4, "quality": "Good"}}],
        "Lime (kg)": 9000,
    }
    (record,) = parse_heats(payload(message), RecordSettings(names=names))
    assert record.heat_id == "7"
    assert record.inputs.pop("lab") == message["lab"]
    assert record.inputs == {"hm_temp": 1350, "charge.hot_metal.v": 0.1, "hm_si": 0.4, "lime": 9000}


@pytest.mark.parametrize(
    ("quality", "good", "value"),
    [
        *((each, [], 5) for each in ("GOOD", "ok", True, 1, 192, "192", 192.0, None)),
        *((each, [], None) for each in ("bad", "Uncertain", False, 0, 64, [1])),
        (0, [0], 5),
        (192, [0], None),
    ],
)
def test_a_value_counts_only_at_a_good_quality(quality, good, value):
    message = {"heat_id": 1, "a": {"Value": 5, "Quality": quality}, "b": {"v": 5, "q": quality}}
    (record,) = parse_heats(payload(message), RecordSettings(good_qualities=good))
    assert record.inputs == {"a": value, "b": value}


@pytest.mark.parametrize("settings", [{"score_when": "event = 1"}, {"names": {"a[?b": "c"}}])
def test_a_broken_jmespath_is_a_config_error(settings):
    with pytest.raises(ValidationError, match="is not a JMESPath"):
        RecordSettings(**settings)
