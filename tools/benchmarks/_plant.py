"""A real broker and daemon for a benchmark, with bundles trained as the demo trains them."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from sinterwatch import __version__
from sinterwatch.demo.bundles import train_bundles
from sinterwatch.settings import cache_folder
from tests.support.broker import Broker
from tests.support.daemon import Daemon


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
