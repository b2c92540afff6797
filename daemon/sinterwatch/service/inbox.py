"""How every other thread reaches the dispatcher: with an input, or a function for it to run."""

import contextlib
import queue
import time
from collections.abc import Callable

from sinterwatch.messages.inputs import Input

MAX_WAITING = 200
MAX_GROUP = 500

Item = Input | Callable[[], object]


class Inbox:
    """Posting never blocks, since paho posts while it holds a lock that the dispatcher needs."""

    def __init__(self) -> None:
        self._queue: queue.SimpleQueue[Item] = queue.SimpleQueue()
        self.post = self._queue.put

    def wait_for_room(self) -> None:
        """For those that can outrun the dispatcher, to call where they hold no lock."""
        while self._queue.qsize() > MAX_WAITING:
            time.sleep(0.005)

    def take(self, timeout: float) -> list[Item]:
        group = []
        with contextlib.suppress(queue.Empty):
            group.append(self._queue.get(timeout=max(timeout, 0)))
            while len(group) < MAX_GROUP:
                group.append(self._queue.get_nowait())
        return group
