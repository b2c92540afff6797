"""Tries a config's bundles, broker, cameras and signals. A running daemon is not disturbed."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from typing import NamedTuple

from sinterwatch.capture.capture import Capture
from sinterwatch.capture.channel import ReplayEnded
from sinterwatch.config.sections import Config
from sinterwatch.errors import InputError
from sinterwatch.frames.sources.base import Unreadable
from sinterwatch.journal.lock import is_locked
from sinterwatch.messages.envelope import utc_now
from sinterwatch.messages.sinter import Health
from sinterwatch.mqtt.connection import BrokerError
from sinterwatch.mqtt.presence import Presence
from sinterwatch.mqtt.probes import check_access, fetch_verdict
from sinterwatch.service.setup import Setup, load_setup
from sinterwatch.service.signal_checks import signal_checks
from sinterwatch.sinter.selector import SelectedFrame
from sinterwatch.sinter.verdicts import is_fault
from sinterwatch.web.tls import tls_context, valid_until

CAMERA_SECONDS = 20


class Finding(NamedTuple):
    subject: str
    passed: bool
    text: str


def check_all(config: Config) -> Iterator[Finding]:
    setup = load_setup(config)
    running = is_locked(config.state_dir)
    checks: dict[str, Callable[[], str]] = {"web interface": partial(_web, config)}
    if config.bof:
        checks["bof model"] = partial(_model, setup, "bof")
    checks["broker"] = partial(_broker, setup)
    for name, camera in config.cameras.items():
        checks[f"{name} model"] = partial(_model, setup, name)
        # A camera serves one client, or slows down for a second.
        in_use = running and not camera.is_replay
        checks[f"{name} source"] = partial(_reported if in_use else _first_frame, setup, name)
    checks |= signal_checks(config)
    for subject, check in checks.items():
        try:
            yield Finding(subject, True, check())
        except (InputError, BrokerError) as error:
            yield Finding(subject, False, str(error))


def _web(config: Config) -> str:
    web = config.web
    if not (tls_context(web) and web.tls_certificate):
        return f"http://{web.listen}/"
    end = valid_until(web.tls_certificate, utc_now())
    return f"https://{web.listen}/, with a certificate that is valid until {end:%Y-%m-%d}"


def _model(setup: Setup, source: str) -> str:
    if problem := setup.problems.get(source):
        raise InputError(problem)
    model = setup.classifier if source == "bof" else setup.builders[source].recogniser
    if model is None:
        without = (
            "heats will be collected"
            if source == "bof"
            else "the daemon will measure the red layer and collect key frames"
        )
        return f"none: {without}"
    return f"{model.id}{', trained on simulated data' if model.simulated else ''}"


def _broker(setup: Setup) -> str:
    config, mqtt = setup.config, setup.config.mqtt
    try:
        Presence(mqtt, setup.instance, config.origin, config.state_dir).verify()
        check_access(mqtt, config.cameras, heats=config.bof is not None)
    except BrokerError as error:
        raise BrokerError(f"{mqtt.host}:{mqtt.port}: {error}") from None
    return (
        f"{mqtt.host}:{mqtt.port} returns the test message, and no other daemon uses the prefix "
        f"{mqtt.prefix!r}"
    )


def _reported(setup: Setup, name: str) -> str:
    verdict = fetch_verdict(setup.config.mqtt, name)
    if verdict is None:
        raise InputError(
            "not tested: a daemon is running, but it has published no verdict for this camera"
        )
    age = (utc_now() - verdict.time).total_seconds()
    if verdict.quality in ("camera_fault", "stale", "unusable"):
        raise InputError(f"the running daemon reports: {verdict.reason}")
    return f"in use by the running daemon, which published {verdict.state} {age:.0f} s ago"


def _first_frame(setup: Setup, name: str) -> str:
    camera = setup.cameras[name].model_copy(update={"select": "every-frame", "only_new": False})
    deadline, problem = time.monotonic() + CAMERA_SECONDS, "no frame arrived"
    with closing(Capture(name, camera)) as capture:
        while time.monotonic() < deadline:
            match capture.next_event(0.5):
                case SelectedFrame(frame=frame):
                    verdict = setup.builders[name].verdict(frame)
                    if verdict.quality == "unusable":
                        raise InputError(verdict.reason)
                    height, width = frame.pixels.shape[:2]
                    aim = (
                        ""
                        if camera.face.corners
                        else "; face.corners is not set, so the whole frame is taken as the face"
                    )
                    return f"{camera.shown} gives {width}x{height} frames in {frame.unit}{aim}"
                case Health() as health if is_fault(health):
                    raise InputError(health.reason)
                case Unreadable(path=path, cause=cause):
                    problem = f"{path}: {cause}"
                case ReplayEnded():
                    break
    raise InputError(f"{camera.shown}: {problem}")
