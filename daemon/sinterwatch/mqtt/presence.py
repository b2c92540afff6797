"""Our status, and whose the prefix is.

A daemon with live inputs claims its prefix, in the retained status and in its state folder, and
either one restores the other. The claim stands while the daemon is stopped.
"""

import hashlib
import threading
import time
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from sinterwatch import __version__
from sinterwatch.errors import InputError
from sinterwatch.messages.envelope import Origin, utc_now
from sinterwatch.messages.service import SHARED_SESSION, Claim, Status
from sinterwatch.mqtt.claims import RecordFile, rank, same_place
from sinterwatch.mqtt.connection import Connection, Delivery, watching
from sinterwatch.mqtt.probes import round_trip
from sinterwatch.mqtt.settings import MqttSettings
from sinterwatch.mqtt.topics import STATUS

HEARTBEAT_SECONDS = 5
VALID_SECONDS = 4 * HEARTBEAT_SECONDS
RENEW_AFTER = timedelta(hours=1)


class PrefixHeldError(InputError):
    def __init__(self, prefix: str, holder: Status, *, running: bool) -> None:
        super().__init__(
            f"the MQTT prefix {prefix!r} is held by the running instance {holder.instance}: stop "
            "that daemon, or set another mqtt.prefix"
            if running
            else (
                f"the MQTT prefix {prefix!r} is held by the instance {holder.instance}, which has "
                "another machine or state folder. For a trial, set another mqtt.prefix. To "
                "replace that daemon permanently, stop it and run `sinterwatch take-over` with "
                "this config"
            )
        )


class Presence:
    def __init__(
        self,
        settings: MqttSettings,
        instance: str,
        origin: Origin,
        state_dir: Path,
        is_live: Callable[[], bool] = lambda: False,
    ) -> None:
        self.claimed = threading.Event()
        self.instance = instance
        self.settings = settings
        self.file = RecordFile(state_dir, settings, instance)
        self._origin: Origin = origin
        self._is_live = is_live
        self._started = utc_now()
        self._rival_heard: float | None = None

    @property
    def own_session(self) -> str:
        return self.session_for(SHARED_SESSION)

    @property
    def session(self) -> str:
        return self.file.record.session or self.own_session

    @property
    def must_reconnect(self) -> bool:
        """The last will lacks a claim, or a rival that has now left may have changed our topics."""
        heard = self._rival_heard
        rival_left = heard is not None and time.monotonic() - heard > 2 * HEARTBEAT_SECONDS
        return rival_left or (self._is_live() and not self.file.record.claim)

    def session_for(self, role: str) -> str:
        """Its client id names the prefix and not the machine, so a moved daemon finds its queue."""
        digest = hashlib.sha256(self.settings.prefix.encode()).hexdigest()[:8]
        return f"{role}-{digest}" if self.settings.client_id else role

    def status(self, state: Literal["online", "offline"]) -> str:
        valid_until = utc_now() + timedelta(seconds=VALID_SECONDS)
        return Status(
            instance=self.instance,
            origin=self._origin,
            state=state,
            version=__version__,
            started=self._started,
            valid_until=valid_until if state == "online" else None,
            claim=self.file.record.claim,
            session=self.session,
        ).model_dump_json()

    def verify(self) -> Status | None:
        """Refuse a prefix that is another's, or else give its last status. This changes nothing."""
        with watching(self.settings, STATUS) as (connection, seen):
            last = _parse(seen[-1]) if seen else None
            if last and last.instance != self.instance and not self._outranks(last):
                if _claim_in(last) and not self._is_ours(last):
                    raise PrefixHeldError(self.settings.prefix, last, running=False)
                self._refuse_if_running(connection, seen)
        return last

    def claim(self) -> None:
        last = self.verify()
        claim = self.file.record.current_claim
        if last and self._is_ours(last):
            claim = max(claim, _claim_in(last), key=rank)
        if claim is None and self._is_live():
            claim = Claim(since=utc_now())
        rival = last and last.instance != self.instance and last.state == "online"
        self._rival_heard = time.monotonic() if last and rival and self._outranks(last) else None
        self._hold(claim, last)
        self.claimed.set()

    def renew(self) -> None:
        record = self.file.record
        if record.claim and record.held_at and abs(utc_now() - record.held_at) > RENEW_AFTER:
            self.file.update(held_at=utc_now())

    def take_over(self) -> Status | None:
        """Make the prefix ours, unless its holder is running. Gives the holder's last status."""
        with watching(self.settings, STATUS) as (connection, seen):
            self._refuse_if_running(connection, seen)
            last = _parse(seen[-1]) if seen else None
        since = utc_now()
        if last and last.claim:  # its clock may have been ahead of ours
            since = max(since, last.claim.since + timedelta(microseconds=1))
        round_trip(self.settings)
        self._hold(Claim(since=since, taken_over=True), last)
        round_trip(self.settings, STATUS, self.status("offline"), retain=True)
        return last

    def check_conflict(self, delivery: Delivery) -> None:
        """Two can claim one prefix once the broker has lost what it retained. The junior leaves."""
        if not delivery.retained and (other := self._other_online(delivery)):
            ours, theirs = rank(self.file.record.claim), rank(other.claim)
            earlier = (other.started, other.instance) < (self._started, self.instance)
            if theirs > ours or (theirs == ours and earlier):
                raise PrefixHeldError(self.settings.prefix, other, running=True)
            self._rival_heard = time.monotonic()

    def _hold(self, claim: Claim | None, last: Status | None) -> None:
        # Heats may be waiting in the session that the last holder used.
        known = self.file.record.session
        session = last.session if last and known != self.own_session else known
        self.file.update(claim=claim, held_at=utc_now(), session=session)

    def _outranks(self, other: Status) -> bool:
        return rank(self.file.record.current_claim) > rank(other.claim)

    def _is_ours(self, status: Status) -> bool:
        """A host that is renamed, as a container is at each upgrade, stays the holder."""
        renamed = same_place(status.instance, self.instance)
        return status.instance == self.instance or (
            renamed and status.claim in (None, self.file.record.claim)
        )

    def _refuse_if_running(self, connection: Connection, seen: list[Delivery]) -> None:
        """A power cut leaves `online` retained, so only a heartbeat heard now counts."""
        deadline = time.monotonic() + 2 * HEARTBEAT_SECONDS
        while seen and (other := self._other_online(seen[-1])) and time.monotonic() < deadline:
            if not seen[-1].retained:
                raise PrefixHeldError(self.settings.prefix, other, running=True)
            connection.poll(0.2)

    def _other_online(self, delivery: Delivery) -> Status | None:
        status = _parse(delivery)
        is_other = status and status.state == "online" and status.instance != self.instance
        return status if is_other else None


def _parse(delivery: Delivery) -> Status | None:
    """None for what no daemon can have sent."""
    try:
        status = Status.model_validate_json(delivery.payload)
    except ValidationError:
        return None
    times = (status.started, status.claim.since if status.claim else status.started)
    return status if all(1970 <= each.year < 9000 for each in times) else None


def _claim_in(status: Status) -> Claim | None:
    """Release 0.1.0 sent no claim, but it did say whether it was live."""
    if "claim" not in status.model_fields_set and status.origin == "live":
        return Claim(since=status.started)
    return status.claim
