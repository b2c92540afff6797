"""Wires the daemon's parts together, and runs them until it is told to stop."""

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
from sinterwatch.archive.writer import ArchiveWriter
from sinterwatch.config.logs import start_logging
from sinterwatch.config.sections import Config, MetricsSettings
from sinterwatch.errors import InputError
from sinterwatch.journal.database import lock_folder
from sinterwatch.journal.journal import Journal
from sinterwatch.labels.store import Labels
from sinterwatch.messages.alarms import Command, CommandReply
from sinterwatch.metrics.counters import Metrics
from sinterwatch.metrics.server import serve
from sinterwatch.mqtt.clients import HeatLink, Link, MainLink
from sinterwatch.mqtt.presence import Presence
from sinterwatch.overview import Overview
from sinterwatch.service.dispatcher import Hub
from sinterwatch.service.inbox import Call, Inbox
from sinterwatch.service.notify import Systemd
from sinterwatch.service.reloader import Reloader
from sinterwatch.service.setup import Setup, load_setup
from sinterwatch.service.streams.camera_worker import CameraWorker
from sinterwatch.service.supervisor import Supervisor
from sinterwatch.web.server import WebServer
from sinterwatch.web.settings import WebSettings

log = logging.getLogger(__name__)

FAREWELL_SECONDS = 3  # for the outbox to empty at a stop; what is left is sent at the next start


