"""What the service needs of a transport. MQTT is the one that exists."""

from collections.abc import Callable, Collection, Mapping
from typing import Protocol

from sinterwatch.messages.envelope import Message
from sinterwatch.overview import Overview


class Transport(Protocol):
    @property
    def workers(self) -> Mapping[str, Callable[[], None]]: ...  # by thread name; they post inputs
    @property
    def sending(self) -> bool: ...
    @property
    def receiving(self) -> bool: ...
    @property
    def delivering(self) -> bool: ...  # a round trip has proven it
    @property
    def problem(self) -> str | None: ...  # why not, where the other end is there but refuses
    @property
    def idle(self) -> bool: ...  # all that was staged has been delivered

    def look_for(self, alarms: Collection[str]) -> None: ...  # for the first RetainedAlarms
    def stage(self, message: Message) -> None: ...  # into the outbox, for the next commit
    def retained[M: Message](self, kind: type[M]) -> list[M]: ...  # what a late reader would get
    def withdraw(self, message: Message) -> None: ...  # stop retaining it
    def withdraw_absent(self, overview: Overview) -> None: ...  # and all that this does not show
    def send(self) -> None: ...  # what is committed, and a heartbeat when one is due
    def send_picture(self, camera: str, jpeg: bytes) -> None: ...  # now or never
    def sign_off(self) -> None: ...
    def close(self) -> None: ...
