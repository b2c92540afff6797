"""The one thread that changes state. It handles a group of inputs, commits, and sends."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager

from sinterwatch.journal.retention import Retention
from sinterwatch.messages.inputs import ClockStep, Failure, Input
from sinterwatch.overview import Overview
from sinterwatch.service.setup import Setup
from sinterwatch.service.streams.base import Context, Stream

log = logging.getLogger(__name__)


TICK_SECONDS = 0.5
PRUNE_SECONDS = 10
CLOCK_STEP_SECONDS = 2  # a greater jump of the wall clock against the steady one is a step


class Dispatcher:
    def __init__(self, setup: Setup, context: Context, streams: Sequence[Stream]) -> None:
        self._instance = setup.instance
        self._streams = streams
        self._work, self._inbox, self._clock = context.work, context.inbox, context.clock
        self._metrics = context.metrics
        self._retention = Retention(self._work.journal, setup.config.journal)
        self._stopped = False
        self._next_tick = self._next_prune = 0.0
        self._ticked_at = self._clock.now()
        self._free_bytes = self._work.journal.reserve.free_bytes()
        self.apply(setup)

    def call[Result](self, function: Callable[[], Result]) -> Result:
        """Run it in the dispatcher's thread, and return once its effects are committed."""
        result: Future[Result] = Future()

        def run() -> None:
            try:
                self._work.after_commit(result.set_result, function())
            except Exception as error:
                result.set_exception(error)

        self._inbox.post(run)
        return result.result(timeout=30)

    def step(self) -> None:
        due = min(self._next_tick, self._next_prune)
        items = self._inbox.take(0.05 if self._stopped else due - time.monotonic())
        if abs(seconds := self._clock.follow()) > CLOCK_STEP_SECONDS:
            log.warning("the system clock has jumped", extra={"seconds": round(seconds)})
            self._dispatch(ClockStep(seconds))
        for item in items:
            if not isinstance(item, Input):
                with self._catching("task"):
                    item()
            elif not self._stopped:
                self._dispatch(item)
        if time.monotonic() >= self._next_tick and not self._stopped:
            self._tick()
        if time.monotonic() >= self._next_prune and not self._stopped:
            with self._catching("pruning"):
                self._prune()
        self._work.commit()
        for error in self._work.take_failures():
            self._report("commit", error)
        with self._catching("sending"):
            self._work.transport.send()

    def apply(self, setup: Setup) -> None:
        for stream in self._streams:
            stream.apply(setup)
        self._work.commit()
        self._work.transport.withdraw_absent(self.overview({}))

    def stop(self) -> None:
        """Stage the last messages. From now on, steps only send."""
        self._tick()
        self._stopped = True
        for stream in self._streams:
            with self._catching(type(stream).__name__):
                stream.stop()

    def close(self) -> None:
        self._work.outbox.forget_delivered()
        self._work.commit()
        self._work.journal.close()

    def overview(self, workers: Mapping[str, bool]) -> Overview:
        """Safe in any thread."""
        overview = Overview(
            time=self._ticked_at,
            instance=self._instance,
            broker_connected=self._work.transport.sending and self._work.transport.receiving,
            delivery_problem=self._work.transport.problem,
            outbox_depth=len(self._work.outbox.pending),
            journal_writable=self._work.journal.writable,
            disk_free_bytes=self._free_bytes,
            workers=workers,
        )
        for stream in self._streams:
            overview = stream.snapshot(overview)
        return overview

    @contextmanager
    def _catching(self, part: str) -> Iterator[None]:
        """One input's failure must not cost the others. What was staged before it still stands."""
        try:
            yield
        except Exception as error:
            self._report(part, error)

    def _report(self, part: str, error: Exception) -> None:
        log.error("internal error", extra={"part": part}, exc_info=error)
        self._metrics.worker_failed("dispatcher")
        # Not caught: a daemon that cannot even raise this alarm is better restarted.
        for stream in self._streams:
            stream.handle(Failure(part))

    def _dispatch(self, item: Input) -> None:
        taken = failed = False
        for stream in self._streams:
            try:
                taken |= stream.handle(item)
            except Exception as error:
                self._report(type(stream).__name__, error)
                failed = True
        if not taken:
            if not failed:
                log.warning("no stream handles this input", extra={"input": type(item).__name__})
            # Without this it would come again for ever, and block the inputs behind it.
            self._work.after_commit(item.ack)

    def _tick(self) -> None:
        work = self._work
        self._next_tick = time.monotonic() + TICK_SECONDS
        self._ticked_at, self._free_bytes = self._clock.now(), work.journal.reserve.free_bytes()
        for stream in self._streams:
            with self._catching(type(stream).__name__):
                stream.tick()
        work.outbox.trim()
        work.outbox.forget_delivered()

    def _prune(self) -> None:
        """One slice in each step, with no pause for as long as more is past the limits."""
        work, retention = self._work, self._retention
        self._next_prune = time.monotonic() + PRUNE_SECONDS
        if work.commit_or_discard(lambda: retention.prune(time.time())) and retention.behind:
            self._next_prune = 0.0
        work.journal.reserve.keep()
