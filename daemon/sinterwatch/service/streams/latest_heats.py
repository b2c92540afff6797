"""Each converter's last result. A late or corrected old heat never takes a newer one's place."""

from sinterwatch.messages.bof import HeatResult
from sinterwatch.messages.names import escape_name
from sinterwatch.service.unit_of_work import Ledger

TOPICS = "bof/latest/"
UNNAMED = "default"
MOST_CONVERTERS = 16  # a sender that puts heat numbers there must not fill the broker


class LatestHeats:
    def __init__(self, ledger: Ledger) -> None:
        self._outbox = ledger.outbox
        self.restore()

    def restore(self) -> None:
        self._by_topic = {
            topic: HeatResult.model_validate_json(payload)
            for topic, payload in self._outbox.retained.items()
            if topic.startswith(TOPICS)
        }

    def by_converter(self) -> dict[str, HeatResult]:
        return {result.converter or UNNAMED: result for result in self._by_topic.values()}

    def offer(self, result: HeatResult, payload: str) -> bool:
        """Retain the result if it is its converter's newest, and say whether it was."""
        topic = TOPICS + escape_name(result.converter or UNNAMED)
        if topic in self._by_topic and _is_older(result, self._by_topic[topic]):
            return False
        latest = self._by_topic | {topic: result}  # a copy, since other threads read it
        if len(latest) > MOST_CONVERTERS:
            idlest = min(self._by_topic, key=lambda each: latest[each].time)
            del latest[idlest]
            self._outbox.stage(idlest, "", retain=True)
        self._by_topic = latest
        self._outbox.stage(topic, payload, retain=True)
        return True


def _is_older(result: HeatResult, latest: HeatResult) -> bool:
    if result.heat_id == latest.heat_id and result.revision > 1:
        return False
    if result.revision > 1:
        return True
    if result.heat_time and latest.heat_time:
        # A record dated in the future must not hold the place until that day.
        return result.heat_time < min(latest.heat_time, latest.time)
    return False
