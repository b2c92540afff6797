"""Wires the daemon's parts together, and runs them until it is told to stop."""

import ctypes
import logging
import os
import queue
import signal
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path

from sinterwatch import __version__
from sinterwatch.alarms.system import AlarmSystem
from sinterwatch.archive.writer import ArchiveWriter
from sinterwatch.config.load import load_config
from sinterwatch.config.logs import start_logging
from sinterwatch.config.sections import Config
from sinterwatch.errors import InputError
from sinterwatch.journal.journal import Journal
from sinterwatch.journal.lock import FolderLock
from sinterwatch.journal.outbox import Outbox
from sinterwatch.labels.store import Labels
from sinterwatch.messages.alarms import Command, CommandReply
from sinterwatch.messages.inputs import Failure
from sinterwatch.metrics.counters import Metrics
from sinterwatch.metrics.server import serve
from sinterwatch.mqtt.presence import Presence
from sinterwatch.mqtt.signals import signal_clients
from sinterwatch.mqtt.transport import MqttTransport
from sinterwatch.overview import Overview
from sinterwatch.service.camera_worker import CameraWorker
from sinterwatch.service.clock import Clock
from sinterwatch.service.dispatcher import Dispatcher
from sinterwatch.service.inbox import Inbox
from sinterwatch.service.listeners import Listeners
from sinterwatch.service.notify import Systemd
from sinterwatch.service.plant_links import PlantLinks
from sinterwatch.service.reload import changed_keys, reload_model, reload_setup
from sinterwatch.service.setup import Bundles, Setup, chosen_bundles, load_setup
from sinterwatch.service.streams.alarms import AlarmStream
from sinterwatch.service.streams.base import Context
from sinterwatch.service.streams.camera import CameraStream
from sinterwatch.service.streams.heats import HeatStream
from sinterwatch.service.streams.signals import SignalStream
from sinterwatch.service.supervisor import Supervisor
from sinterwatch.service.transport import Transport
from sinterwatch.service.unit_of_work import UnitOfWork
from sinterwatch.settings import Address
from sinterwatch.signals.settings import Signal
from sinterwatch.web.server import WebServer

log = logging.getLogger(__name__)

DRAIN_SECONDS = 3  # for the outbox to empty at a stop; what is left is sent at the next start


