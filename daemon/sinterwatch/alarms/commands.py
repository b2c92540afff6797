"""What an operator may do to an alarm."""

from datetime import datetime, timedelta

from sinterwatch.alarms.table import AlarmTable, format_duration
from sinterwatch.messages.alarms import Command

DEFAULT_SHELVING_SECONDS = 3600


def execute(command: Command, table: AlarmTable, now: datetime) -> str | None:
    """Returns why the command is refused, if it is."""
    age, limit = (now - command.time).total_seconds(), table.settings.stale_command_seconds
    if abs(age) > limit:
        how = "stale" if age > 0 else "from the future"
        return (
            f"the command is {how}: its time differs from the daemon's clock by more than "
            f"{format_duration(limit)}"
        )
    if not (point := table.points.get(command.alarm)):
        return f"no alarm is named {command.alarm!r}: write the name as SOURCE/CONDITION"
    alarm = point.alarm
    # Unshelving can hide nothing, so it does not matter which occurrence the operator saw.
    if command.action != "unshelve" and command.occurrence not in (None, alarm.occurrence):
        return f"the alarm is at occurrence {alarm.occurrence}, not {command.occurrence}"

    state = alarm.state.replace("_", " ")
    match command.action:
        case "acknowledge":
            if alarm.acknowledged:
                return f"there is nothing to acknowledge: the alarm is {state}"
            table.record(point.acknowledge(command.user, now))
        case "shelve":
            shift = table.settings.shift_hours * 3600
            seconds = command.seconds or min(DEFAULT_SHELVING_SECONDS, shift)
            if seconds > shift:
                return f"an alarm can be shelved for one shift at most, which is {shift:.0f} s"
            if point.out_of_service:
                return f"there is nothing to shelve: the alarm is {state}"
            table.record(point.shelve(now + timedelta(seconds=seconds), command.user, now))
        case "unshelve":
            if not alarm.shelved_until:
                return f"there is nothing to unshelve: the alarm is {state}"
            table.record(point.unshelve(command.user, now))
    return None
