"""The alarms of the daemon itself."""

from datetime import datetime

from sinterwatch.alarms.conditions import DAEMON
from sinterwatch.alarms.table import AlarmTable, alarm_text

NAMES = CONFIG, JOURNAL, LOW_DISK = [f"{DAEMON}/{c}" for c in ("config", "journal", "low_disk")]
DISK_DEAD_BAND = 1.2


def on_disk(table: AlarmTable, free_bytes: int, journal_writable: bool, now: datetime) -> None:
    free, limit = free_bytes / 1e6, table.settings.low_disk_megabytes
    message = f"The state folder's disk has {free:.0f} MB free."
    table.follow(
        LOW_DISK,
        True if free < limit else False if free >= DISK_DEAD_BAND * limit else None,
        lambda: alarm_text("low_disk", message, free_bytes=free_bytes),
        now,
    )
    if journal_writable:
        table.release(JOURNAL, now)
    else:
        unwritable = "The journal cannot be written, so no history is being kept."
        table.hold(JOURNAL, alarm_text("journal", unwritable, free_bytes=free_bytes), now)
