"""Whether the strand is stopped: the plant's word, unless the camera shows it to be wrong."""

from typing import Literal

# A stop that the plant forgot to withdraw must not suppress alarms for ever.
IGNORE_AFTER_SECONDS, IGNORE_AFTER_PALLETS = 300, 5
CONFIRM_SECONDS = 90  # with no pallet: longer than any usual one takes

Status = Literal["running", "stopped", "stop_ignored"]


class StrandState:
    """It has no clock: `now` is seconds on a steady one. Only `status` need outlast a restart."""

    def __init__(self, status: Status, now: float) -> None:
        self.status, self._since, self._pallets = status, now, 0
        self._stop_said_at: float | None = None  # anew, while the signal is ignored

    def on_signal(self, running: bool, now: float, *, repeated: bool = False) -> None:
        """With no signal, pass `running`. A `repeated` one is an old value, delivered again."""
        if running:
            self._enter("running", now)
        elif self.status == "running":
            self._enter("stopped", now)
        elif self.status == "stop_ignored" and not repeated and self._stop_said_at is None:
            self._stop_said_at = now

    def on_pallet(self, now: float) -> None:
        self._pallets += 1
        self._stop_said_at = None
        if (
            self.status == "stopped"
            and self._pallets >= IGNORE_AFTER_PALLETS
            and now - self._since > IGNORE_AFTER_SECONDS
        ):
            self._enter("stop_ignored", now)

    def tick(self, now: float) -> None:
        """A signal that was wrong is believed again only when the camera agrees with it."""
        if self._stop_said_at is not None and now - self._stop_said_at > CONFIRM_SECONDS:
            self._enter("stopped", now)

    def _enter(self, status: Status, now: float) -> None:
        self.status, self._since, self._pallets, self._stop_said_at = status, now, 0, None
