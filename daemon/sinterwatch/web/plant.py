"""What the page needs of the running daemon. It calls these from threads of its own."""

from pathlib import Path
from typing import Protocol

from sinterwatch.messages.alarms import Command, CommandReply
from sinterwatch.overview import Overview


class Plant(Protocol):
    def overview(self) -> Overview:
        """The latest one, without waiting. It is renewed at least once a second."""

    def command(self, command: Command) -> CommandReply:
        """Obey or refuse, and record which. The next overview shows the effect."""

    def record_action(self, user: str, action: str, detail: str) -> None:
        """Put what a person did into the log and the journal."""

    def configured_model(self, camera: str) -> Path | None:
        """The bundle that the config names, whatever has been promoted since."""

    def validate_model(self, camera: str, bundle: Path) -> object:
        """Raise InputError unless this camera could run the bundle."""
