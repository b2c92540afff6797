"""The example messages in docs/mqtt.md, and the tables of their fields."""

import json
import re
from pathlib import Path

import pytest

from sinterwatch.messages.alarms import AlarmMessage, Command
from sinterwatch.messages.bof import HeatResult
from sinterwatch.messages.sinter import Verdict

PAGE = (Path(__file__).parents[2] / "docs" / "mqtt.md").read_text("utf-8")
OUTGOING = {
    "Reading a verdict": Verdict,
    "Reading a result": HeatResult,
    "Reading an alarm": AlarmMessage,
}


def section(heading):
    return PAGE.split(f"\n## {heading}\n")[1].split("\n## ")[0]


def example(heading):
    return re.search(r"```json\n(.*?)```", section(heading), re.S)[1]


def described_fields(heading):
    table = section(heading).split("| field | meaning |")[1].split("\n\n")[0]
    return re.findall(r"`(\w+)`", " ".join(re.findall(r"^\| (.*?) \|", table, re.M)))


@pytest.mark.parametrize(("heading", "kind"), [*OUTGOING.items(), ("Commands", Command)])
def test_an_example_is_valid_and_has_exactly_the_fields_of_its_type(heading, kind):
    message = kind.model_validate_json(example(heading), strict=True)
    assert message.model_dump(mode="json") == json.loads(example(heading))


@pytest.mark.parametrize("heading", OUTGOING)
def test_the_tables_describe_each_field_once(heading):
    described = described_fields("Topics") + described_fields(heading)
    assert sorted(described) == sorted(json.loads(example(heading)))
