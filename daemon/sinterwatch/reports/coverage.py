"""How long each of a camera's verdicts was valid. The remaining time is an outage of the daemon."""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import NamedTuple

from sinterwatch.journal.spans import Span
from sinterwatch.messages.sinter import Verdict
from sinterwatch.reports.brief_verdict import BriefVerdict
from sinterwatch.sinter.verdicts import KEY_FRAME_VALID_SECONDS

LATE_SECONDS = 10  # by which a running daemon may miss an expiry, or a verdict trail a stop


class Standing[AnyVerdict: (Verdict, BriefVerdict)](NamedTuple):
    verdict: AnyVerdict
    start: float
    end: float
    strand_stopped: bool


def is_restart(verdict: Verdict | BriefVerdict) -> bool:
    """Whether it is the first of a run of the daemon."""
    if verdict.frame_time or verdict.quality not in ("starting", "strand_stopped"):
        return False
    return verdict.health is not None and verdict.health.condition == "starting"


def standings[AnyVerdict: (Verdict, BriefVerdict)](
    verdicts: Iterable[AnyVerdict], span: Span
) -> Iterator[Standing[AnyVerdict]]:
    stopped_at = None
    for verdict, following in pairwise(chain(verdicts, [None])):
        assert verdict is not None
        start = verdict.time.timestamp()
        if verdict.quality == "strand_stopped":
            stopped_at = start
        elif stopped_at is not None:
            has_pallet = verdict.frame_time and abs(start - stopped_at) > LATE_SECONDS
            if has_pallet or verdict.quality == "starting":
                stopped_at = None
        end = max(start, _end(verdict, start, following, span))
        yield Standing(verdict, start, end, stopped_at is not None)


def _end[AnyVerdict: (Verdict, BriefVerdict)](
    verdict: AnyVerdict, start: float, following: AnyVerdict | None, span: Span
) -> float:
    if verdict.quality == "stopped":
        return start
    if verdict.valid_until:
        expiry = verdict.valid_until.timestamp()
    else:
        expiry = start + KEY_FRAME_VALID_SECONDS if verdict.frame_time else float("inf")
    if following is None:
        return min(expiry, span.last_sign_of_life(None))
    replaced = following.time.timestamp()
    if is_restart(following):  # with no clean stop before it, so the daemon died at some time
        return min(expiry, span.last_sign_of_life(replaced))
    # A folder's frames expire within seconds, yet their own times are a pallet apart.
    is_next_pallet = following.frame_time and replaced <= start + KEY_FRAME_VALID_SECONDS
    return replaced if is_next_pallet or replaced <= expiry + LATE_SECONDS else expiry
