"""An asyncio loop as one of the supervisor's workers."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from typing import Any

Job = Callable[[], Coroutine[Any, Any, None]]


class EventLoop:
    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._jobs: dict[asyncio.Task[None], Job] = {}
        self._running = threading.Lock()

    def run(self, coroutine: Coroutine[Any, Any, object]) -> None:
        with self._running:
            self._loop.run_until_complete(coroutine)

    def keep(self, job: Job) -> None:
        """Run it during each step. If it fails, that step raises its error, and it starts anew."""
        self._jobs[self._loop.create_task(job())] = job

    def step(self) -> None:
        self.run(asyncio.sleep(0.5))
        for task in [task for task in self._jobs if task.done()]:
            self.keep(self._jobs.pop(task))
            task.result()

    def close(self) -> None:
        """Call it once the steps have ended. Tasks get a moment to say goodbye."""
        if self._running.locked():
            return
        if tasks := asyncio.all_tasks(self._loop):
            for task in tasks:
                task.cancel()
            self.run(asyncio.wait(tasks, timeout=1))
        self._loop.close()
