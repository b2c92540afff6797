"""Work on many frames at once, so that decoding one overlaps the network's run on another."""

import warnings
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


@contextmanager
def fitting_pool() -> Iterator[ThreadPoolExecutor]:
    """For scikit-learn. Its threads empty each other's warning filters, and it then complains."""
    with warnings.catch_warnings(record=True) as heard, thread_pool() as pool:
        yield pool
    for each in heard:
        if "sklearn.utils.parallel.delayed" not in str(each.message):
            warnings.warn_explicit(each.message, each.category, each.filename, each.lineno)


def in_parallel[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item], task: str
) -> Iterator[Result]:
    """Results in order, with their progress shown."""
    with thread_pool() as pool:
        yield from track(pool.map(work, items), task, len(items))
