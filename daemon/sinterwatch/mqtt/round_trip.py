"""Whether our heartbeats come back, which is the only proof that the broker passes messages on."""

import time
from collections import deque

RETURN_SECONDS = 5


class RoundTrip:
    """Only a heartbeat that the broker confirmed can fail, so a slow or dead link does not."""

    def __init__(self) -> None:
        self.proven = False
        self.failed = False
        self._awaited: deque[bytes] = deque(maxlen=100)
        self._deadline: float | None = None

    @property
    def needs_confirmation(self) -> bool:
        """Whether the next heartbeat goes at QoS 1, which the broker queues for absent clients."""
        return not self.failed and (not self.proven or bool(self._awaited))

    def on_sent(self, payload: str) -> None:
        self._awaited.append(payload.encode())

    def on_confirmed(self) -> None:
        if self._awaited and not self._deadline:
            self._deadline = time.monotonic() + RETURN_SECONDS

    def on_returned(self, payload: bytes) -> bool | None:
        """Whether all earlier ones came back too. None if this is no heartbeat of ours."""
        if payload not in self._awaited:
            return None
        complete = self._awaited[0] == payload and not self.failed
        while self._awaited.popleft() != payload:
            pass
        self.proven, self.failed, self._deadline = True, False, None
        return complete

    def has_just_failed(self) -> bool:
        if self.failed or not self._deadline or time.monotonic() < self._deadline:
            return False
        self.proven, self.failed = False, True
        return True
