"""An alarm system with a clock of its own, and the news that a plant would bring it."""

from datetime import UTC, datetime, timedelta

from sinterwatch.alarms.settings import AlarmSettings, CameraAlarmSettings
from sinterwatch.alarms.system import AlarmSystem, MonitoredCamera
from sinterwatch.messages.alarms import Command
from sinterwatch.messages.bof import HeatResult, Rejection
from sinterwatch.messages.sinter import Burn, BurnFront, RedLayer, Verdict
from sinterwatch.sinter.health import health_of

START = datetime(2027, 3, 1, tzinfo=UTC)
PALLET_SECONDS = 40
CLASSES = ("normal", "over", "under")
SENDER = {"instance": "test", "origin": "simulated"}
THRESHOLDS = {"too_cold": 0.6, "too_hot": 0.6}
# A letter a pallet: normal, under, over, unfamiliar, unusable, no model, camera fault.
PALLETS = {
    ".": ("good", "normal"),
    "u": ("good", "under"),
    "o": ("good", "over"),
    "?": ("unfamiliar", "unknown"),
    "x": ("unusable", "unknown"),
    "-": ("no_model", "unknown"),
    "!": ("camera_fault", "unknown"),
}


def camera(classes=CLASSES, stream=False, aimed=True, **settings):
    return MonitoredCamera("normal", classes, CameraAlarmSettings(**settings), stream, aimed)


def red_layer(thickness=0.28, peak=950, evenness=0.9):
    burn = {"height": 0.2, "peak_celsius": peak, "mean_celsius": 800}
    zones = [Burn(thickness=thickness * share, **burn) for share in (1, evenness, 0.95)]
    return RedLayer(thickness=thickness, zones=zones, evenness=evenness, **burn)


def burn_front(deviations, **classes):
    """So many standard deviations above normal. `classes` gives the others' own places."""
    places = {"normal": 0} | (classes or {"under": 4, "over": -3})
    return BurnFront(
        height=0.35 + 0.04 * deviations,
        deviations={name: deviations - place for name, place in places.items()},
    )


def verdict(letter, layer=None, **fields):
    quality, state = PALLETS[letter]
    known = {"camera": "strand1", "frame_time": START, "quality": quality, "state": state}
    return Verdict(red_layer=layer, **SENDER | known | fields)


def heat_result(heat_id, cold=0.1, hot=0.1, **fields):
    probabilities = {"within_15": 1 - cold - hot, "too_cold": cold, "too_hot": hot}
    usual = {
        "converter": "A",
        "labels": {label: chance > 0.5 for label, chance in probabilities.items()},
        "expected_error_celsius": 30 * (hot - cold),
        "quality": "good",
        "model": "bof-1",
    }
    lists = {"no_skill": [], "missing": [], "out_of_range": []}
    return HeatResult(
        heat_id=str(heat_id), probabilities=probabilities, **SENDER | usual | lists | fields
    )


class ControlRoom:
    """Each method returns what it heard, as `alarm event` lines. `heard` keeps it all whole."""

    def __init__(self, watched=None, **settings):
        self.now = START
        self.heard = []
        self.settings = AlarmSettings(**settings)
        self.cameras = {"strand1": watched or camera()}
        self.has_bof = True
        self.system = AlarmSystem(self.settings, self.cameras, self.has_bof, None, self.now)

    def __getitem__(self, name):
        return {alarm.alarm: alarm for alarm in self.system.alarms()}[name]

    def hear(self, transitions):
        self.heard += transitions
        return [f"{transition.alarm} {transition.event}" for transition in transitions]

    def tell(self, method, *news):
        return self.hear(getattr(self.system, method)(*news, self.now))

    def wait(self, seconds):
        self.now += timedelta(seconds=seconds)
        return self.tell("tick")

    def pallets(self, letters, layer=None, seconds=PALLET_SECONDS, **fields):
        lines = []
        for letter in letters:
            lines += self.wait(seconds) + self.tell("on_verdict", verdict(letter, layer, **fields))
        return lines

    def health(self, condition):
        return self.tell("on_health", "strand1", health_of(condition))

    def strand(self, running):
        return self.tell("on_strand", "strand1", running)

    def heat(self, heat_id, thresholds=THRESHOLDS, implausible=(), **fields):
        return self.tell("on_heat", heat_result(heat_id, **fields), thresholds, implausible)

    def reject(self, converter=None):
        return self.tell(
            "on_rejection", Rejection(reason="no heat_id", converter=converter, **SENDER)
        )

    def command(self, action, alarm="strand1/abnormal", **fields):
        """Returns the refusal, if any."""
        usual = {"id": "1", "time": self.now, "user": "shift-a", "action": action, "alarm": alarm}
        refusal, transitions = self.system.execute(Command(**usual | fields), self.now)
        self.hear(transitions)
        return refusal

    def reload(self, **settings):
        self.settings = AlarmSettings(**settings)
        return self.tell("reconfigure", self.settings, self.cameras, self.has_bof)

    def restart(self):
        saved = self.system.snapshot()
        self.system = AlarmSystem(self.settings, self.cameras, self.has_bof, saved, self.now)
        return self.wait(0)

    def step_clock(self, seconds):
        self.system.clock_stepped(seconds)
        return self.wait(seconds)
