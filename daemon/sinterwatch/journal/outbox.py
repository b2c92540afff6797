"""Messages that the broker has not yet acknowledged, in order, and what it should be retaining."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from sinterwatch.journal.journal import Journal

# In a long outage the oldest superseded states give way. Results and events never do.
MAX_SUPERSEDED = 10_000


@dataclass(frozen=True, slots=True)
class OutboxMessage:
    seq: int
    topic: str
    payload: str  # empty clears a retained topic
    retain: bool


class Outbox:
    """A message is staged, committed with its cause, and only then released for sending."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        rows = journal.database.execute("SELECT * FROM outbox ORDER BY seq")
        self.pending = {
            seq: OutboxMessage(seq, topic, text, bool(keep)) for seq, topic, text, keep in rows
        }
        self.retained: dict[str, str] = dict(journal.database.execute("SELECT * FROM retained"))
        self.last_seq = max(self.pending, default=0)
        self.staged: list[OutboxMessage] = []
        self._done: list[int] = []
        journal.on_new_file.append(self._save_all)

    def stage(self, topic: str, payload: str, *, retain: bool = False) -> None:
        message = OutboxMessage(self.last_seq + len(self.staged) + 1, topic, payload, retain)
        self.staged.append(message)
        self._save(message)
        if retain:
            self._save_retained(topic, payload)

    def release(self) -> None:
        for message in self.staged:
            self.pending[message.seq] = message
            self.last_seq = message.seq
            if message.retain and message.payload:
                self.retained[message.topic] = message.payload
            elif message.retain:
                self.retained.pop(message.topic, None)
        self.staged.clear()

    def is_superseded(self, message: OutboxMessage) -> bool:
        return message.retain and message.payload != self.retained.get(message.topic, "")

    def delivered(self, seq: int) -> None:
        if self.pending.pop(seq, None) and not self._journal.cancel(("outbox", seq)):
            self._done.append(seq)

    def restore(self, messages: Collection[OutboxMessage]) -> None:
        """Take back messages that the broker acknowledged, but may have dropped."""
        again = {message.seq: message for message in messages}
        self._done = [seq for seq in self._done if seq not in again]
        self.pending = dict(sorted((self.pending | again).items()))
        for message in messages:
            self._save(message)

    def forget_delivered(self) -> None:
        """Kept apart from `delivered`, so that an acknowledgement costs no commit of its own."""
        for seq in self._done:
            self._journal.write("DELETE FROM outbox WHERE seq = ?", seq)
        self._done.clear()

    def trim(self) -> None:
        if len(self.pending) > MAX_SUPERSEDED:
            superseded = [seq for seq, each in self.pending.items() if self.is_superseded(each)]
            for seq in superseded[:-MAX_SUPERSEDED]:
                self.delivered(seq)

    def reconcile_retained(self, at_broker: Mapping[str, str]) -> None:
        """Stage whatever makes the broker, which now holds `at_broker`, retain what it should."""
        queued = {message.topic for message in (*self.pending.values(), *self.staged)}
        for topic in sorted((at_broker.keys() | self.retained.keys()) - queued):
            if at_broker.get(topic) != self.retained.get(topic):
                self.stage(topic, self.retained.get(topic, ""), retain=True)

    def _save(self, message: OutboxMessage) -> None:
        row = (message.seq, message.topic, message.payload, message.retain)
        sql = "INSERT OR REPLACE INTO outbox VALUES (?, ?, ?, ?)"
        self._journal.write(sql, *row, key=("outbox", message.seq))

    def _save_retained(self, topic: str, payload: str) -> None:
        key = ("retained", topic)
        if payload:
            sql = "INSERT OR REPLACE INTO retained VALUES (?, ?)"
            self._journal.write(sql, topic, payload, key=key)
        else:
            self._journal.write("DELETE FROM retained WHERE topic = ?", topic, key=key)

    def _save_all(self) -> None:
        for message in self.pending.values():
            self._save(message)
        for topic, payload in self.retained.items():
            self._save_retained(topic, payload)
