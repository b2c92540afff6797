"""The alarms of the daemon itself."""

from datetime import datetime, timedelta

from sinterwatch.alarms.conditions import DAEMON
from sinterwatch.alarms.table import AlarmTable, alarm_text

NAMES = CONFIG, RESTART, LISTEN, JOURNAL, LOW_DISK, STATE_LOST, ERROR, DELIVERY, HEATS_MISSING = [
    f"{DAEMON}/{condition}"
    for condition in (
        "config",
        "restart",
        "listen",
        "journal",
        "low_disk",
        "state_lost",
        "internal_error",
        "delivery",
        "heats_missing",
    )
]
# These tell of an event, so nothing shows that they are over. They end this long after it,
# and a loss also ends when it is acknowledged.
EVENT_LASTS = {
    STATE_LOST: timedelta(days=1),
    HEATS_MISSING: timedelta(days=1),
    ERROR: timedelta(hours=1),
}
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
        unwritable = "The journal cannot be written, so no history is stored."
        table.hold(JOURNAL, alarm_text("journal", unwritable, free_bytes=free_bytes), now)


def on_state_lost(table: AlarmTable, loss: str, now: datetime) -> None:
    table.raise_alarm(STATE_LOST, alarm_text("state_lost", loss), now)


def on_delivery(table: AlarmTable, problem: str | None, proven: bool, now: datetime) -> None:
    """With neither a problem nor a proof, as at a start, the alarm stays as it is."""
    if problem:
        table.hold(DELIVERY, alarm_text("delivery", f"Messages are not delivered: {problem}."), now)
    elif proven:
        table.release(DELIVERY, now)


def on_session_lost(table: AlarmTable, now: datetime) -> None:
    message = (
        "The broker has lost the daemon's session. Heat records and outcomes that were sent "
        "while the daemon was disconnected may be missing."
    )
    table.raise_alarm(HEATS_MISSING, alarm_text("heats_missing", message), now)


def on_failure(table: AlarmTable, part: str, now: datetime) -> None:
    if not table.is_present(ERROR):
        message = f"The daemon had an internal error in {part}. It is still running."
        table.raise_alarm(ERROR, alarm_text("internal_error", message), now)


def tick(table: AlarmTable, now: datetime) -> None:
    for name, lasts in EVENT_LASTS.items():
        alarm = table.points[name].alarm
        seen = name != ERROR and alarm.state == "acknowledged"
        if alarm.present and (seen or abs(now - alarm.since) >= lasts):
            table.clear(name, now)
