"""`sinterwatch run`."""

import logging
import os
import queue
import signal
import sqlite3

import typer

from sinterwatch.cli.options import ConfigFile
from sinterwatch.cli.state import refuse_root

log = logging.getLogger(__name__)


def run(config: ConfigFile) -> None:
    """Run the daemon.

    SIGHUP reloads the config and the bundles. SIGTERM stops the daemon.
    """
    signals: queue.SimpleQueue[int] = queue.SimpleQueue()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda received, _frame: signals.put(received))
    # The daemon's arrays are small, and idle pools of threads would only cost memory.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")

    from sinterwatch.config.load import load_config
    from sinterwatch.config.logs import start_logging
    from sinterwatch.service.daemon import Daemon
    from sinterwatch.service.supervisor import WorkerError

    settings = load_config(config)
    refuse_root(settings.state_dir)
    start_logging(settings.log)
    try:
        Daemon(config, settings).run(signals)
    except (WorkerError, sqlite3.DatabaseError, OSError) as error:
        log.critical(
            "daemon cannot continue", extra={"cause": str(error) or "the dispatcher is stuck"}
        )
        raise typer.Exit(1) from None
