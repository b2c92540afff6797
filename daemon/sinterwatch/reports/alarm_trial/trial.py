"""What was raised, beside what the config's settings and the suggested limits would have raised."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from math import inf

from sinterwatch.alarms.conditions import BOF
from sinterwatch.alarms.settings import AlarmSettings
from sinterwatch.alarms.system import MonitoredCamera
from sinterwatch.bof.classifier import HeatClassifier
from sinterwatch.journal.spans import Span
from sinterwatch.messages.names import escape_name
from sinterwatch.messages.sinter import Verdict
from sinterwatch.progress import track
from sinterwatch.reports.alarm_trial.replay import (
    CAMERA_CONDITIONS,
    HEAT_CONDITIONS,
    CameraReplay,
    HeatReplay,
    Replay,
    gaps,
)
from sinterwatch.reports.brief_verdict import BriefVerdict, read_brief_verdict
from sinterwatch.reports.coverage import standings
from sinterwatch.reports.limits import SuggestedLimits, suggest_limits
from sinterwatch.reports.occurrences import Occurrence, recorded_occurrences
from sinterwatch.reports.wording import counted

WARM_UP_VERDICTS = 150  # from before the span, which fill the longest window of votes
WARM_UP_SECONDS = 86_400  # of heats

Pair = tuple[Occurrence | None, Occurrence | None]


@dataclass
class SourceTrial:
    """One camera, or the converters."""

    name: str
    inputs: str  # such as "120 pallets"; empty if the span has none
    periods: list[tuple[float, float]]  # that were replayed
    was: list[Occurrence]
    would_be: list[Occurrence]
    with_suggestion: list[Occurrence] | None = None
    suggestion: SuggestedLimits | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def seconds(self) -> float:
        return sum(end - start for start, end in self.periods)


class Trial:
    """Try the cameras first: their verdicts show when the daemon was down."""

    def __init__(self, span: Span, settings: AlarmSettings) -> None:
        self.sources: list[SourceTrial] = []
        self.not_replayed = recorded_occurrences(span)
        self.span, self._settings = span, settings
        self._counts = span.verdict_counts()
        self._periods: list[list[float]] = []

    def try_camera(self, name: str, camera: MonitoredCamera, follows_folder: bool) -> None:
        span, suggestion, notes = self.span, None, []
        if why := camera.why_unavailable("uneven"):
            notes.append(f"No limits are suggested: {why.removeprefix('Not monitored: ')}")
        else:
            briefs = map(read_brief_verdict, self._messages(name, "finding limits"))
            suggestion = suggest_limits(filter(self._is_within, briefs), camera.normal)
        cameras = [camera]
        if suggestion and suggestion.settings:
            cameras.append(suggestion.applied_to(camera))
        replays = [CameraReplay(self._settings, name, each) for each in cameras]

        verdicts = map(Verdict.model_validate_json, self._messages(name, "replaying"))
        pallets = simulated = unjudged = 0
        for standing in standings(
            _without_old_files(verdicts) if follows_folder else verdicts, span
        ):
            for replay in replays:
                replay.add(standing)
            if (verdict := standing.verdict).frame_time and self._is_within(verdict):
                pallets += 1
                simulated += verdict.origin == "simulated"
                unjudged += verdict.quality == "no_model"
        self._periods += replays[0].periods

        noun = "frame" if camera.many_frames_a_pallet else "pallet"
        if simulated:
            notes.append(
                f"SIMULATED: {counted(simulated, noun)}. They do not describe a real plant."
            )
        if unjudged and camera.classes:
            notes.append(f"No model ran for {counted(unjudged, noun)}, so they have no state.")
        replayed = {f"{escape_name(name)}/{condition}" for condition in CAMERA_CONDITIONS}
        inputs = counted(pallets, noun) if name in self._counts else ""
        source = self._add(name, inputs, replayed, replays[0], notes)
        source.suggestion = suggestion
        source.with_suggestion = replays[1].log.within(span) if replays[1:] else None

    def try_heats(self, classifier: HeatClassifier | None) -> None:
        span, notes = self.span, []
        replay = HeatReplay(self._settings, classifier, gaps(self._periods))
        earlier = replace(span, start=span.start - WARM_UP_SECONDS)
        if self._periods:  # the feed may have been silent since the daemon started
            replay.wait_until(max(min(self._periods)[0], earlier.start))
        for heat in earlier.heats("arrived"):
            replay.add(heat.message)
        if heats := sum(heat.revision == 1 for heat in span.heats("arrived")):
            replay.wait_until(min(span.end, span.last_sign_of_life(None)))
        if classifier and classifier.simulated:
            notes.append("SIMULATED: the model was trained on simulated heats.")
        if replay.models - {classifier and classifier.id}:
            notes.append("Older models scored some heats. The current model's thresholds are used.")
        replayed = {
            each.alarm
            for each in self.not_replayed
            if each.alarm.startswith(BOF) and each.alarm.rpartition("/")[2] in HEAT_CONDITIONS
        }
        self._add(BOF, counted(heats, "heat") if heats else "", replayed, replay, notes)

    def _add(
        self, name: str, inputs: str, alarms: set[str], replay: Replay, notes: list[str]
    ) -> SourceTrial:
        span, alarms = self.span, alarms if inputs else set()
        was = [each for each in self.not_replayed if each.alarm in alarms]
        self.not_replayed = [each for each in self.not_replayed if each.alarm not in alarms]
        periods = [(max(start, span.start), min(end, span.end)) for start, end in replay.periods]
        conditions = HEAT_CONDITIONS if name == BOF else CAMERA_CONDITIONS
        would_be = [
            each for each in replay.log.within(span) if each.alarm.rpartition("/")[2] in conditions
        ]
        periods = [(start, end) for start, end in periods if start <= end]
        self.sources.append(SourceTrial(name, inputs, periods, was, would_be, notes=notes))
        return self.sources[-1]

    def _messages(self, name: str, task: str) -> Iterator[str]:
        messages = self.span.verdicts(name, "arrival", WARM_UP_VERDICTS)
        return track(messages, f"{name}: {task}", self._counts.get(name, 0))

    def _is_within(self, verdict: Verdict | BriefVerdict) -> bool:
        return self.span.start <= verdict.time.timestamp() < self.span.end


def side_by_side(was: Sequence[Occurrence], would_be: Sequence[Occurrence]) -> list[Pair]:
    """In order of time. Two are a pair if one verdict raised both, or they were active together."""
    by_verdict = {(old.alarm, old.verdict): old for old in was if old.verdict}
    partners = {new: by_verdict.get((new.alarm, new.verdict)) for new in would_be}
    taken = set(partners.values())
    waiting: dict[str, deque[Occurrence]] = defaultdict(deque)
    for old in was:
        if old not in taken:
            waiting[old.alarm].append(old)
    for new in would_be:
        queue = waiting[new.alarm]
        while queue and max(queue[0].end, queue[0].time + 2) < new.time + 1:
            queue.popleft()
        if queue and not partners[new] and queue[0].time < max(new.end - 1, new.time + 1):
            partners[new] = queue.popleft()
    taken = set(partners.values())
    pairs: list[Pair] = [(partners[new], new) for new in would_be]
    pairs += [(old, None) for old in was if old not in taken]
    return sorted(pairs, key=lambda pair: min(each.time for each in pair if each))


def _without_old_files(verdicts: Iterable[Verdict]) -> Iterator[Verdict]:
    """A followed folder's old files are filed in the past, and the alarms never hear of them."""
    latest = -inf
    for verdict in verdicts:
        if (time := verdict.time.timestamp()) >= latest or not verdict.frame:
            latest = time
            yield verdict
