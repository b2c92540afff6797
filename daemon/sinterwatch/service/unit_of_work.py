"""Cause and effect in one transaction: nothing is sent or acknowledged before it is on disk."""

from collections.abc import Callable
from functools import partial

from sinterwatch.journal.journal import Journal
from sinterwatch.journal.outbox import Outbox
from sinterwatch.messages.envelope import Message


class Ledger:
    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self.outbox = Outbox(journal)
        self._afterwards: list[Callable[[], object]] = []

    def publish(self, topic: str, message: Message, *, retain: bool = False) -> str:
        payload = message.model_dump_json()
        self.outbox.stage(topic, payload, retain=retain)
        return payload

    def afterwards(self, action: Callable[..., object], *arguments: object) -> None:
        self._afterwards.append(partial(action, *arguments))

    def commit(self) -> None:
        """What is staged goes out even if the disk refuses it: an alarm must not wait for space."""
        if not self.journal.commit():
            self.journal.commit()  # the failure may have freed the reserve, or begun a new file
        self._release()

    def commit_or_forget(self, work: Callable[[], None]) -> bool:
        """Do `work` so that either all of it is on disk, or none of it happened."""
        if self.journal.commit(work):
            self._release()
            return True
        self.outbox.discard_staged()
        self._afterwards.clear()
        return False

    def _release(self) -> None:
        self.outbox.release()
        actions, self._afterwards = self._afterwards, []
        for action in actions:
            action()
