"""What was done from the command line. Only the daemon writes the journal, so it is not there."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from sinterwatch.journal.history import Action
from sinterwatch.labels.store import Labels
from sinterwatch.registry.store import ModelRegistry, VersionRecord


def label_actions(labels: Labels) -> Iterator[Action]:
    for step in labels.steps():
        if step.origin == "page":
            continue
        if step.action == "undo":
            yield Action(step.time, step.user, "undo", f"{step.camera}: {step.origin}")
        else:
            frames = sum(len(mark.frames) for mark in step.marks)
            detail = f"{step.camera}: {frames} frames, from the {step.origin}"
            yield Action(step.time, step.user, "import labels", detail)


def model_actions(state_dir: Path, streams: Iterable[str]) -> Iterator[Action]:
    """These records do not say where a step was taken, so the web interface's are among them."""
    for stream in streams:
        trained: set[str] = set()
        for record in ModelRegistry(state_dir, stream).records():
            if isinstance(record, VersionRecord):
                action = "compare" if record.version in trained else "retrain"
                trained.add(record.version)
            else:
                action = record.action
            detail = f"{stream}: {record.version}" if record.version else stream
            yield Action(record.time, record.user, action, detail)
