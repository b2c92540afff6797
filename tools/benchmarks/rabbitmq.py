"""The daemon on RabbitMQ, which differs from Mosquitto. It needs Debian's rabbitmq-server."""

import signal
import sys
import tempfile
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from tests.support.broker import Subscriber, wait_until
from tests.support.bundles import simulated_bof_bundle
from tests.support.daemon import Daemon, sinterwatch
from tests.support.plant import bof_section, camera_section, heat_records
from tests.support.rabbitmq import SERVER, RabbitMq
from tools.benchmarks._common import show

SECONDS = 40
USERS = {
    "partial": (r"^(?!.*\.(rejected|picture)$)", r"^(?!.*\.commands$)"),
    "elsewhere": (r"^other\.", r"^other\."),
}


def run(quick: bool) -> None:
    if not SERVER.exists():
        print("skipped: it needs `apt-get install rabbitmq-server`, whose service may be disabled")
        return
    with tempfile.TemporaryDirectory() as name, closing(RabbitMq(Path(name), USERS)) as broker:
        bof = bof_section(simulated_bof_bundle(Path(name, "bundle")))
        listener, outcomes = broker.start().subscriber(), []
        for prefix, user, scenario in (
            ("plant.a", "guest", _allowed),
            ("restored", "guest", _restored),
            ("partial", "partial", _partly_denied),
            ("denied", "elsewhere", _denied),
        ):
            mqtt = f'prefix = "{prefix}"\nusername = "{user}"\npassword = "{user}"\npictures = true'
            text = f"[mqtt]\n{mqtt}\n{camera_section(speed=10)}{bof}"
            daemon = Daemon(Path(name, prefix), text, broker.port)
            try:
                outcomes += scenario(listener, daemon)
            finally:
                daemon.kill()
    if not all(outcomes):
        sys.exit(1)


def _allowed(listener: Subscriber, daemon: Daemon) -> list[bool]:
    listener.publish("plant.a/sinter/strand1/strand", {"running": False}, True).wait_for_publish()
    daemon.start()
    online = _expect("online", lambda: listener.bodies("plant/a/status", state="online"))
    first, second = (heat | {"converter": "BOF.1"} for heat in heat_records(2))
    listener.publish("plant.a/bof/heats", first)
    outcomes = [
        online,
        _expect(
            "a retained strand signal is obeyed",
            lambda: listener.bodies("plant/a/sinter/+/state", quality="strand_stopped"),
        ),
        _expect(
            "a converter named BOF.1 is one topic level",
            lambda: listener.bodies("plant/a/bof/latest/+", converter="BOF.1"),
        ),
        _expect("check passes", lambda: _check(daemon, 0)),
    ]
    daemon.stop()
    listener.publish("plant.a/bof/heats", second).wait_for_publish()
    copy = Daemon(daemon.config.parent / "copy", daemon.config.read_text(), 0, daemon.env)
    copy.start(wait=False)
    outcomes.append(_expect("a copy is refused", lambda: copy.process.poll() == 2))
    copy.kill()
    daemon.start()
    results = "plant/a/bof/results"
    return [
        *outcomes,
        _expect(
            "a heat waits for the daemon, which raises no alarm of its own",
            lambda: (
                listener.bodies(results, heat_id=second["heat_id"])
                and not listener.bodies("plant/a/alarms/daemon/+")
            ),
        ),
    ]


def _restored(listener: Subscriber, daemon: Daemon) -> list[bool]:
    """The oldest backup of all is an empty journal."""
    good, topic = daemon.config.read_text(), "restored/alarms/daemon/config"
    daemon.start().config.write_text("broken =")
    daemon.process.send_signal(signal.SIGHUP)
    listener.wait_for(topic, occurrence=1)
    daemon.stop()
    daemon.config.write_text(good)
    (daemon.state_dir / "journal.sqlite3").unlink()
    daemon.start()
    kept = partial(listener.bodies, topic, occurrence=1, state="normal")
    return [_expect("`occurrence` goes on after a restore", kept)]


def _partly_denied(listener: Subscriber, daemon: Daemon) -> list[bool]:
    daemon.start()
    online = _expect(
        "online with `commands` denied", lambda: listener.bodies("partial/status", state="online")
    )
    for record in ({"heat_id": "with no inputs"}, *heat_records(3)):
        listener.publish("partial/bof/heats", record)

    def names_all(alarm: dict[str, str]) -> bool:
        return all(topic in alarm["message"] for topic in ("rejected", "picture", "commands"))

    return [
        online,
        _expect(
            "results pass a denied `bof/rejected` and denied pictures",
            lambda: len({each["id"] for each in listener.bodies("partial/bof/results")}) == 3,
        ),
        _expect(
            "the alarm names all three",
            lambda: listener.bodies("partial/alarms/daemon/delivery", names_all, active=True),
        ),
        _expect("check fails", lambda: "partial/commands" in _check(daemon, 2)),
    ]


def _denied(_listener: Subscriber, daemon: Daemon) -> list[bool]:
    daemon.start()
    return [
        _expect("a denied prefix shows", lambda: daemon.metric("sinterwatch_delivery_failing")),
        _expect("check fails", lambda: "denied/status" in _check(daemon, 2)),
    ]


def _check(daemon: Daemon, status: int) -> str:
    return str(
        sinterwatch("check", "--config", daemon.config, env=daemon.env, status=status).stdout
    )


def _expect(what: str, condition: Callable[[], object]) -> bool:
    met = False
    with suppress(AssertionError):
        met = bool(wait_until(condition, SECONDS))
    show(what, "yes" if met else "no", "yes", met)
    return met
