"""Two bundles side by side, on labelled frames that neither trained on."""

from collections.abc import Sequence

import numpy as np

from sinterwatch.errors import InputError
from sinterwatch.frames.files import read_frame
from sinterwatch.labels.export import Labelled, hour_groups
from sinterwatch.progress import track
from sinterwatch.registry.comparison import Comparison
from sinterwatch.sinter.recogniser import Recogniser
from sinterwatch.sinter.settings import FaceSettings
from sinterwatch.training.sinter.scores import macro_f1, macro_f1_gain

MIN_FRAMES = 20
MIN_GROUPS = 5  # clock hours. Shorter runs would only pretend to be independent


def unseen_by(
    models: Sequence[Recogniser], frames: Sequence[Labelled], digests: Sequence[str]
) -> list[Labelled]:
    """Judged by their pixels, so a frame that was replayed is still seen, and counts once."""
    seen = set().union(*(model.trained_on for model in models))
    unseen = []
    for frame, digest in zip(frames, digests, strict=True):
        if digest not in seen:
            seen.add(digest)
            unseen.append(frame)
    return unseen


def hold_back(unseen: Sequence[Labelled], seed: int) -> list[Labelled]:
    """Whole groups of them: a quarter if that is enough to compare on, else up to about half."""
    if not unseen:
        return []
    from sinterwatch.training.sinter.splits import disjoint_folds  # loads scikit-learn

    names, groups = _names(unseen), np.array(hour_groups(unseen))
    for parts in (4, 3, 2):
        folds = [rows for _, rows in disjoint_folds(names, groups, parts, seed)]
        if enough := [rows for rows in folds if _is_enough(names[rows], groups[rows])]:
            best = max(enough, key=lambda rows: (len(set(names[rows])), -len(rows)))
            return [unseen[row] for row in best]
    return []


def compare(
    new: Recogniser, running: Recogniser, frames: Sequence[Labelled], face: FaceSettings | None
) -> Comparison:
    """Neither model may have trained on the frames."""
    answers = []
    try:
        for labelled in track(frames, "Comparing", len(frames)):
            frame = read_frame(labelled.entry.path)
            answers.append([model.recognise(frame, face).likeliest for model in (new, running)])
    except InputError as error:
        return Comparison(conclusion="too_few", running_id=running.id, reason=str(error))
    truth, groups = _names(frames), np.array(hour_groups(frames))
    if not _is_enough(truth, groups):
        return too_few(running, len(frames), "neither model trained on", 1)
    by_new, by_running = np.transpose(answers)
    weighed = weigh(truth, by_new, by_running, groups)
    untested = tuple(name for name in new.classes if name not in truth)
    return weighed.model_copy(update={"running_id": running.id, "untested": untested})


def weigh(
    truth: np.ndarray, by_new: np.ndarray, by_running: np.ndarray, groups: np.ndarray
) -> Comparison:
    """One is called better only if it stays so when whole groups are drawn again."""
    numbered = np.unique([truth, by_new, by_running], return_inverse=True)[1]
    truth, by_new, by_running = numbered.reshape(3, -1)
    interval = macro_f1_gain(truth, by_new, by_running, groups)
    return Comparison(
        conclusion="better" if interval.low > 0 else "worse" if interval.high < 0 else "unclear",
        frames=len(truth),
        groups=len(set(groups)),
        new_macro_f1=macro_f1(truth, by_new),
        running_macro_f1=macro_f1(truth, by_running),
        gain_interval=(interval.low, interval.high),
    )


def too_few(running: Recogniser, count: int, which: str, times_over: int) -> Comparison:
    return Comparison(
        conclusion="too_few",
        frames=count,
        running_id=running.id,
        reason=(
            f"there are {count} labelled frames that {which}. A comparison needs"
            f" {MIN_FRAMES * times_over} or more, of at least two classes, from"
            f" {MIN_GROUPS * times_over} or more different hours. Label more frames, then run"
            " `sinterwatch models compare`"
        ),
    )


def _is_enough(names: np.ndarray, groups: np.ndarray) -> bool:
    return len(names) >= MIN_FRAMES and len(set(groups)) >= MIN_GROUPS and len(set(names)) > 1


def _names(frames: Sequence[Labelled]) -> np.ndarray:
    return np.array([frame.label.name for frame in frames])
