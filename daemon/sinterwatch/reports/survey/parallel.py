"""Work ahead on other threads, in order and in bounded memory."""

from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice, repeat, takewhile

BATCH = 4  # handing over each frame alone would cost as much as the gate does


def ordered_map[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Generator[Result]:
    with ThreadPoolExecutor(threads) as pool:
        yield from pool.map(work, items, buffersize=threads + 1)


def read_ahead[Item](items: Iterator[Item]) -> Generator[Item]:
    """The same items, made on another thread. Close this before closing their source."""
    batches = ordered_map(lambda count: list(islice(items, count)), repeat(BATCH), threads=1)
    try:
        for batch in takewhile(len, batches):
            yield from batch
    finally:
        batches.close()
