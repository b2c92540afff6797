"""The alarms of one camera and the strand that it watches."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from sinterwatch.alarms.rules import wording
from sinterwatch.alarms.rules.votes import (
    FINE,
    Ballot,
    Limits,
    Pool,
    Vote,
    faults,
    judge_layer,
    tally,
)
from sinterwatch.alarms.settings import CameraAlarmSettings
from sinterwatch.alarms.state_machine import AlarmText
from sinterwatch.alarms.table import AlarmTable, SilenceTimer
from sinterwatch.messages.names import escape_name
from sinterwatch.messages.sinter import Health, Verdict

NEED_A_MODEL = ("abnormal", "unfamiliar")
NEED_A_CLEAR_FACE = ("red_layer", "uneven")
NEED_A_RUNNING_STRAND = ("abnormal", "red_layer", "uneven", "unfamiliar", "no_verdict")
OF_THE_EQUIPMENT = ("camera_fault", "fouling", "camera_changed", "model")

# Design values, for want of anything better. A model knows the plant's own idea of normal.
THICKNESS_WITHOUT_A_MODEL = (0.15, 0.4)


@dataclass(frozen=True)
class MonitoredCamera:
    normal: str
    classes: Sequence[str]  # none without a model
    settings: CameraAlarmSettings
    many_frames_a_pallet: bool = False  # every frame of a stream is classified
    aimed: bool = True  # the face's corners are known, so thickness is a share of the bed

    @property
    def thickness_limits(self) -> Limits:
        usual = THICKNESS_WITHOUT_A_MODEL if self.aimed and not self.classes else None
        return self.settings.thickness_limits or usual

    def why_unavailable(self, condition: str) -> str | None:
        if condition in NEED_A_MODEL and not self.classes:
            return "Not watched: this camera has no model."
        if condition in NEED_A_CLEAR_FACE and self.many_frames_a_pallet:
            return 'Not watched: most frames show dust. It needs select = "key-frame".'
        if condition in NEED_A_CLEAR_FACE and not self.aimed:
            has_limits = self.thickness_limits or self.settings.peak_limits_celsius
            if not (has_limits and condition == "red_layer"):
                return "Not watched: this camera has no face.corners."
        return None


@dataclass
class CameraMemory:
    votes: dict[str, list[Vote]] = field(default_factory=dict)  # by condition, oldest first
    strand_running: bool = True


class CameraRules:
    def __init__(
        self,
        name: str,
        camera: MonitoredCamera,
        memory: CameraMemory,
        table: AlarmTable,
        now: datetime,
    ) -> None:
        self.camera = camera
        self.memory = memory
        self.silence = SilenceTimer(now)
        self.names = {
            condition: f"{escape_name(name)}/{condition}"
            for condition in (*NEED_A_RUNNING_STRAND, *OF_THE_EQUIPMENT)
        }
        self._table = table
        self._pool = Pool()
        self._latest: Verdict | None = None

    def configure(self, camera: MonitoredCamera, now: datetime) -> None:
        self.camera = camera
        for condition, name in self.names.items():
            if unavailable := camera.why_unavailable(condition):
                self.memory.votes.pop(condition, None)
            self._table.configure(name, now, unavailable=unavailable)

    def on_verdict(self, verdict: Verdict, now: datetime) -> None:
        self._latest = verdict
        if verdict.quality not in ("good", "unfamiliar", "no_model") or not verdict.frame_time:
            return
        self.silence.started = now
        self._table.clear(self.names["no_verdict"], now)
        ballot = self._ballot(verdict)
        if self.camera.many_frames_a_pallet:
            ballot = self._pool.add(ballot, self.camera.settings.pallet_seconds, now)
        for condition, vote in ballot.items():
            self._count(condition, vote, verdict, now)

    def on_health(self, health: Health, now: datetime) -> None:
        table, fault, fouling = self._table, self.names["camera_fault"], self.names["fouling"]
        match health.condition:
            case "starting":
                pass  # nothing is known yet, so a fault from before a restart stands
            case "ok":
                table.release(fault, now)
                table.release(fouling, now)
            case "fouling":
                table.release(fault, now)
                table.hold(fouling, wording.fouling(health), now)
            case _:
                table.hold(fault, wording.camera_fault(health), now)

    def on_strand(self, running: bool, now: datetime) -> None:
        if running == self.memory.strand_running:
            return
        self.memory.strand_running = running
        self.silence.started = now
        for condition in NEED_A_RUNNING_STRAND:
            self._table.record(self._table.points[self.names[condition]].suppress(not running, now))

    def tick(self, now: datetime) -> None:
        limit = self.camera.settings.no_verdict_seconds
        fault = self._table.points[self.names["camera_fault"]]
        if not self.memory.strand_running or (fault.alarm.present and not fault.out_of_service):
            self.silence.started = now
        elif self.silence.exceeds(limit, now) and not self._table.is_active(self.names["model"]):
            name = self.names["no_verdict"]
            self._table.follow(name, True, lambda: wording.no_verdict(limit, self._latest), now)

    def _ballot(self, verdict: Verdict) -> Ballot:
        camera, settings = self.camera, self.camera.settings
        ballot: Ballot = {}
        if verdict.quality == "good":
            state = FINE if verdict.state == camera.normal else verdict.state
            ballot = {"unfamiliar": FINE, "abnormal": state}
        if verdict.quality == "unfamiliar":
            # The camera may be looking at anything, so its red layer means nothing either.
            ballot = {"unfamiliar": "unfamiliar"}
        elif layer := verdict.red_layer:
            limits = camera.thickness_limits, settings.peak_limits_celsius
            ballot["red_layer"] = judge_layer(layer, *limits)
            ballot["uneven"] = "uneven" if layer.evenness < settings.min_evenness else FINE
        ballot = {name: vote for name, vote in ballot.items() if not camera.why_unavailable(name)}
        self._leave_one_cause(ballot)
        return ballot

    def _leave_one_cause(self, ballot: Ballot) -> None:
        """A bad burn is also a thick or a broken red layer: only the first of these is blamed."""
        explained = False
        for condition in ("abnormal", "red_layer", "uneven"):
            alarm = self._table.points[self.names[condition]].alarm
            blamed = bool(ballot.get(condition))
            if blamed and explained:
                ballot[condition] = None
            if alarm.state not in ("shelved", "out_of_service"):
                explained = explained or blamed or alarm.present

    def _count(self, condition: str, vote: Vote, verdict: Verdict, now: datetime) -> None:
        settings = self.camera.settings
        window, to_raise, to_clear = settings.window, settings.raise_votes, settings.clear_votes
        if condition == "unfamiliar":
            to_raise = to_clear = settings.unfamiliar_pallets
            window = to_raise + to_raise // 2
        votes = self.memory.votes.setdefault(condition, [])
        votes.append(vote)
        del votes[:-window]

        name, present = self.names[condition], tally(votes, to_raise, to_clear)
        if present is False:
            self._table.clear(name, now)
        elif present and vote:  # raised only by a bad pallet, whose frame is then the evidence
            self._announce(condition, votes, verdict, now)

    def _announce(self, condition: str, votes: list[Vote], verdict: Verdict, now: datetime) -> None:
        point = self._table.points[self.names[condition]]
        counts = faults(votes)
        [(leader, count)] = counts.most_common(1)
        if not point.alarm.present:
            state = leader if 3 * count >= 2 * counts.total() else None
            self._table.record(
                point.raise_alarm(self._explain(condition, state, votes, verdict), now)
            )
            return
        told = point.alarm.evidence.get("state", leader)
        if told != leader == votes[-1] and count >= self.camera.settings.raise_votes:
            # From one fault to another the response changes, so the operator must hear again.
            text = self._explain(condition, leader, votes, verdict)
            self._table.record(
                point.raise_alarm(text, now) if told else point.update(now, **text._asdict())
            )

    def _explain(
        self, condition: str, state: str | None, votes: list[Vote], verdict: Verdict
    ) -> AlarmText:
        match condition:
            case "abnormal":
                return wording.abnormal(state, votes, verdict, self.camera.settings)
            case "red_layer":
                return wording.red_layer(state, votes, verdict)
            case "uneven":
                return wording.uneven(votes, verdict)
            case _:
                return wording.unfamiliar(votes, verdict)
