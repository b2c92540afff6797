"""The messages that wait for their turn, or for the model or the disk to come back."""

import logging
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from sinterwatch.bof.records import BadRecord, refuse_oversize
from sinterwatch.messages.inputs import RecordsInput

log = logging.getLogger(__name__)

# Only for messages that are not durable. The sender limits how many it leaves unacknowledged.
MAX_MESSAGES = 10_000
MAX_BYTES = 32_000_000


@dataclass(frozen=True, eq=False)
class WaitingMessage:
    item: RecordsInput
    received: float  # by the monotonic clock
    refusal: BadRecord | None  # of an oversize message, whose payload was not kept
    failed: set[int] = field(default_factory=set)  # its records that have raised an exception


class WaitingRecords:
    """First in, first out. A durable message is never dropped: it would stay unacknowledged."""

    def __init__(self) -> None:
        self.dropped = 0  # the caller resets it, once it has reported them
        self._messages: deque[WaitingMessage] = deque()
        self._count = self._bytes = 0  # of those that are not durable

    def __len__(self) -> int:
        return len(self._messages)

    def seconds_waited(self, now: float) -> float:
        """By the oldest message."""
        return now - self._messages[0].received if self._messages else 0

    def add(self, item: RecordsInput) -> None:
        if refusal := refuse_oversize(item.payload):
            item = replace(item, payload=b"")
        self._messages.append(WaitingMessage(item, time.monotonic(), refusal))
        self._account(item, +1)
        while self._count > MAX_MESSAGES or self._bytes > MAX_BYTES:
            self._drop_oldest()

    def take(self) -> WaitingMessage:
        message = self._messages.popleft()
        self._account(message.item, -1)
        return message

    def put_back(self, messages: Sequence[WaitingMessage]) -> None:
        self._messages.extendleft(reversed(messages))
        for message in messages:
            self._account(message.item, +1)

    def _drop_oldest(self) -> None:
        oldest = next(each for each in self._messages if not each.item.durable)
        self._messages.remove(oldest)
        self._account(oldest.item, -1)
        if not self.dropped:
            log.error("records sent at QoS 0 are dropped: too many are waiting")
        self.dropped += 1

    def _account(self, item: RecordsInput, sign: int) -> None:
        if not item.durable:
            self._count += sign
            self._bytes += sign * len(item.payload)
