"""From the archive's labelled frames to a new bundle in the registry."""

import tempfile
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

from sinterwatch.archive.store import read_note
from sinterwatch.config.sections import CameraSettings
from sinterwatch.errors import InputError
from sinterwatch.labels.export import (
    MIN_CLASS_FRAMES,
    SHORT_SPAN,
    Labelled,
    export,
    spans_few_hours,
)
from sinterwatch.progress import say
from sinterwatch.registry.comparison import Comparison
from sinterwatch.registry.store import ModelRegistry, Version
from sinterwatch.sinter.recogniser import Recogniser
from sinterwatch.sinter.settings import FaceSettings, RedLayerSettings, WatchSettings
from sinterwatch.training.retrain_comparison import compare, hold_back, too_few, unseen_by
from sinterwatch.training.sinter.cache import FeatureCache
from sinterwatch.training.sinter.notices import listed
from sinterwatch.training.sinter.recipe import load_recipe
from sinterwatch.training.sinter.summaries import FrameSummary, summarise
from sinterwatch.training.sinter.train import train_sinter
from sinterwatch.training.sinter.weights import load_weights


class TrainingOptions(NamedTuple):
    preset: str = "default"
    recipe: Path | None = None
    seed: int = 0
    weights: Path | None = None


def retrain(
    frames: Sequence[Labelled],
    registry: ModelRegistry,
    settings: CameraSettings,
    options: TrainingOptions,
    *,
    user: str,
) -> Version:
    # Refuse the common mistakes before any frame is read.
    load_recipe(options.preset, options.recipe)
    if options.weights:
        load_weights(options.weights)
    _check_classes(frames, settings.normal)
    with registry.training_lock(), tempfile.TemporaryDirectory(prefix="sinterwatch-") as scratch:
        running, comparison = _running(registry, settings)
        face = settings.face if settings.face.corners or not running else running.face
        frames, digests, faults = _readable(frames, face, settings.red_layer)
        if faults:
            _check_classes(frames, settings.normal)
        held_back: list[Labelled] = []
        if running:
            unseen = unseen_by([running], frames, digests)
            held_back = hold_back(unseen, options.seed)
            comparison = too_few(running, len(unseen), "the running model did not train on", 2)
        if held_back:
            say(
                f"Holding back {len(held_back)} frames for the comparison. The next retraining uses"
                " them."
            )
        spared = {frame.entry.id for frame in held_back}
        training = [frame for frame in frames if frame.entry.id not in spared]
        warnings = [SHORT_SPAN] if spans_few_hours(training) else []
        if faults:
            warnings.append(f"Missing or damaged, and left out: {listed(faults)}")

        folder, out = Path(scratch) / "labelled", registry.next_path()
        export(training, folder, place=lambda frame, link: link.symlink_to(frame))
        if doubt := aim_doubt(frames, face):
            warnings.append(doubt)
        trained = train_sinter(
            folder,
            out,
            face=face,
            red_layer=settings.red_layer,
            warnings=warnings,
            **options._asdict(),
        )
        say(str(trained))
        new = Recogniser.load(out)
        if running and held_back:
            # Training may have had a replayed copy of a frame that was held back.
            held_back, digests, _ = _readable(held_back, face, settings.red_layer)
            comparison = compare(new, running, unseen_by([new], held_back, digests), face)
        return registry.register(
            out, classes=new.classes, frames=len(new.trained_on), comparison=comparison, user=user
        )


def compare_again(
    frames: Sequence[Labelled],
    registry: ModelRegistry,
    settings: CameraSettings,
    name: str,
    *,
    user: str,
) -> Version:
    """Compare a version with the running bundle, on the labels as they now stand."""
    version = registry.version(name)
    new, (running, _) = Recogniser.load(version.path), _running(registry, settings)
    if running is None or running.id == new.id:
        raise InputError(
            f"no other model is running, so there is nothing to compare {version.name} with"
        )
    face = settings.face if settings.face.corners else None
    frames, digests, _ = _readable(frames, face or new.face, settings.red_layer)
    comparison = compare(new, running, unseen_by([new, running], frames, digests), face)
    return registry.register(
        version.path, classes=new.classes, frames=version.frames, comparison=comparison, user=user
    )


def aim_doubt(frames: Sequence[Labelled], face: FaceSettings) -> str | None:
    """Every frame is cut by today's corners, and only a person knows whether the camera moved."""
    if face.corners is None:
        return (
            "The camera is not aimed, so the model learns whole pictures. Set the face's corners"
            " first, with `sinterwatch aim`."
        )
    notes = [read_note(frame.entry.path) for frame in frames]
    others = [note.time for note in notes if note and note.corners not in (None, face.corners)]
    if not others:
        return None
    since = max(others) + timedelta(seconds=1)
    return (
        f"{len(others)} frames were taken with different corners. If the camera itself was moved,"
        f" train again with --since {since:%Y-%m-%dT%H:%M:%SZ}"
    )


def _readable(
    frames: Sequence[Labelled], face: FaceSettings, red_layer: RedLayerSettings
) -> tuple[list[Labelled], list[str], list[str]]:
    """The frames that can be read, their digests, and what is wrong with each of the others.

    Training then finds their summaries in the cache.
    """
    paths, settings = [f.entry.path for f in frames], WatchSettings(face=face, red_layer=red_layer)
    results = summarise(paths, settings, None, FeatureCache())
    faults = [str(each) for each in results if isinstance(each, InputError)]
    if len(faults) == len(frames):
        raise InputError(f"no labelled frame can be read: {faults[0]}")
    readable = [
        f for f, each in zip(frames, results, strict=True) if isinstance(each, FrameSummary)
    ]
    return readable, [each.digest for each in results if isinstance(each, FrameSummary)], faults


def _check_classes(frames: Sequence[Labelled], normal: str) -> None:
    classes = sorted({frame.label.name for frame in frames})
    if len(classes) < 2:
        raise InputError(f"every labelled frame is {classes[0]!r}: label some of another class")
    if sum(frame.label.name == normal for frame in frames) < MIN_CLASS_FRAMES:
        raise InputError(
            f"fewer than {MIN_CLASS_FRAMES} frames are labelled {normal!r}, "
            "so the daemon would refuse the bundle: label more, "
            f"or set the camera's `normal` to one of {', '.join(map(repr, classes))}"
        )


def _running(
    registry: ModelRegistry, settings: CameraSettings
) -> tuple[Recogniser | None, Comparison]:
    """The running model, and what to say if there is none."""
    first, path = Comparison(conclusion="first"), registry.current(settings.model)
    try:
        return Recogniser.load(path) if path else None, first
    except InputError as error:
        return None, Comparison(conclusion="too_few", reason=str(error))
