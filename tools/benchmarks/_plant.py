"""A real broker and daemon for a benchmark, with bundles trained as the demo trains them."""

import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from sinterwatch import __version__
from sinterwatch.demo.bundles import train_bundles
from sinterwatch.settings import cache_folder
from tests.support.broker import Broker, Subscriber
from tests.support.daemon import Daemon
from tests.support.plant import STATUS


def demo_bundles() -> tuple[Path, Path]:
    return train_bundles(cache_folder() / f"demo-{__version__}")


@contextmanager
def plant(config: str) -> Iterator[tuple[Broker, Daemon]]:
    """The daemon is not yet started. Its journal is on a real disk, since commits wait for it."""
    with tempfile.TemporaryDirectory(dir=cache_folder()) as folder:
        broker = Broker(Path(folder, "broker")).start()
        daemon = Daemon(Path(folder, "daemon"), config, broker.port)
        try:
            yield broker, daemon
        finally:
            daemon.kill()
            broker.close()


def family(daemon: Daemon) -> list[psutil.Process]:
    process = psutil.Process(daemon.process.pid)
    return [process, *process.children(recursive=True)]


def megabytes(daemon: Daemon) -> float:
    """Resident memory of all its processes. Pages that they share count once for each."""
    return sum(process.memory_info().rss for process in family(daemon)) / 1e6


def cpu_seconds(daemon: Daemon) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in family(daemon))


def empty_camera(name: str = "strand1") -> str:
    """A followed folder that stays empty: the capture process runs, and no frame comes."""
    (folder := cache_folder() / "no-frames").mkdir(parents=True, exist_ok=True)
    return f'[cameras.{name}]\nsource = "{folder}"\nat_end = "follow"\ntimeout_seconds = 600\n'


def start_online(broker: Broker, daemon: Daemon) -> float:
    """Start it, and give the seconds until it says `online`."""
    listener, began = broker.subscriber(STATUS), time.time()
    daemon.start()
    listener.wait_for(STATUS, state="online")
    return next(heard.at for heard in listener.heard if heard.body["state"] == "online") - began


def idle_share(daemon: Daemon, seconds: float) -> float:
    time.sleep(2)
    before = cpu_seconds(daemon)
    time.sleep(seconds)
    return (cpu_seconds(daemon) - before) / seconds


def answer_seconds(listener: Subscriber, act: Callable[..., object], *arguments: object) -> float:
    """From the act until the listener hears its next message."""
    answers, began = len(listener.heard), time.time()
    act(*arguments)
    while len(listener.heard) == answers and time.time() < began + 30:
        time.sleep(0.002)
    return listener.heard[answers].at - began
