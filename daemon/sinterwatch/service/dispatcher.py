"""The one thread that changes state. It takes a group of news, commits it, and sends the result."""

import logging
import time
from collections.abc import Callable, Mapping

from sinterwatch.alarms.system import AlarmSystem
from sinterwatch.journal.journal import Journal
from sinterwatch.journal.retention import Retention
from sinterwatch.metrics.counters import Metrics
from sinterwatch.mqtt.clients import COMMANDS, HEATS, OUTCOMES, Confirmed, Connected, HeatLink
from sinterwatch.mqtt.connection import Delivery
from sinterwatch.mqtt.presence import Presence
from sinterwatch.mqtt.publisher import Courier
from sinterwatch.overview import Overview
from sinterwatch.service.inbox import Call, Inbox
from sinterwatch.service.setup import Setup
from sinterwatch.service.streams.alarms import AlarmDesk
from sinterwatch.service.streams.camera import CameraDesk
from sinterwatch.service.streams.camera_worker import CameraWorker, HealthChanged, Judged, Picture
from sinterwatch.service.streams.heats import HeatDesk
from sinterwatch.service.unit_of_work import Ledger

log = logging.getLogger(__name__)

TICK_SECONDS = 0.5
PRUNE_SECONDS = 10


class Hub:
    def __init__(
        self,
        setup: Setup,
        journal: Journal,
        inbox: Inbox,
        workers: Mapping[str, CameraWorker],
        heat_link: HeatLink | None,
        us: Presence,
        metrics: Metrics,
        pin: Callable[[str], None],
    ) -> None:
        self._instance = setup.instance
        self._journal = journal
        self._inbox = inbox
        self._heat_link = heat_link
        self._ledger = ledger = Ledger(journal)
        self._retention = Retention(journal, setup.config.journal)
        self.courier = Courier(ledger.outbox, us)
        self.alarms = alarms = AlarmDesk(setup, ledger, metrics, pin)
        self._cameras = {n: CameraDesk(n, w, ledger, alarms, metrics) for n, w in workers.items()}
        self._heats = HeatDesk(setup, ledger, alarms, metrics) if heat_link else None
        self._stopping = self._more_to_do = False
        self._next_tick = self._next_prune = 0.0
        self._turned_at = self.alarms.now()
        self._free_bytes = journal.reserve.free_bytes()
        self.apply(setup)
        alarms.on_reload(None)
        alarms.save()
        ledger.commit()

    def step(self) -> None:
        news = self._inbox.take(0 if self._more_to_do else self._patience())
        self.alarms.follow_clock()
        changed = [self._handle(item) for item in news]
        if time.monotonic() >= self._next_tick and not self._stopping:
            self._tick()
        if any(changed) or self._ledger.outbox.has_staged:
            self.alarms.save()
        self._ledger.commit()
        self._more_to_do = bool(self._heats and not self._stopping and self._heats.work())
        if not self._stopping and (self.courier.announced or self._hears_heats()):
            self.courier.beat()
        self.courier.send()

    def apply(self, setup: Setup) -> None:
        self.alarms.apply(setup)
        if self._heats:
            self._heats.apply(setup)
        wanted = self.alarms.topics() | {desk.topic for desk in self._cameras.values()}
        self._ledger.outbox.clear_retained(
            lambda topic: topic not in wanted and not (self._heats and topic.startswith("bof/"))
        )

    @property
    def all_sent(self) -> bool:
        return self.courier.idle and not self._ledger.outbox.has_staged

    def begin_stop(self) -> None:
        """Stage the last messages. After this no tick or input adds to the outbox."""
        self._tick()
        self._stopping = True
        for desk in self._cameras.values():
            desk.stop()

    def close(self) -> None:
        self._ledger.outbox.forget_delivered()
        self._ledger.commit()
        self._journal.close()

    def overview(self, workers: Mapping[str, bool]) -> Overview:
        """Safe in any thread: it reads only values that the hub replaces whole."""
        return Overview(
            time=self._turned_at,
            instance=self._instance,
            cameras={name: desk.overview() for name, desk in self._cameras.items()},
            bof=self._heats.overview() if self._heats else None,
            alarms=self.alarms.alarms,
            broker_connected=self.courier.connected and self._hears_heats(),
            outbox_depth=len(self._ledger.outbox.pending),
            journal_writable=self._journal.writable,
            disk_free_bytes=self._free_bytes,
            workers=workers,
        )

    def _handle(self, item: object) -> bool:
        """Says whether the alarm system may have changed."""
        match item:
            case Confirmed():
                self.courier.on_confirmed(item)
                return False
            case Delivery() | Judged() | HealthChanged() | Picture() if self._stopping:
                return False
            case Delivery(topic=topic) if topic in (HEATS, OUTCOMES) and self._heats:
                self._heats.receive(item)
                return False
            case Judged(camera, verdict, frame):
                self._cameras[camera].on_verdict(verdict, frame)
            case HealthChanged(camera, health):
                self._cameras[camera].on_health(health)
            case Picture(camera, jpeg):
                self._ledger.afterwards(self.courier.send_if_room, f"sinter/{camera}/picture", jpeg)
            case Delivery(topic=topic) if topic == COMMANDS:
                self.alarms.on_command(item)
            case Delivery(topic=topic, payload=payload):
                if desk := self._cameras.get(topic.removeprefix("sinter/").removesuffix("/strand")):
                    desk.on_strand(payload)
                else:
                    log.warning("message for no configured camera", extra={"topic": topic})
            case Connected():
                self.courier.on_connected(item)
            case Call(function, result):
                self._ledger.afterwards(result.set_result, function())
        return True

    def _tick(self) -> None:
        self._next_tick = time.monotonic() + TICK_SECONDS
        self._turned_at = self.alarms.now()
        self._free_bytes = self._journal.reserve.free_bytes()
        outbox = self._ledger.outbox
        for desk in self._cameras.values():
            desk.tick()
        self.alarms.tell(AlarmSystem.on_disk, self._free_bytes, self._journal.writable)
        self.alarms.tell(AlarmSystem.tick)
        if not self.courier.connected:
            outbox.trim()
        outbox.forget_delivered()
        # These two commit on their own, and the alarm state must be on disk with its events.
        if outbox.has_staged:
            self.alarms.save()
        if time.monotonic() >= self._next_prune:
            self._next_prune = time.monotonic() + PRUNE_SECONDS
            self._journal.commit(lambda: self._retention.prune(time.time()))
            self._journal.reserve.keep()
        if self._heats:
            self._heats.tick(self._hears_heats())

    def _hears_heats(self) -> bool:
        return self._heat_link is None or self._heat_link.connection is not None

    def _patience(self) -> float:
        return 0.05 if self._stopping else max(0.0, self._next_tick - time.monotonic())
