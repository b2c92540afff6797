"""Progress of long work, on standard error."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial

from rich.console import Console
from rich.progress import Progress

SECONDS_BETWEEN_LINES = 10

console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def say(text: str) -> None:
    console.print(text)


def track[Item](items: Iterable[Item], task: str, total: int) -> Iterator[Item]:
    """Yield the items, with a bar on a terminal and an occasional line in a log."""
    with counting(task, total) as advance:
        for item in items:
            yield item
            advance()


@contextmanager
def counting(task: str, total: int | None = None) -> Iterator[Callable[[], None]]:
    """As `track`, for steps that are not one loop's. Call what it gives after each."""
    if console.is_terminal:
        # Output that is piped elsewhere must not be drawn above the bar.
        with Progress(console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
            yield partial(bar.advance, bar.add_task(task, total=total))
        return
    done, last_line = 0, time.monotonic()

    def advance() -> None:
        nonlocal done, last_line
        done += 1
        if time.monotonic() - last_line > SECONDS_BETWEEN_LINES:
            say(f"{task}: {done}" + (f" of {total}" if total else ""))
            last_line = time.monotonic()

    yield advance
