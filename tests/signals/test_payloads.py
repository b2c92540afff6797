import json
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from sinterwatch.signals.payloads import Payload
from sinterwatch.signals.settings import Signal, SignalSettings

RUN = "values[?id=='Strand.Run'].v | [0]"


def read(name, content, retained=False, **keys):
    signal = Signal("strand1", name, SignalSettings(topic="gateway", **keys))
    content = content if isinstance(content, bytes) else json.dumps(content).encode()
    return Payload(content, retained=retained).readings(signal)


def kepware(*tags):
    values = [{"id": id, "v": v, "q": q, "t": 1700000000000} for id, v, q in tags]
    return {"timestamp": 1700000000000, "values": values}


@pytest.mark.parametrize(
    ("name", "content", "keys", "value"),
    [
        *(("running", text, {}, False) for text in (b"0", b"false", b"OFF", b'"0"', b"0,0\r\n")),
        *(("running", text, {}, True) for text in (b"1", b"True", b"\xef\xbb\xbfrunning", b"1.0")),
        ("running", b"true", {"scale": -1, "offset": 1}, False),
        ("running", b"-32760", {"bit": 3}, True),
        ("running", {"Running": False}, {"path": "Running"}, False),
        ("running", kepware(("Other", 1, False), ("Strand.Run", 0, True)), {"path": RUN}, False),
        ("running", kepware(("Strand.Run", True, 192)), {"path": RUN.split(" ")[0]}, True),
        ("speed", b"2,150", {}, 2.15),
        ("speed", b"2.150", {}, 2.15),
        ("speed", b"2,1 m/min", {"unit": "m/min"}, 2.1),
        ("speed", b"3", {"scale": 0.1}, 0.3),
        ("speed", {"v": 2, "q": 0}, {"path": "v", "quality_path": "q == `0`"}, 2),
        ("bed_height", b"0,7 m", {}, 700),
        ("flow", b"1,650 m3/h", {"unit": "m3/h", "decimal_mark": "."}, 1650),
        ("wind_box", "350 °C".encode(), {}, 350),
        ("pallet", b"12A", {}, "12A"),
        ("pallet", b"123456789012", {}, 123456789012),
        ("mix", {"v": 3, "quality": "grade B"}, {"path": "v"}, 3),
    ],
)
def test_values_are_taken_as_plants_send_them(name, content, keys, value):
    (reading,) = read(name, content, **keys)
    assert (reading.value, reading.problem) == (value, None)
    assert isinstance(reading.value, bool) == isinstance(value, bool)


@pytest.mark.parametrize(
    ("name", "content", "keys", "cause"),
    [
        ("running", kepware(("Strand.Run", False, False)), {"path": RUN}, "bad quality"),
        ("speed", {"value": 0, "quality": "Bad_NotConnected"}, {"path": "value"}, "bad quality"),
        ("speed", {"v": 0, "ok": 0}, {"path": "v", "quality_path": "ok"}, "bad quality"),
        ("speed", {"v": 0, "q": 0.0}, {"path": "v"}, "bad quality"),
        ("speed", {"speed": None}, {"path": "speed"}, "empty"),
        ("speed", b"", {}, "empty"),
        ("speed", b"NaN", {}, "not a finite number"),
        ("speed", b"fast", {}, "not a number"),
        ("speed", b"2 m/s", {"unit": "m/min"}, "config says m/min"),
        ("speed", {"speed": 2}, {}, "give the signal a `path`"),
        ("speed", b'{"speed": ', {"path": "speed"}, "not valid JSON"),
        ("speed", b"\xff\xfe2", {}, "not UTF-8"),
        pytest.param("speed", b"1" * 1_000_001, {}, "1,000,000 bytes", id="large"),
        ("running", b"2", {}, "neither running"),
        ("bed_height", b"0.7", {}, "check scale and unit"),
    ],
)
def test_what_is_no_value_is_unknown_and_says_why(name, content, keys, cause):
    (reading,) = read(name, content, **keys)
    assert reading.value is None
    assert cause in reading.problem


def test_a_message_about_other_tags_says_nothing():
    assert read("running", kepware(("Other", 1, False)), path=RUN) == []


def test_a_retained_message_is_as_old_as_its_stamp():
    message = kepware(("Strand.Run", 0, True))
    assert read("running", message, path=RUN)[0].time is None
    assert read("running", message, True, path=RUN)[0].time.timestamp() == 1700000000


def test_one_message_may_hold_many_samples():
    rows = [{"at": f"2026-03-04 0{hour}:00", "FeO": f"8,{hour}"} for hour in (2, 4)]
    keys = {"path": "[].FeO", "time_path": "[].at", "time_zone": "Europe/Berlin", "lag_seconds": 0}
    assert [(each.time, each.value) for each in read("feo", rows, **keys)] == [
        (datetime(2026, 3, 4, 1, tzinfo=UTC), 8.2),
        (datetime(2026, 3, 4, 3, tzinfo=UTC), 8.4),
    ]


def test_a_result_that_is_not_analysed_yet_is_no_fault():
    rows = [{"at": "2026-03-04T02:00Z", "FeO": None}, {"at": "2026-03-04T04:00Z", "FeO": 8.4}]
    assert read("feo", rows[0], path="FeO", time_path="at", lag_seconds=0) == []
    (result,) = read("feo", rows, path="[].FeO", time_path="[].at", lag_seconds=0)
    assert (result.time.hour, result.value) == (4, 8.4)


KEYS = st.sampled_from(["values", "id", "v", "q", "running", "speed", "timestamp"])
DOCUMENTS = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | KEYS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(DOCUMENTS, st.sampled_from([None, "v", RUN, "abs(v)", "values[?v > `1`].v"]))
def test_any_message_gives_a_value_or_a_cause(document, path):
    readings = Payload(json.dumps(document).encode()).strand_readings("strand1")
    for name in ("running", "speed", "other"):
        readings += read(name, document, True, path=path)
    assert all((each.value is None) == bool(each.problem) for each in readings)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({}, "exactly one"),
        ({"topic": "a", "register": 0}, "exactly one"),
        ({"topic": "a/#/b"}, "whole MQTT topic"),
        ({"topic": "a", "path": "values[?"}, "not a JMESPath"),
        ({"register": 1, "path": "v"}, "path cannot be used with register"),
        ({"opcua": "opc.tcp://127.0.0.1:4840"}, "needs a node"),
        ({"table": "lab.csv"}, "needs lag_seconds"),
        ({"topic": "a", "lag_seconds": 60}, "needs sample times"),
    ],
)
def test_a_signal_that_cannot_work_is_refused(keys, cause):
    with pytest.raises(ValidationError, match=cause):
        SignalSettings(**keys)
