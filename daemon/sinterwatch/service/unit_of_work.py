"""Cause and effect in one transaction: nothing is sent or acknowledged before it is on disk."""

from collections.abc import Callable
from functools import partial

from sinterwatch.journal.journal import Journal
from sinterwatch.journal.outbox import Outbox
from sinterwatch.service.transport import Transport


class UnitOfWork:
    def __init__(self, journal: Journal, outbox: Outbox, transport: Transport) -> None:
        self.journal = journal
        self.outbox = outbox
        self.transport = transport
        self.before_commit: list[Callable[[], None]] = []  # to save state along with its messages
        self._after_commit: list[Callable[[], object]] = []
        self._after_write: list[Callable[[], object]] = []
        self._failures: list[Exception] = []

    def after_commit(self, action: Callable[..., object], *arguments: object) -> None:
        self._after_commit.append(partial(action, *arguments))

    def after_write(self, action: Callable[[], object]) -> None:
        """Unlike `after_commit`, it waits for as long as the disk refuses what is written now."""
        self._after_write.append(action)

    def commit(self, work: Callable[[], None] = lambda: None) -> None:
        """What is staged goes out even if the disk refuses it: an alarm must not wait for space."""
        self._save()
        # The first failure may have freed the reserve, or begun a new file.
        if self.journal.commit(work) or self.journal.commit():
            self._after_commit += self._after_write
            self._after_write.clear()
        self._release()

    def commit_or_discard(self, work: Callable[[], None]) -> bool:
        """Do `work` so that either all of it is on disk, or none of it happened."""
        self.commit()  # what others have staged must outlast a failure
        committed = False
        try:
            committed = self.journal.commit(partial(self._save, work))
        finally:
            if not committed:
                self.outbox.staged.clear()
                self._after_commit.clear()
        self._release()
        return committed

    def take_failures(self) -> list[Exception]:
        """Those of single writes and actions, which did not stop the rest of their commit."""
        failures = self.journal.failures + self._failures
        self.journal.failures, self._failures = [], []
        return failures

    def _save(self, *work: Callable[[], None]) -> None:
        for action in (*work, *self.before_commit):
            action()

    def _release(self) -> None:
        self.outbox.release()
        actions, self._after_commit = self._after_commit, []
        for action in actions:
            try:
                action()
            except Exception as error:
                self._failures.append(error)
