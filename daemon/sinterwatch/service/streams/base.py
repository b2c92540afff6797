"""What a stream is, and what it may use."""

from dataclasses import dataclass
from typing import Protocol

from sinterwatch.archive.writer import ArchiveWriter
from sinterwatch.messages.inputs import Input
from sinterwatch.metrics.counters import Metrics
from sinterwatch.overview import Overview
from sinterwatch.service.clock import Clock
from sinterwatch.service.inbox import Inbox
from sinterwatch.service.setup import Setup
from sinterwatch.service.unit_of_work import UnitOfWork


@dataclass(frozen=True)
class Context:
    work: UnitOfWork
    inbox: Inbox
    clock: Clock
    metrics: Metrics
    archive: ArchiveWriter


class Stream(Protocol):
    """All but `snapshot` run in the dispatcher's thread, which commits what they stage."""

    def handle(self, item: Input) -> bool:
        """Every stream is offered every input. Say whether this one took it, and will ack it."""

    def tick(self) -> None:
        """Called twice a second."""

    def apply(self, setup: Setup) -> None:
        """Called at the start, and at each reload."""

    def snapshot(self, overview: Overview) -> Overview:
        """Add this stream's part. Any thread may call it, so read only values replaced whole."""

    def stop(self) -> None:
        """Stage the last messages. No input or tick follows."""
