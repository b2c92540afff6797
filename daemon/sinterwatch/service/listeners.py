"""Starts each server, and tries again for as long as its address is busy or not yet up."""

import logging
import socket
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass

from sinterwatch.settings import Address

log = logging.getLogger(__name__)

RETRY_SECONDS = 2
FIRST_LOOKUP_SECONDS = 2


@dataclass
class _Listener:
    address: Address
    start: Callable[[Address], None]
    lookup: Future[Address]
    problem: str | None = None
    next_attempt: float = 0.0


class Listeners:
    """Use it from one thread. No call waits long for a name server."""

    def __init__(self, report: Callable[[str | None], None]) -> None:
        """`report` hears what cannot listen, or None, at the first `retry` and at each change."""
        self._report = report
        self._reported: str | None = ""
        self._waiting: dict[str, _Listener] = {}

    def add(
        self, section: str, address: Address, start: Callable[[Address], None], *, retry: bool
    ) -> None:
        """`start` gets a numeric address. It raises OSError if it cannot listen there."""
        self._waiting[section] = listener = _Listener(address, start, _look_up(address))
        wait([listener.lookup], FIRST_LOOKUP_SECONDS)
        self._attempt(section, listener)
        if not retry:
            self._waiting.pop(section, None)

    def retry(self) -> None:
        """Call this often."""
        for section, listener in list(self._waiting.items()):
            if time.monotonic() >= listener.next_attempt:
                self._attempt(section, listener)
        problem = "; ".join(each.problem for each in self._waiting.values() if each.problem) or None
        if problem != self._reported:
            self._reported = problem
            self._report(problem)

    def _attempt(self, section: str, listener: _Listener) -> None:
        listener.next_attempt = time.monotonic() + RETRY_SECONDS
        if listener.lookup.done():
            try:
                listener.start(listener.lookup.result())
            except OSError as error:
                cause = error.strerror or str(error)
                listener.lookup = _look_up(listener.address)
            else:
                if listener.problem:
                    log.info("listening now", extra={"address": str(listener.address)})
                del self._waiting[section]
                return
        elif listener.problem:
            return
        else:
            cause = "the name server has not answered"
        problem = f"{section}.listen = {listener.address} ({cause})"
        if problem != listener.problem:
            log.warning("cannot listen", extra={"cause": problem})
            listener.problem = problem


def _look_up(address: Address) -> Future[Address]:
    found: Future[Address] = Future()

    def run() -> None:
        try:
            answers = socket.getaddrinfo(*address, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError) as error:  # the second is for a malformed name
            found.set_exception(OSError(getattr(error, "strerror", None) or str(error)))
        else:
            *_, (host, *_) = min(answers, key=lambda answer: answer[0] != socket.AF_INET)
            found.set_result(address if ":" in address.host else Address(str(host), address.port))

    # Not an executor, whose threads would hold up the exit.
    threading.Thread(target=run, name="listen-lookup", daemon=True).start()
    return found
