"""Our heartbeat, who else holds the prefix, and what a running daemon last said."""

import threading
import time
from datetime import timedelta
from typing import Literal

from pydantic import ValidationError

from sinterwatch import __version__
from sinterwatch.errors import InputError
from sinterwatch.messages.envelope import Origin, utc_now
from sinterwatch.messages.service import Status
from sinterwatch.messages.sinter import Verdict
from sinterwatch.mqtt.connection import Delivery, watching
from sinterwatch.mqtt.settings import MqttSettings
from sinterwatch.mqtt.topics import STATES, STATUS, fill

HEARTBEAT_SECONDS = 5
VALID_SECONDS = 4 * HEARTBEAT_SECONDS


class PrefixHeldError(InputError):
    def __init__(self, prefix: str, holder: Status) -> None:
        super().__init__(
            f"the MQTT prefix {prefix!r} is held by the running instance {holder.instance}: "
            "stop that one, or set another mqtt.prefix"
        )


class Presence:
    def __init__(self, settings: MqttSettings, instance: str, origin: Origin) -> None:
        self.claimed = threading.Event()
        self.instance = instance
        self.settings = settings
        self._origin: Origin = origin
        self._started = utc_now()

    def status(self, state: Literal["online", "offline"]) -> str:
        valid_until = utc_now() + timedelta(seconds=VALID_SECONDS)
        return Status(
            instance=self.instance,
            origin=self._origin,
            state=state,
            version=__version__,
            started=self._started,
            valid_until=valid_until if state == "online" else None,
        ).model_dump_json()

    def claim(self) -> None:
        """Refuse a prefix that another live instance holds. This publishes nothing.

        A retained `online` may be left from a power cut, and the two clocks may disagree, so only
        a heartbeat heard now shows that its sender lives.
        """
        with watching(self.settings, STATUS) as (connection, seen):
            deadline = time.monotonic() + 2 * HEARTBEAT_SECONDS
            while seen and (other := self._other(seen[-1])) and time.monotonic() < deadline:
                if not seen[-1].retained:
                    raise PrefixHeldError(self.settings.prefix, other)
                connection.poll(0.2)
        self.claimed.set()

    def check_conflict(self, delivery: Delivery) -> None:
        """Two can claim one prefix while a broker restarts. The one that started later leaves."""
        other = None if delivery.retained else self._other(delivery)
        if other and (other.started, other.instance) < (self._started, self.instance):
            raise PrefixHeldError(self.settings.prefix, other)

    def _other(self, delivery: Delivery) -> Status | None:
        try:
            status = Status.model_validate_json(delivery.payload)
        except ValidationError:
            return None
        return status if status.state == "online" and status.instance != self.instance else None


def fetch_verdict(settings: MqttSettings, camera: str) -> Verdict | None:
    with watching(settings, fill(STATES, camera)) as (_, received):
        return Verdict.model_validate_json(received[-1].payload) if received else None
