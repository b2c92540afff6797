"""Both ways of installing, each into an empty prefix, and a reinstallation, from the last commit.

It needs root, a package index and the weights. No systemd is started: the unit's command is run as
the unit's user, and must say that it is ready on a socket of ours, and then publish a verdict.
`tools/test-systemd` tests the unit itself, and an upgrade.
"""

import os
import re
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import psutil

from sinterwatch import __version__
from tests.support.broker import WAIT_SECONDS, Broker, free_port
from tests.support.plant import STATE
from tools.benchmarks._common import show

CLOSED_NETWORK = ("unshare", "--net")


def call(*command: object) -> None:
    subprocess.run(list(map(str, command)), check=True)


@contextmanager
def timed(what: str) -> Iterator[None]:
    began, before = time.monotonic(), sum(os.times()[:4])
    yield
    seconds, cpu = time.monotonic() - began, sum(os.times()[:4]) - before
    show(what, f"{seconds:.0f} s ({cpu:.0f} s of CPU)", "ten minutes", seconds < 600)


def as_the_service(root: Path, **variables: object) -> list[str]:
    """What comes before a command: the service's user, with none of our environment."""
    owner = (root / "var/lib/sinterwatch").stat()
    user = ["setpriv", f"--reuid={owner.st_uid}", f"--regid={owner.st_gid}", "--clear-groups"]
    variables |= {"PATH": "/usr/bin:/bin", "HOME": root / "var/lib/sinterwatch"}
    return [*user, "env", "-i", *(f"{name}={value}" for name, value in variables.items())]


def see_it_run(root: Path, meanwhile: Callable[[], None] | None = None) -> None:
    """After `meanwhile`, the daemon must still be able to start a capture process."""
    unit = (root / "etc/systemd/system/sinterwatch.service").read_text()
    command = re.search("^ExecStart=(.*)", unit, re.MULTILINE)[1].split()
    command = [f"{root}{word}" if word.startswith("/") else word for word in command]
    with (
        tempfile.TemporaryDirectory(dir=root) as scratch,
        closing(Broker(Path(scratch)).start()) as broker,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd,
    ):
        systemd.bind(f"\0{scratch}")
        systemd.settimeout(WAIT_SECONDS)
        listener = broker.subscriber()
        user = as_the_service(
            root,
            NOTIFY_SOCKET=f"@{scratch}",
            CREDENTIALS_DIRECTORY=root / "etc/sinterwatch/credentials",
            SINTERWATCH_STATE_DIR=root / "var/lib/sinterwatch",
            SINTERWATCH_LOG__LEVEL="error",  # nobody reads its notifications during `meanwhile`
            SINTERWATCH_MQTT__PORT=broker.port,
            SINTERWATCH_METRICS__LISTEN=f"127.0.0.1:{free_port()}",
            SINTERWATCH_WEB__LISTEN=f"127.0.0.1:{free_port()}",
        )
        with subprocess.Popen([*user, *command], cwd="/") as daemon:
            try:
                assert b"READY=1" in systemd.recv(4096)
                deadline = time.monotonic() + WAIT_SECONDS
                while not listener.bodies(STATE, lambda verdict: verdict["red_layer"]):
                    assert b"WATCHDOG=1" in systemd.recv(4096) and time.monotonic() < deadline
                if meanwhile:
                    meanwhile()
                    (capture,) = psutil.Process(daemon.pid).children()
                    capture.kill()
                    listener.wait_for(STATE, quality="camera_fault")
                    listener.heard.clear()
                    listener.wait_for(STATE, lambda verdict: verdict["red_layer"])
            finally:
                daemon.terminate()
        assert daemon.returncode == 0


def see_it_train(root: Path) -> None:
    state = root / "var/lib/sinterwatch"
    command = [*CLOSED_NETWORK, *as_the_service(root), root / "usr/local/bin/sinterwatch"]
    call(*command, "simulate", "faces", state / "faces", "--count", 60)
    call(*command, "train", "sinter", state / "faces", "--out", state / "bundles/strand1")


def run(quick: bool) -> None:
    if os.geteuid():
        print("Skipped: it needs root.")
        return
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch).chmod(0o755)
        clone, kit, online, closed = (Path(scratch, n) for n in ("clone", "kit", "open", "closed"))
        call("git", "clone", "--quiet", Path(__file__).parents[2], clone)
        with timed("from a clone to the first verdict"):
            call(clone / "deploy/install", "--root", online)
            see_it_run(online)
        if quick:
            return
        with timed("packing a kit with GigE capture"):
            call(clone / "deploy/pack", "--gige", kit)
        with timed("from that kit to the first verdict, with no network"):
            call(*CLOSED_NETWORK, kit / "install", "--root", closed)
            see_it_run(closed)
        with timed("training there on 60 simulated faces, as the service's user"):
            see_it_train(closed)

        home, config = online / "opt/sinterwatch", online / "etc/sinterwatch/sinterwatch.toml"
        config.write_text(edited := config.read_text() + "# The plant's own.\n")
        with timed("the same version again beside a running daemon, to its next verdict"):
            see_it_run(online, lambda: call(*CLOSED_NETWORK, kit / "install", "--root", online))
        assert config.read_text() == edited
        assert (home / "current").resolve().name == f"{__version__}_2"
        assert not (home / "previous").exists()
