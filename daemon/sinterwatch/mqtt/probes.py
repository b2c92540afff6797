"""Questions put to the broker, each on a brief connection of its own."""

import time
from collections.abc import Collection, Iterable
from contextlib import suppress

from pydantic import ValidationError

from sinterwatch.messages.sinter import Verdict
from sinterwatch.mqtt.connection import ANSWER_SECONDS, BrokerError, RefusedError, brief, watching
from sinterwatch.mqtt.settings import MqttSettings
from sinterwatch.mqtt.topics import CHECK, HEATS, OUTCOMES, STATES, fill, main_subscriptions

TOPICS_AT_ONCE = 8  # a broker may limit them


def check_access(settings: MqttSettings, cameras: Collection[str], *, heats: bool) -> None:
    round_trip(settings)
    topics = [*main_subscriptions(cameras), *([HEATS, OUTCOMES] if heats else [])]
    if denied := denied_subscriptions(settings, topics):
        raise RefusedError(may_not_read(settings, denied))


def retained_alarms(settings: MqttSettings, alarms: Iterable[str]) -> list[bytes]:
    """Ask for each by name, since RabbitMQ sends nothing retained to a wildcard."""
    spellings = {name for alarm in alarms for name in (alarm, alarm.replace(".", "%2E"))}
    topics, payloads = [f"alarms/{name}" for name in sorted(spellings)], []
    with suppress(BrokerError), brief(settings, lambda each: payloads.append(each.payload)) as link:
        for start in range(0, len(topics), TOPICS_AT_ONCE):
            link.subscribe(some := topics[start : start + TOPICS_AT_ONCE], qos=0)
            link.unsubscribe(some)
    return payloads


def round_trip(
    settings: MqttSettings, topic: str = CHECK, payload: str = "", *, retain: bool = False
) -> None:
    """Publish a message and require it back, since a broker may drop it without a word."""
    with watching(settings, topic) as (connection, seen):
        seen.clear()
        connection.publish(topic, payload, retain=retain, qos=int(retain))
        deadline = time.monotonic() + ANSWER_SECONDS
        while not any(each.payload == payload.encode() for each in seen):
            try:
                connection.poll(0.2)
            except BrokerError:
                raise RefusedError(closes_on(settings, [topic])) from None
            if time.monotonic() > deadline:
                raise RefusedError(does_not_return(settings, topic))


def denied_subscriptions(settings: MqttSettings, topics: Iterable[str]) -> list[str]:
    """Each is tried twice, because a broker that is stopping also closes the connection."""
    return [t for t in topics if not any(_may_subscribe(settings, t) for _ in range(2))]


def fetch_verdict(settings: MqttSettings, camera: str) -> Verdict | None:
    with watching(settings, fill(STATES, camera)) as (_, received):
        try:
            return Verdict.model_validate_json(received[-1].payload) if received else None
        except ValidationError:
            return None


def does_not_return(settings: MqttSettings, topic: str) -> str:
    return (
        f"a message sent to {settings.prefix}/{topic} does not come back: the broker's access "
        "rules must let this login write and read it"
    )


def closes_on(settings: MqttSettings, topics: Iterable[str]) -> str:
    return f"the broker closes the connection at each message on {_named(settings, topics)}"


def may_not_read(settings: MqttSettings, topics: Iterable[str]) -> str:
    return f"the broker refuses the subscription to {_named(settings, topics)}"


def _named(settings: MqttSettings, topics: Iterable[str]) -> str:
    return ", ".join(f"{settings.prefix}/{topic}" for topic in topics)


def _may_subscribe(settings: MqttSettings, topic: str) -> bool:
    with brief(settings, lambda _: None) as connection:
        try:
            connection.subscribe([topic], qos=0)
        except RefusedError:
            return False
    return True
