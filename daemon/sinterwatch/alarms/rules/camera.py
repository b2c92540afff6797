"""The alarms of one camera and the strand that it watches."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from sinterwatch.alarms.rules import wording
from sinterwatch.alarms.rules.tally import Quorum, Tally
from sinterwatch.alarms.rules.votes import FINE, FrameVotes, Limits, Vote, layer_vote, state_vote
from sinterwatch.alarms.settings import CameraAlarmSettings
from sinterwatch.alarms.table import AlarmTable, SilenceTimer, alarm_text
from sinterwatch.messages.names import escape_name
from sinterwatch.messages.sinter import Health, Verdict

NEED_A_MODEL = ("abnormal", "unfamiliar")
NEED_A_CLEAR_FACE = ("red_layer", "uneven")
VOTED_ON = ("abnormal", "unfamiliar", "red_layer", "uneven")  # each may explain the later ones
NEED_A_RUNNING_STRAND = (*VOTED_ON, "no_verdict")
EQUIPMENT_CONDITIONS = ("camera_fault", "fouling", "camera_changed", "signal_lost", "model")

# Design values, for want of anything better. A model knows the plant's own idea of normal.
THICKNESS_WITHOUT_A_MODEL = (0.15, 0.4)
# What an unfamiliar frame with nothing to measure leaves of the sum. Otherwise a moved camera's
# rare chance measurements would add up to an alarm.
FADING = 0.9
PALLETS_IN_DOUBT = 15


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
            return "Not monitored: this camera has no model."
        if condition in NEED_A_CLEAR_FACE and self.many_frames_a_pallet:
            return 'Not monitored: most frames show dust. Set select = "key-frame".'
        if condition in NEED_A_CLEAR_FACE and not self.aimed:
            has_limits = self.thickness_limits or self.settings.peak_limits_celsius
            if not (has_limits and condition == "red_layer"):
                return "Not monitored: this camera has no face.corners."
        return None


@dataclass
class CameraMemory:
    tallies: dict[str, Tally] = field(default_factory=dict)  # by condition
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
            for condition in (*NEED_A_RUNNING_STRAND, *EQUIPMENT_CONDITIONS)
        }
        self._table = table
        self._frame_votes = FrameVotes()
        self._latest: Verdict | None = None
        self._pallets_in_doubt = 0  # for which the face must be found, since it was lost

    def configure(self, camera: MonitoredCamera, now: datetime) -> None:
        self.camera = camera
        for condition, name in self.names.items():
            if unavailable := camera.why_unavailable(condition):
                self.memory.tallies.pop(condition, None)
            self._table.configure(name, now, unavailable=unavailable)

    def on_verdict(self, verdict: Verdict, now: datetime) -> None:
        self._latest = verdict
        if not verdict.frame_time:
            return
        if verdict.quality in ("good", "unfamiliar", "no_model"):
            self.silence.started = now
            self._table.clear(self.names["no_verdict"], now)
        elif not _is_measurable_despite_fault(verdict):
            return
        if verdict.face_lost:
            self._pallets_in_doubt = PALLETS_IN_DOUBT
        if self._pallets_in_doubt:
            self._pallets_in_doubt -= 1
            # A model may take a moved face for a familiar one of another class.
            if verdict.quality == "good" and not verdict.burn_front:
                verdict = verdict.model_copy(update={"quality": "unfamiliar"})
        votes = self._votes(verdict)
        if self.camera.many_frames_a_pallet:
            votes = self._frame_votes.add(votes, self.camera.settings.pallet_seconds, now)
        if "unfamiliar" in votes and "abnormal" not in votes:
            self.memory.tallies.get("abnormal", Tally()).cusum *= FADING

        # A bad burn is also a thick, a broken or an unfamiliar layer, and should be one alarm.
        explained = graver_alarm = False
        for condition in VOTED_ON:
            if vote := votes.get(condition):
                self._count(condition, vote, explained, graver_alarm, verdict, now)
            alarm = self._table.points[self.names[condition]].alarm
            if condition != "unfamiliar" and alarm.state not in ("shelved", "out_of_service"):
                explained |= bool(vote and vote.fault)
                graver_alarm |= alarm.present

    def on_health(self, health: Health, now: datetime) -> None:
        table, fault, fouling = self._table, self.names["camera_fault"], self.names["fouling"]
        match health.condition:
            case "starting":
                pass  # nothing is known yet, so a fault from before a restart stays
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

    def on_signals_lost(self, causes: Mapping[str, str], now: datetime) -> None:
        if causes:
            lost = "; ".join(f"{signal} ({cause})" for signal, cause in causes.items())
            text = alarm_text("signal_lost", f"Plant signal lost: {lost}.", signals=list(causes))
            self._table.hold(self.names["signal_lost"], text, now)
        else:
            self._table.release(self.names["signal_lost"], now)

    def tick(self, now: datetime) -> None:
        limit = self.camera.settings.no_verdict_seconds
        fault = self._table.points[self.names["camera_fault"]]
        if not self.memory.strand_running or (fault.alarm.present and not fault.out_of_service):
            self.silence.started = now
        elif self.silence.exceeds(limit, now) and not self._table.is_active(self.names["model"]):
            name = self.names["no_verdict"]
            self._table.follow(name, True, lambda: wording.no_verdict(limit, self._latest), now)

    def _votes(self, verdict: Verdict) -> dict[str, Vote]:
        camera, settings, layer = self.camera, self.camera.settings, verdict.red_layer
        votes = {}
        if camera.classes and verdict.quality != "no_model":
            if vote := state_vote(verdict, camera.normal, settings.vote_probability):
                votes["abnormal"] = vote
            if verdict.quality != "camera_fault":
                votes["unfamiliar"] = Vote(FINE if verdict.quality == "good" else "unfamiliar")
        trusted = verdict.quality in ("good", "no_model")
        if layer and trusted:
            limits = camera.thickness_limits, settings.peak_limits_celsius
            votes["red_layer"] = layer_vote(layer, *limits)
        # A dead lane may itself be what is unfamiliar. The front shows that this is the face.
        if layer and (trusted or (verdict.quality == "unfamiliar" and verdict.burn_front)):
            votes["uneven"] = Vote("uneven" if layer.evenness < settings.min_evenness else FINE)
        return {name: vote for name, vote in votes.items() if not camera.why_unavailable(name)}

    def _count(
        self,
        condition: str,
        vote: Vote,
        explained: bool,
        graver_alarm: bool,
        verdict: Verdict,
        now: datetime,
    ) -> None:
        settings, name = self.camera.settings, self.names[condition]
        quorum = Quorum(settings.window, settings.raise_votes, settings.clear_votes)
        if condition == "unfamiliar":
            pallets = settings.unfamiliar_pallets
            quorum = Quorum(pallets + pallets // 2, pallets, pallets)
        tally = self.memory.tallies.setdefault(condition, Tally())
        tally.add(vote, quorum, explained=explained)

        weighted = condition == "abnormal" and not self.camera.many_frames_a_pallet
        present = tally.by_weight(quorum) if weighted else tally.by_count(quorum)
        if present is False:
            self._table.clear(name, now)
        elif present and vote.fault:  # raised only by a bad pallet, whose frame is the evidence
            # Pallets that are otherwise sound must show it too, or it is part of the graver fault.
            needed = quorum.to_raise // 2 + 1 if graver_alarm else min(2, quorum.to_raise)
            if self._table.is_present(name) or sum(tally.unexplained) >= needed:
                self._announce(condition, tally, verdict, now)

    def _announce(self, condition: str, tally: Tally, verdict: Verdict, now: datetime) -> None:
        point, faults = self._table.points[self.names[condition]], tally.faults
        [(leader, count)] = faults.most_common(1)
        announced = point.alarm.evidence.get("state", leader)
        if not point.alarm.present:
            state = leader if 3 * count >= 2 * faults.total() else None
        elif announced != leader == tally.votes[-1] and count >= self.camera.settings.raise_votes:
            state = leader
        else:
            return
        match condition:
            case "abnormal":
                measured = tally.votes[-1] != verdict.state and not self.camera.many_frames_a_pallet
                text = wording.abnormal(state, tally, verdict, self.camera.settings, measured)
            case "red_layer":
                text = wording.red_layer(state, tally, verdict, self.camera.normal)
            case "uneven":
                text = wording.uneven(tally, verdict)
            case _:
                text = wording.unfamiliar(tally, verdict)
        # From one fault to another the response changes, so the operator must hear it again.
        if announced or not point.alarm.present:
            self._table.record(point.raise_alarm(text, now))
        else:
            self._table.record(point.update(now, **text._asdict()))


def _is_measurable_despite_fault(verdict: Verdict) -> bool:
    condition = verdict.health and verdict.health.condition
    return verdict.quality == "camera_fault" and condition in ("fouling", "saturated")
