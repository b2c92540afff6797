"""Each converter's last result. A late or corrected old heat never takes a newer one's place."""

from datetime import datetime

from sinterwatch.messages.bof import DEFAULT_CONVERTER, HeatResult, LatestResult
from sinterwatch.service.transport import Transport

MAX_CONVERTERS = 16  # a sender that puts heat numbers there must not fill the broker


class LatestHeats:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self.restore()

    def restore(self) -> None:
        self.by_converter = {r.converter_name: r for r in self._transport.retained(LatestResult)}

    def offer(self, result: HeatResult) -> bool:
        """Retain the result if it is its converter's newest, and say whether it was."""
        new, old = LatestResult(**dict(result)), self.by_converter
        current, nameless = old.get(new.converter_name), old.get(DEFAULT_CONVERTER)
        if nameless and nameless is not current and _names_converter(new, nameless):
            if current and _time(nameless) < _time(current):
                return False
            self._transport.withdraw(nameless)
            old = {name: each for name, each in old.items() if each is not nameless}
        elif current and _is_older(new, current):
            return False
        latest = old | {new.converter_name: new}  # a copy, since other threads read it
        if len(latest) > MAX_CONVERTERS:
            self._transport.withdraw(latest.pop(min(old, key=lambda name: old[name].time)))
        self.by_converter = latest
        self._transport.stage(new)
        return True


def _names_converter(result: HeatResult, earlier: HeatResult) -> bool:
    return result.revision > 1 and (earlier.heat_id, earlier.converter) == (result.heat_id, None)


def _time(result: HeatResult) -> datetime:
    return min(result.heat_time or result.time, result.time)


def _is_older(result: HeatResult, latest: HeatResult) -> bool:
    if result.heat_id == latest.heat_id and result.revision > 1:
        return False
    if result.revision > 1:
        return True
    if result.heat_time and latest.heat_time:
        # A record dated in the future must not hold the place until that day.
        return result.heat_time < min(latest.heat_time, latest.time)
    return False