class Daemon:
    """Also the web interface's `Plant`."""

    def __init__(self, config_path: Path, config: Config) -> None:
        self._config_path = config_path
        self._config = config  # as it was at the start
        self._inbox = Inbox()
        self._metrics = Metrics(self.overview)
        self._supervisor = Supervisor(self._on_worker_failure)
        labels = Labels(config.state_dir)
        self._archive = ArchiveWriter(
            labels.archive, config.archive, labels.locked, self._metrics.archive_dropped
        )
        self._systemd = Systemd()
        self._listeners = Listeners(self._report_listeners)
        self._file_refusal: str | None = None  # it stands until the file is read with success

    def run(self, signals: queue.SimpleQueue[int]) -> None:
        self._lock = FolderLock(self._config.state_dir)
        with closing(self._lock), ExitStack() as cleanup:
            self._setup = load_setup(self._config)
            self._bundles = self._setup.bundles  # the last that were tried
            _return_free_memory()
            with ExitStack() as inputs:
                self._start(cleanup, inputs)
                self._systemd.ready(self.overview())
                log.info("daemon ready", extra={"version": __version__, "pid": os.getpid()})
                self._watch(signals)
                self._systemd.stopping()
            self._stop()
        log.info("daemon stopped")

    def overview(self) -> Overview:
        return self._dispatcher.overview(self._supervisor.alive())

    def command(self, command: Command) -> CommandReply:
        return self._dispatcher.call(partial(self._alarms.execute, command))

    def record_action(self, user: str, action: str, detail: str) -> None:
        self._inbox.post(partial(self._journal.add_action, user, action, detail))

    def signals(self) -> list[Signal]:
        """Without their tables, whose results are in the journal.

        A report that opened one on a share that hangs would block its thread, and then the stop.
        """
        return [
            each._replace(settings=each.settings.model_copy(update={"table": None}))
            for each in self._setup.config.signals
        ]

    def configured_model(self, stream: str) -> Path | None:
        return self._setup.config.streams[stream].model

    def validate_model(self, stream: str, bundle: Path) -> object:
        return self._setup.config.streams[stream].load_model(bundle)

    def _start(self, cleanup: ExitStack, inputs: ExitStack) -> None:
        """`inputs` ends the cameras and the web interface, before the last messages."""
        setup, config, supervisor = self._setup, self._config, self._supervisor
        for source, problem in setup.problems.items():
            log.error("bundle unusable", extra={"stream": source, "cause": problem})
        if not config.streams:
            log.warning("nothing to monitor: the config has no camera and no [bof]")
        config.mqtt.verify_files()
        self._journal = Journal(config.state_dir, config.journal)
        outbox, post = Outbox(self._journal), self._inbox.post
        self._links = PlantLinks(config, self._journal, post)
        presence = Presence(
            config.mqtt,
            setup.instance,
            config.origin,
            config.state_dir,
            lambda: self._setup.is_live,
        )
        self._transport: Transport = MqttTransport(presence, outbox, post, config.streams)
        work = UnitOfWork(self._journal, outbox, self._transport)
        context = Context(work, self._inbox, Clock(), self._metrics, self._archive)

        self._alarms = alarms = AlarmStream(setup, context)
        alarms.notify(AlarmSystem.on_config, None)
        alarms.notify(AlarmSystem.on_restart_needed, None)
        cameras = [CameraStream(name, setup, context, alarms) for name in config.cameras]
        heats = [HeatStream(setup, context, alarms)] if config.bof else []
        signals = SignalStream(setup, context, alarms, cameras)
        self._dispatcher = Dispatcher(setup, context, [alarms, *cameras, signals, *heats])
        self._transport.look_for([alarm.alarm for alarm in self.overview().alarms])
        workers = {
            f"camera-{camera.name}": cleanup.enter_context(closing(CameraWorker(camera, context)))
            for camera in cameras
        }

        self._page = WebServer(config.web, self, config.state_dir)
        for name, section, start in (
            ("metrics", config.metrics, partial(self._serve_metrics, cleanup)),
            ("web", config.web, partial(self._serve_web, inputs)),
        ):
            # A trial beside the plant's daemon finds the default ports taken, and must leave them.
            self._listeners.add(name, section.listen, start, retry=bool(section.model_fields_set))
        # After a failure the dispatcher's memory cannot be trusted, but its journal can.
        supervisor.start("dispatcher", self._dispatcher.step, restart=False)
        supervisor.start("archive", partial(self._archive.step, 0.5))
        for name, step in self._transport.workers.items():
            supervisor.start(name, partial(self._when_room, step), may_refuse=True)
        for name, worker in workers.items():
            supervisor.start(name, worker.step)
        clients = {f"mqtt-{c.name}": c for c in signal_clients(presence, config.signals, post)}
        for name, client in clients.items():
            supervisor.start(name, partial(self._when_room, client.step))
        inputs.callback(supervisor.stop, *workers, *clients)
        self._links.start(self._dispatcher, supervisor, self._listeners, inputs)

    def _serve_metrics(self, cleanup: ExitStack, address: Address) -> None:
        cleanup.enter_context(serve(self._metrics, address))

    def _serve_web(self, cleanup: ExitStack, address: Address) -> None:
        page = self._page
        page.listen(address)
        self._supervisor.start("page", page.run, restart=False, progress=lambda: page.last_tick)
        cleanup.callback(self._supervisor.stop, "page", wake=page.stop)
        log.info("web interface started", extra={"url": page.url})

    def _report_listeners(self, problem: str | None) -> None:
        self._systemd.problems["not listening"] = problem
        self._inbox.post(partial(self._alarms.notify, AlarmSystem.on_listen, problem))

    def _on_worker_failure(self, name: str) -> None:
        self._metrics.worker_failed(name)
        self._inbox.post(Failure(name))

    def _when_room(self, step: Callable[[], None]) -> None:
        self._inbox.wait_for_room()
        step()

    def _watch(self, signals: queue.SimpleQueue[int]) -> None:
        while not self._replays_are_over():
            with suppress(queue.Empty):
                if signals.get(timeout=0.5) != signal.SIGHUP:
                    return
                self._systemd.reloading()
                self._file_refusal = self._reload(self._load_file)
                self._report_refusal(self._file_refusal)
                self._systemd.ready(self.overview())
            if (chosen := chosen_bundles(self._setup.config)) != self._bundles:
                self._follow_promotions(chosen)
            self._lock.renew()
            self._listeners.retry()
            self._links.follow(self._setup.config)
            self._supervisor.check()
            self._systemd.alive(self.overview())

    def _follow_promotions(self, chosen: Bundles) -> None:
        """Stream by stream, so that one's bad bundle does not hold up another's promotion."""
        changed = [stream for stream in chosen if chosen[stream] != self._setup.bundles[stream]]
        refusals = [self._reload(partial(reload_model, self._setup, each)) for each in changed]
        loaded = [each for each, refusal in zip(changed, refusals, strict=True) if not refusal]
        self._bundles = {**chosen, **{each: self._setup.bundles[each] for each in loaded}}
        self._report_refusal(self._file_refusal or "; ".join(filter(None, refusals)) or None)

    def _replays_are_over(self) -> bool:
        cameras, seen = self._setup.cameras, self.overview().cameras
        ended = [seen[name].replay_ended for name in cameras if cameras[name].at_end == "exit"]
        return bool(ended) and all(ended) and self._dispatcher.call(lambda: self._transport.idle)

    def _load_file(self) -> Setup:
        config = load_config(self._config_path)
        setup = reload_setup(self._setup, config)
        self._page.apply(setup.config.web)  # the last step that can refuse
        if waiting := ", ".join(changed_keys(setup.config, config)) or None:
            log.warning("config change needs a restart", extra={"keys": waiting})
        self._systemd.problems["restart needed for"] = waiting
        self._inbox.post(partial(self._alarms.notify, AlarmSystem.on_restart_needed, waiting))
        return setup

    def _reload(self, load: Callable[[], Setup]) -> str | None:
        """Returns why it was refused, if it was."""
        try:
            setup = load()
        except Exception as error:
            expected = isinstance(error, InputError)
            fields = {"cause": str(error) if expected else repr(error)}
            log.error(
                "reload refused: the old config and models stay in use",
                extra=fields,
                exc_info=not expected,
            )
            self._metrics.reload(ok=False)
            return fields["cause"]
        self._setup, self._bundles = setup, setup.bundles
        start_logging(setup.config.log)
        self._archive.settings = setup.config.archive
        self._dispatcher.call(partial(self._dispatcher.apply, setup))
        _return_free_memory()
        log.info("reloaded")
        self._metrics.reload(ok=True)
        return None

    def _report_refusal(self, refusal: str | None) -> None:
        self._systemd.problems["reload refused"] = refusal
        self._dispatcher.call(lambda: self._alarms.notify(AlarmSystem.on_config, refusal))

    def _stop(self) -> None:
        transport = self._transport
        for send_last in (self._dispatcher.stop, transport.sign_off):
            self._dispatcher.call(send_last)
            deadline = time.monotonic() + DRAIN_SECONDS
            while transport.sending and not transport.idle and time.monotonic() < deadline:
                time.sleep(0.01)
        self._supervisor.stop("dispatcher", "archive", *transport.workers)
        self._archive.flush()
        self._dispatcher.close()
        transport.close()


def _return_free_memory() -> None:
    """Loading a bundle frees tens of megabytes, which glibc would otherwise keep."""
    ctypes.CDLL(None).malloc_trim(0)
