"""Clear faces of the simulated strand, taken through a model to the alarms that they raise."""

from dataclasses import dataclass

from sinterwatch.simulator.scene import Scene
from sinterwatch.simulator.truth import discharges
from sinterwatch.sinter.health import health_of
from sinterwatch.sinter.settings import WatchSettings
from sinterwatch.sinter.verdicts import VerdictBuilder
from tests.support.alarms import START, ControlRoom

PALLETS = 16


@dataclass(frozen=True)
class Case:
    query: str  # of a sim:// address
    state: str | None  # what `abnormal` must say, or None where it must stay quiet
    health: str = "ok"
    moved: float = 0  # the face, downward, as a share of the picture

    def frames(self, options):
        """`options` already has the query."""
        corners = tuple((x, y + self.moved) for x, y in options.corners)
        options = options.model_copy(update={"corners": corners, "pallets": PALLETS})
        scene = Scene(options)
        return [scene.frame(each, each.ideal, START) for each in list(discharges(options))[1:]]


CASES = {
    "far under": Case("states=under&contrast=1.4", "under"),
    "far over": Case("states=over&contrast=0.5", "over"),
    "under, fouled window": Case("states=under&faults=fouling:0", "under", "fouling"),
    "over, fouled window": Case("states=over&faults=fouling:0", "over", "fouling"),
    "normal, fouled window": Case("states=normal&faults=fouling:0", None, "fouling"),
    "normal, fouling not yet found": Case("states=normal&faults=fouling:0", None),
    "normal, covered": Case("states=normal&faults=covered:0", None),
    "normal, saturated": Case("states=normal&faults=saturated:0", None, "saturated"),
    "normal, camera moved up": Case("states=normal", None, moved=0.08),
    "normal, camera moved down": Case("states=normal", None, moved=-0.05),
}


def raised_by(recogniser, frames, health="ok"):
    """By condition: the number of the pallet that first raised it, and the alarm."""
    settings, room, raised = WatchSettings(face=recogniser.face), ControlRoom(), {}
    builder = VerdictBuilder("test", "simulated", settings, recogniser, 180, "strand1")
    for number, frame in enumerate(frames, start=1):
        for alarm in room.system.on_verdict(builder.verdict(frame, health_of(health)), START):
            if alarm.event == "raised":
                raised.setdefault(alarm.alarm.removeprefix("strand1/"), (number, alarm))
    return raised
