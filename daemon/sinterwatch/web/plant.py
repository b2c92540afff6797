"""What the web interface needs of the running daemon. It calls these from threads of its own."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from sinterwatch.messages.alarms import Command, CommandReply
from sinterwatch.overview import Overview
from sinterwatch.signals.settings import Signal


class Plant(Protocol):
    def overview(self) -> Overview:
        """The latest one, without waiting. It is renewed at least once a second."""

    def command(self, command: Command) -> CommandReply:
        """Obey or refuse, and record which. The next overview shows the effect."""

    def record_action(self, user: str, action: str, detail: str) -> None:
        """Put what a person did into the log and the journal."""

    def signals(self) -> Sequence[Signal]:
        """Those of the config that runs."""

    def configured_model(self, camera: str) -> Path | None:
        """The bundle that the config names, whatever has been promoted since."""

    def validate_model(self, camera: str, bundle: Path) -> object:
        """Raise InputError unless this camera could run the bundle."""
