"""Runs the workers, and is the one place where their failures are caught."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from sinterwatch.errors import InputError

log = logging.getLogger(__name__)

# Counted in checks, half a second apart, so that a suspended machine does not look stuck.
CHECKS_UNTIL_SUSPECT, CHECKS_UNTIL_STUCK = 30, 60
MAX_FAILURES_IN_A_ROW = 5


class WorkerError(Exception):
    """A worker cannot recover, so the process must end and be restarted."""


@dataclass
class _Worker:
    progress: Callable[[], object] | None
    may_refuse: bool
    stopping: threading.Event = field(default_factory=threading.Event)
    thread: threading.Thread | None = None
    steps: int = 0
    last_progress: object = None
    idle_checks: int = 0


class Supervisor:
    def __init__(self, on_failure: Callable[[str], None]) -> None:
        self._on_failure = on_failure
        self._workers: dict[str, _Worker] = {}
        self._fatal: Exception | None = None

    def start(
        self,
        name: str,
        step: Callable[[], object],
        *,
        restart: bool = True,
        may_refuse: bool = False,
        progress: Callable[[], object] | None = None,
    ) -> None:
        """Call `step` again and again. One that blocks shows life by a changing `progress`.

        With `may_refuse`, an InputError means that the config cannot work, and ends the daemon.
        """
        worker = _Worker(progress, may_refuse)
        worker.thread = threading.Thread(
            target=self._run, args=(name, worker, step, restart), name=name, daemon=True
        )
        self._workers = self._workers | {name: worker}
        worker.thread.start()

    def check(self) -> None:
        """Call twice a second. Raises where the process must end."""
        if self._fatal:
            raise self._fatal
        for name, worker in self._workers.items():
            progress = worker.progress() if worker.progress else worker.steps
            worker.idle_checks = worker.idle_checks + 1 if progress == worker.last_progress else 0
            worker.last_progress = progress
            if worker.idle_checks >= CHECKS_UNTIL_STUCK:
                raise WorkerError(f"the worker {name} is stuck")

    def alive(self) -> dict[str, bool]:
        return {name: w.idle_checks < CHECKS_UNTIL_SUSPECT for name, w in self._workers.items()}

    def stop(self, *names: str, wake: Callable[[], object] = lambda: None) -> None:
        workers = [self._workers[name] for name in names if name in self._workers]
        for worker in workers:
            worker.stopping.set()
        wake()
        for worker in workers:
            if worker.thread:
                worker.thread.join(timeout=5)

    def _run(self, name: str, worker: _Worker, step: Callable[[], object], restart: bool) -> None:
        failures = 0
        while not worker.stopping.is_set():
            try:
                step()
            except (Exception, SystemExit) as error:
                if worker.may_refuse and isinstance(error, InputError):
                    self._fatal = error
                    return
                log.exception("worker failed", extra={"worker": name})
                self._on_failure(name)
                failures += 1
                if not restart or failures >= MAX_FAILURES_IN_A_ROW:
                    self._fatal = WorkerError(f"the worker {name} has failed")
                    return
                worker.stopping.wait(1)
            else:
                failures = 0
                worker.steps += 1
