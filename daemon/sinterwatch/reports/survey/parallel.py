"""Work ahead on other threads, in order and in bounded memory."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice, repeat, takewhile
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

BATCH = 4  # handing over each frame alone would cost as much as the gate does


def ordered_map(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Generator[Result, None, None]:
    """Unlike an executor's `map`, it takes an item only when there is room for its result."""
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            pending.append(pool.submit(work, item))
            while pending and (len(pending) > threads + 1 or pending[0].done()):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def read_ahead(items: Iterator[Item]) -> Generator[Item, None, None]:
    """The same items, made on another thread. Close this before closing their source."""
    batches = ordered_map(lambda count: list(islice(items, count)), repeat(BATCH), threads=1)
    try:
        for batch in takewhile(len, batches):
            yield from batch
    finally:
        batches.close()