class Daemon:
    """Also the page's `Plant`."""

    def __init__(self, config_path: Path, config: Config) -> None:
        self._config_path = config_path
        self._config = config
        self._inbox = Inbox()
        self._metrics = Metrics(self.overview)
        self._supervisor = Supervisor(self._metrics.worker_failed)
        labels = Labels(config.state_dir)
        self._archivist = ArchiveWriter(labels.archive, config.archive, labels.locked)
        self._workers: dict[str, CameraWorker] = {}
        self._systemd = Systemd()
        self._inputs = ExitStack()

    def run(self, signals: queue.SimpleQueue[int]) -> None:
        with ExitStack() as undo:
            undo.enter_context(lock_folder(self._config.state_dir))
            self._reloader = Reloader(self._config_path, load_setup(self._config), self._apply)
            self._start(self._reloader.setup, undo)
            self._systemd.ready(self.overview())
            log.info("daemon ready", extra={"version": __version__, "pid": os.getpid()})
            self._watch(signals)
            self._systemd.stopping()
            self._say_farewell()
        log.info("daemon stopped")

    def overview(self) -> Overview:
        return self._hub.overview(self._supervisor.alive())

    def command(self, command: Command) -> CommandReply:
        return self._inbox.call(partial(self._hub.alarms.obey, command))

    def record_action(self, user: str, action: str, detail: str) -> None:
        self._inbox.post(Call(partial(self._journal.add_action, user, action, detail)))

    def configured_model(self, camera: str) -> Path | None:
        return self._reloader.setup.config.cameras[camera].model

    def validate_model(self, camera: str, bundle: Path) -> object:
        return self._reloader.setup.config.cameras[camera].load_model(bundle)

    def _start(self, setup: Setup, undo: ExitStack) -> None:
        config, inbox, supervisor = setup.config, self._inbox, self._supervisor
        for source, problem in setup.problems.items():
            log.error("bundle unusable", extra={"stream": source, "cause": problem})
        if not (config.cameras or config.bof):
            log.warning("nothing to watch: the config has no camera and no [bof]")
        config.mqtt.verify_files()
        self._journal = Journal(config.state_dir, config.journal)
        for name in config.cameras:
            self._workers[name] = CameraWorker(name, setup, inbox, self._archivist, self._metrics)
            undo.callback(self._workers[name].close)
        us = Presence(config.mqtt, setup.instance, config.origin)
        main_link = MainLink(config.mqtt, inbox.post, us)
        heat_link = HeatLink(config.mqtt, inbox.post, main_link.claimed) if config.bof else None
        self._links = [main_link, *filter(None, [heat_link])]
        parts = (self._journal, inbox, self._workers, heat_link, us, self._metrics)
        self._hub = Hub(setup, *parts, self._archivist.pin)

        undo.push(self._inputs)
        _listen(config.metrics, lambda: self._serve_metrics(undo))
        _listen(config.web, lambda: self._serve_page(undo))
        # After a failure the hub's memory cannot be trusted, but its journal can.
        supervisor.start("hub", self._hub.step, restart=False)
        supervisor.start("archive", partial(self._archivist.step, 0.5))
        for link in self._links:
            supervisor.start(f"mqtt-{link.name}", partial(self._turn, link))
        for name, worker in self._workers.items():
            supervisor.start(f"camera-{name}", worker.step)
        self._inputs.callback(self._stop_cameras)

    def _serve_metrics(self, undo: ExitStack) -> None:
        undo.enter_context(closing(serve(self._metrics, self._config.metrics.listen)))

    def _serve_page(self, undo: ExitStack) -> None:
        page = WebServer(self._config.web, self, self._config.state_dir)
        self._supervisor.start("page", page.run, restart=False, progress=lambda: page.last_tick)
        self._inputs.callback(self._supervisor.stop, "page", wake=page.stop)
        log.info("page served", extra={"url": page.url})

    def _turn(self, link: Link) -> None:
        self._inbox.wait_for_room()
        link.step()

    def _watch(self, signals: queue.SimpleQueue[int]) -> None:
        while not self._replays_are_over():
            with suppress(queue.Empty):
                if signals.get(timeout=0.5) != signal.SIGHUP:
                    return
                self._systemd.reloading()
                self._report_reload(self._reloader.reload_config)
                self._systemd.ready(self.overview())
            if self._reloader.promotion_changed():
                self._report_reload(self._reloader.reload_bundles)
            self._supervisor.check()
            self._systemd.alive(self.overview())

    def _replays_are_over(self) -> bool:
        cameras = self._reloader.setup.cameras
        ending = [w.ended for name, w in self._workers.items() if cameras[name].at_end == "exit"]
        # Through the inbox, so that the last verdicts have reached the outbox by then.
        return bool(ending) and all(ending) and self._inbox.call(lambda: self._hub.all_sent)

    def _report_reload(self, reload: Callable[[], None]) -> None:
        refusal = None
        try:
            reload()
            log.info("reloaded")
        except InputError as error:
            refusal = str(error)
            log.error("reload refused: the old setup goes on", extra={"cause": refusal})
        self._systemd.reload_refusal = refusal
        self._metrics.reload(refusal is None)
        self._inbox.call(partial(self._hub.alarms.on_reload, refusal))

    def _apply(self, setup: Setup) -> None:
        start_logging(setup.config.log)
        self._archivist.settings = setup.config.archive
        self._inbox.call(partial(self._hub.apply, setup))
        for worker in self._workers.values():
            worker.setup = setup

    def _stop_cameras(self) -> None:
        self._supervisor.stop(*(f"camera-{name}" for name in self._workers))

    def _say_farewell(self) -> None:
        self._inputs.close()
        courier = self._hub.courier
        for last_words in (self._hub.begin_stop, courier.sign_off):
            self._inbox.call(last_words)
            deadline = time.monotonic() + FAREWELL_SECONDS
            while courier.connected and not courier.idle and time.monotonic() < deadline:
                time.sleep(0.01)
        self._supervisor.stop("hub", "archive", *(f"mqtt-{link.name}" for link in self._links))
        self._archivist.flush()
        self._hub.close()
        for link in self._links:
            link.close(orderly=courier.idle)


def _listen(section: MetricsSettings | WebSettings, start: Callable[[], None]) -> None:
    """A second daemon on one machine finds the default ports taken, which must not stop it."""
    try:
        start()
    except InputError as error:
        if section.model_fields_set:
            raise
        log.warning("not serving on a default port", extra={"cause": str(error)})
