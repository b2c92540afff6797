"""A trial as text for the terminal."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import tzinfo

import numpy as np

from sinterwatch.reports.alarm_trial.trial import SourceTrial, Trial, side_by_side
from sinterwatch.reports.limits import FENCE, MIN_PALLETS, TOO_WIDE, SuggestedLimits
from sinterwatch.reports.occurrences import Occurrence
from sinterwatch.reports.wording import counted, duration, local, percent, toml_key

MAX_LISTED = 20
WEEK_HOURS = 168


def trial_lines(trial: Trial, zone: tzinfo, list_all: bool) -> Iterator[str]:
    for source in trial.sources:
        if not (source.inputs and source.periods):
            yield f"{source.name}: the journal has no data to replay in this time range."
        else:
            yield from _source_lines(source, zone, list_all)
        yield ""
    if counts := Counter(each.alarm for each in trial.not_replayed):
        yield "These alarms were also raised, but cannot be replayed:"
        yield from _columns([(alarm, f"{count:,}") for alarm, count in sorted(counts.items())])
        yield ""
    yield "Nothing was changed."


def _source_lines(source: SourceTrial, zone: tzinfo, list_all: bool) -> Iterator[str]:
    times = [time for period in source.periods for time in period]
    dates = f"{local(min(times), zone)} to {local(max(times), zone, '%Y-%m-%d %H:%M %Z')}"
    yield f"{source.name}: {source.inputs} from {dates}, monitored for {duration(source.seconds)}"
    yield from source.notes
    yield ""
    runs = {"was raised": source.was, "would be raised": source.would_be}
    if source.with_suggestion is not None:
        runs["with the suggested limits"] = source.with_suggestion
    if alarms := sorted({each.alarm for run in runs.values() for each in run}):
        rows = [(alarm, *(_total(source, run, alarm) for run in runs.values())) for alarm in alarms]
        yield from _columns([("alarm", *runs), *rows])
    else:
        yield "  No alarm was raised, and none would be raised."
    if pairs := side_by_side(source.was, source.would_be):
        shown = pairs if list_all else pairs[-MAX_LISTED:]
        rows = [
            (_time(old, zone), _time(new, zone), either.alarm, either.message)
            for old, new in shown
            if (either := new or old)
        ]
        yield ""
        yield from _columns([("was raised", "would be raised", "alarm", "message"), *rows])
        if len(shown) < len(pairs):
            yield f"  These are the last {len(shown)} of {len(pairs):,}. Add --all to list all."
    if source.suggestion:
        yield ""
        yield from _suggestion_lines(source.name, source.suggestion)


def _total(source: SourceTrial, run: Sequence[Occurrence], alarm: str) -> str:
    """One alarm that never clears is no better than many, so the time counts too."""
    ours = [each for each in run if each.alarm == alarm]
    if not (ours and source.seconds):
        return str(len(ours))
    times = np.array([period for each in ours for period in each.active])
    active = sum(np.diff(times.clip(start, end)).sum() for start, end in source.periods)
    return f"{len(ours):,} (active {percent(active / source.seconds)})"


def _suggestion_lines(camera: str, found: SuggestedLimits) -> Iterator[str]:
    pallets = counted(found.pallets, "simulated pallet" if found.simulated else "pallet")
    if not found.settings:
        yield f"No limits are suggested. They need {MIN_PALLETS} normal pallets with a red layer."
        yield f"This time range has only {pallets} of that kind."
        return
    which = "that the model classified as normal" if found.all_normal else "without a model"
    yield f"Suggested limits, from {pallets} {which}."
    yield f"Each limit is {FENCE} interquartile ranges beyond a quartile, rounded outwards."
    if not found.all_normal:
        yield "They assume that most pallets were good. Choose a time range with a good burn."
    if found.too_wide:
        yield f"WARNING: {TOO_WIDE}"
    if found.hours < 0.9 * WEEK_HOURS:
        yield f"The data covers only {duration(found.hours * 3600)}. Try again with a week of data."
    yield ""
    yield f"[cameras.{toml_key(camera)}.alarms]"
    yield from found.config_lines()


def _time(occurrence: Occurrence | None, zone: tzinfo) -> str:
    return local(occurrence.time, zone, "%Y-%m-%d %H:%M:%S") if occurrence else "-"


def _columns(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        # A heat's number comes from the feed, and must not steer the terminal.
        line = "   ".join(map(str.ljust, row, widths, strict=True)).rstrip()
        yield "  " + "".join(each if each.isprintable() else "?" for each in line)
