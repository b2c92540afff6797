"""What the state folder remembers of the broker: its claim to the prefix, and its session."""

import logging
import threading
from datetime import timedelta
from pathlib import Path

from pydantic import BaseModel, ValidationError

from sinterwatch.disk.atomic import write_atomically
from sinterwatch.disk.versions import check_json_version
from sinterwatch.messages.envelope import UtcTime, utc_now
from sinterwatch.messages.service import Claim
from sinterwatch.mqtt.settings import MqttSettings

log = logging.getLogger(__name__)

FILE_NAME = "mqtt.json"
FORMAT_VERSION = 1
# Or a trial from before the plant's daemon was installed would be senior to it for ever.
CLAIM_LIFETIME = timedelta(days=7)


class BrokerRecord(BaseModel):
    format_version: int = FORMAT_VERSION
    address: str  # of the broker and the prefix
    instance: str
    claim: Claim | None = None
    held_at: UtcTime | None = None
    session: str | None = None
    subscribed: bool = False  # the broker should have a session that keeps heats for us
    laboratory_subscribed: bool = False  # and one that keeps laboratory results

    @property
    def current_claim(self) -> Claim | None:
        return self.claim if self.held_at and utc_now() - self.held_at < CLAIM_LIFETIME else None


class RecordFile:
    """Apart from the journal, so that it outlasts a corrupt one and commands can use it."""

    def __init__(self, state_dir: Path, settings: MqttSettings, instance: str) -> None:
        self._path = state_dir / FILE_NAME
        self._lock = threading.Lock()
        address = f"{settings.host}:{settings.port}/{settings.prefix}"
        self.record = BrokerRecord(address=address, instance=instance)
        if (saved := self._read()) and saved.address == address:
            claim = saved.claim if same_place(saved.instance, instance) else None
            self.record = saved.model_copy(update={"instance": instance, "claim": claim})

    def update(self, **changes: object) -> None:
        with self._lock:
            self.record = self.record.model_copy(update=changes)
            try:
                write_atomically(self._path, self.record.model_dump_json().encode())
            except OSError as error:  # the retained status holds the claim too
                log.warning("claim to the prefix not saved", extra={"cause": str(error)})

    def _read(self) -> BrokerRecord | None:
        try:
            check_json_version(self._path, text := self._path.read_bytes(), FORMAT_VERSION)
            return BrokerRecord.model_validate_json(text)
        except OSError, ValidationError:
            return None


def same_place(one: str, other: str) -> bool:
    """Whether two instances have one machine and state folder, whatever the host's name was."""
    return one.rpartition("-")[2] == other.rpartition("-")[2]


def rank(claim: Claim | None) -> tuple[float, ...]:
    """The latest take-over wins, then the oldest claim. Any claim wins over none."""
    if claim is None:
        return ()
    return (1, claim.since.timestamp()) if claim.taken_over else (0, -claim.since.timestamp())
