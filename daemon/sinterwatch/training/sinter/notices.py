"""Wording for what a user must be told about their frames."""

from collections.abc import Mapping, Sequence

from sinterwatch.errors import printable

MAX_LISTED = 5
MIN_SCORED_FRAMES = 10  # of a class, among those scored
MIN_EPISODES = 3


def listed(items: Sequence[str]) -> str:
    more = f"; and {len(items) - MAX_LISTED} more" if len(items) > MAX_LISTED else ""
    return printable("; ".join(items[:MAX_LISTED])) + more


def thin_classes(scored_frames: Mapping[str, int], episodes: Mapping[str, int]) -> list[str]:
    """Warnings about the classes whose scores cannot be trusted."""
    unscored = [name for name, count in scored_frames.items() if not count]
    few = [f"{name} ({n})" for name, n in scored_frames.items() if 0 < n < MIN_SCORED_FRAMES]
    alike = [f"{name} ({n})" for name, n in episodes.items() if 0 < n < MIN_EPISODES]
    findings = {
        "Not validated at all, because no frame of the class was scored": unscored,
        f"Too few to validate, with fewer than {MIN_SCORED_FRAMES} frames scored": few,
        f"Fewer than {MIN_EPISODES} independent episodes, so the scores may be too high. Label"
        " frames from other days": alike,
    }
    return [f"{finding}: {', '.join(names)}" for finding, names in findings.items() if names]
