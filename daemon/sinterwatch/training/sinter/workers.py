"""Work on many frames at once, so that decoding one overlaps the network's run on another."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import joblib

from sinterwatch.progress import track

MAX_THREADS = 8  # each holds a decoded frame


@contextmanager
def thread_pool() -> Iterator[ThreadPoolExecutor]:
    """A thread for each core that this process may use. An error drops the work not yet begun."""
    pool = ThreadPoolExecutor(min(joblib.cpu_count(), MAX_THREADS))
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def in_parallel[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item], task: str
) -> Iterator[Result]:
    """Results in order, with their progress shown."""
    with thread_pool() as pool:
        yield from track(pool.map(work, items), task, len(items))
