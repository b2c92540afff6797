"""Every topic, below the prefix: the input that each brings, and where each message goes."""

import hashlib
from collections.abc import Collection, Iterable
from contextlib import suppress

from paho.mqtt.client import topic_matches_sub as matches
from pydantic import ValidationError

from sinterwatch.messages.alarms import Alarm, AlarmMessage, CommandReply, Event
from sinterwatch.messages.bof import HeatResult, LatestResult, Rejection
from sinterwatch.messages.envelope import Message
from sinterwatch.messages.inputs import (
    CommandInput,
    Input,
    RecordsInput,
    RetainedAlarms,
    StrandInput,
)
from sinterwatch.messages.names import escape_name
from sinterwatch.messages.sinter import Verdict
from sinterwatch.mqtt.connection import Delivery
from sinterwatch.overview import Overview

STATUS, COMMANDS, HEATS, OUTCOMES = "status", "commands", "bof/heats", "bof/outcomes"
STRANDS, STATES, PICTURES = "sinter/+/strand", "sinter/+/state", "sinter/+/picture"
RESULTS, LATEST, EVENTS, ALARMS = "bof/results", "bof/latest/+", "events", "alarms/+/+"
# Probes are empty messages here, which read as "no such alarm" and need no new access rule.
CHECK, DOT_CHECK = "alarms/daemon/check", "alarms/daemon/check.dot"

RETAINED = {Verdict: STATES, LatestResult: LATEST, AlarmMessage: ALARMS}
NOT_RETAINED = {
    HeatResult: RESULTS,
    Rejection: "bof/rejected",
    Event: EVENTS,
    CommandReply: "commands/replies",
}


def fill(pattern: str, name: str) -> str:
    return pattern.replace("+", escape_name(name))


def main_subscriptions(cameras: Collection[str]) -> list[str]:
    """Strands by name, since RabbitMQ sends nothing retained to a wildcard."""
    strands = [fill(STRANDS, camera) for camera in sorted(cameras)]
    return [STATUS, DOT_CHECK, *RETAINED.values(), COMMANDS, *strands]


def is_verdict(topic: str) -> bool:
    return topic.startswith("sinter/") and topic.endswith("/state")


def topic_of(message: Message) -> str:
    match message:
        case Verdict(camera=str(camera)):
            return fill(STATES, camera)
        case LatestResult():
            return fill(LATEST, message.converter_name)
        case AlarmMessage():
            return f"alarms/{message.alarm}"
    return NOT_RETAINED[type(message)]


def retained_for(overview: Overview) -> set[str]:
    return {
        *(fill(STATES, camera) for camera in overview.cameras),
        *(fill(LATEST, converter) for converter in (overview.bof.latest if overview.bof else ())),
        *(f"alarms/{alarm.alarm}" for alarm in overview.alarms),
    }


def alarms_in(payloads: Iterable[str | bytes]) -> RetainedAlarms:
    occurrences = {}
    for payload in payloads:
        with suppress(ValidationError):
            alarm = Alarm.model_validate_json(payload)
            occurrences[alarm.alarm] = alarm.occurrence
    return RetainedAlarms(occurrences)


def input_from(delivery: Delivery, cameras: Collection[str]) -> Input | None:
    topic, payload, ack = delivery.topic, delivery.payload, delivery.ack
    if topic in (HEATS, OUTCOMES):
        key = hashlib.sha256(topic.encode() + payload).hexdigest()
        marks = (key, delivery.repeated, delivery.backlog, delivery.qos > 0)
        return RecordsInput("heats" if topic == HEATS else "outcomes", payload, *marks, ack=ack)
    if topic == COMMANDS:
        return CommandInput(payload, delivery.retained, ack=ack)
    if matches(STRANDS, topic) and (camera := topic.split("/")[1]) in cameras:
        return StrandInput(camera, payload, delivery.retained, ack=ack)
    return None
