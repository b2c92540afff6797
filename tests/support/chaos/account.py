"""What the plant sent, what it heard back, and each way in which the two can disagree."""

from collections import Counter, defaultdict
from pathlib import Path

from tests.support.plant import EVENTS, REJECTED, RESULTS, STATE, STATUS, broken_chains

ABNORMAL = "strand1/abnormal"
SURE_AFTER = 5  # pallets of one burn in a row, after which the alarm must agree with them


class Account:
    def __init__(self):
        self.heats, self.bad_records = set(), set()
        self.files = {}  # name -> the states that its verdict may have
        self.old_files = set()
        self.burns = []  # one for each run of like pallets
        self.in_a_row = 0  # pallets of the last burn, since the strand last started
        self.stopped = False
        self.alarms = Counter()  # how often a fault has given each of the daemon's own a cause
        self.told = defaultdict(dict)  # topic -> id -> body
        self._changed = []

    def hear(self, topic, body):
        if self.told[topic].setdefault(body["id"], body) != body:
            self._changed.append(f"doubled: two messages on {topic} have the id {body['id']}")

    def missing(self, journal, retained):
        """What may only be late. `journal` runs a query, and `retained` is the broker's."""
        yield from self.unanswered()
        recorded = self._recorded_files(journal)
        for name in (self.files.keys() | self.old_files) - recorded.keys():
            yield f"lost: the journal has no verdict of {name}"
        events = [event for (event,) in journal("SELECT id FROM events ORDER BY seq")]
        if events != list(self.told[EVENTS]):
            yield "lost: the events that were heard are not the journal's, in its order"
        for alarm, event in {each["alarm"]: each for each in self.told[EVENTS].values()}.items():
            kept = retained.get(f"sinterwatch/alarms/{alarm}", {})
            if any(kept.get(field) != event[field] for field in ("state", "occurrence")):
                yield f"falsely normal: the broker does not retain {alarm} as {event['state']}"
        if retained.get(STATE) != next(reversed(self.told[STATE].values()), None):
            yield "falsely normal: the retained state is not the latest"
        if retained.get(STATUS, {}).get("state") != "online":
            yield "lost: the retained status is not online"

    def unanswered(self):
        for sent, topic in ((self.heats, RESULTS), (self.bad_records, REJECTED)):
            for heat in sent - self._answers(topic).keys():
                yield f"lost: {heat} has no answer on {topic}"
        for name in self.files.keys() - self._published_files().keys():
            yield f"lost: no verdict of {name} was published"

    def wrong(self, journal):
        """What no wait can put right. Ask once nothing is missing."""
        yield from self._changed
        counts = {
            "results": self._answers(RESULTS),
            "rejections": self._answers(REJECTED),
            "verdicts": self._published_files(),
            "verdicts in the journal": self._recorded_files(journal),
            "journal rows": Counter(heat for (heat,) in journal("SELECT heat_id FROM heats")),
        }
        for what, counted in counts.items():
            yield from (f"doubled: {key} has {n} {what}" for key, n in counted.items() if n > 1)
        for heat in self.heats - counts["journal rows"].keys():
            yield f"lost: the journal does not hold {heat}"
        yield from broken_chains(self.told[EVENTS].values())
        yield from self._wrong_states()
        yield from self._wrong_alarms()

    def _wrong_states(self):
        for verdict in self.told[STATE].values():
            name, state = Path(verdict["frame"] or "").name, verdict["state"]
            if state not in (self.files.get(name, ()) if name else ["unknown"]):
                yield f"falsely {state}: the state was published from {name or 'no frame'}"

    def _wrong_alarms(self):
        events = self.told[EVENTS].values()
        raised = Counter(event["alarm"] for event in events if event["event"] == "raised")
        for alarm in raised - self.alarms:
            if alarm != ABNORMAL and not alarm.startswith("bof-"):  # single heats raise those
                yield f"false alarm: {alarm}"
        own = [event for event in events if event["alarm"] == ABNORMAL]
        counts = Counter(event["event"] for event in own)
        if counts["raised"] > self.burns.count("under"):
            yield "doubled: one bad burn raised its alarm twice"
        if counts["cleared"] > self.burns[1:].count("normal"):
            yield "falsely normal: the alarm cleared while the burn was bad"
        active = bool(own) and own[-1]["active"]
        if self.stopped and active:
            yield "false alarm: the strand is stopped, and its alarm is not suppressed"
        if self.in_a_row >= SURE_AFTER and active != (self.burns[-1] == "under"):
            kind = "false alarm" if active else "falsely normal"
            yield f"{kind}: the last {self.in_a_row} pallets were {self.burns[-1]}"

    def _answers(self, topic):
        return Counter(body["heat_id"] for body in self.told[topic].values())

    def _published_files(self):
        return _count_names(verdict["frame"] for verdict in self.told[STATE].values())

    def _recorded_files(self, journal):
        rows = journal("SELECT json_extract(message, '$.frame') FROM verdicts")
        return _count_names(path for (path,) in rows)


def _count_names(paths):
    return Counter(path.rpartition("/")[2] for path in paths if path)
