"""`train sinter`: check the input, and only then load the libraries that fit a model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from sinterwatch.bundle.manifest import REPORT
from sinterwatch.bundle.store import refuse_existing
from sinterwatch.errors import InputError
from sinterwatch.frames.frame import StatedUnit
from sinterwatch.labels.export import MIN_CLASS_FRAMES
from sinterwatch.sinter.manifest import (
    SinterManifest,
)
from sinterwatch.sinter.preprocess import UNIT_NAMES
from sinterwatch.sinter.settings import FaceSettings, RedLayerSettings
from sinterwatch.training.sinter.cache import FeatureCache
from sinterwatch.training.sinter.dataset import Dataset, read_dataset
from sinterwatch.training.sinter.evaluation import Evaluation
from sinterwatch.training.sinter.notices import (
    listed,
)
from sinterwatch.training.sinter.recipe import load_recipe
from sinterwatch.training.sinter.weights import load_weights

MIN_FRAMES = 12
MAX_CLASSES = 50


@dataclass(frozen=True)
class Training:
    out: Path
    manifest: SinterManifest
    held_out: Evaluation

    def __str__(self) -> str:
        manifest = self.manifest
        frames = sum(record.frames for record in manifest.classes.values())
        return "\n".join(
            [
                self.held_out.summary(),
                f"Refitted on all {frames} frames: {manifest.cut}, {len(manifest.mask)} of"
                f" {manifest.components} components",
                f"Wrote {manifest.id} to {self.out}. Its report is {self.out / REPORT}",
            ]
        )


def train_sinter(
    folder: Path,
    out: Path,
    *,
    preset: str = "default",
    seed: int = 0,
    face: FaceSettings | None = None,
    red_layer: RedLayerSettings | None = None,
    recipe: Path | None = None,
    weights: Path | None = None,
    encoding: str | None = None,
    unit: StatedUnit | None = None,
    warnings: Sequence[str] = (),
) -> Training:
    """Without `face`, the whole picture is the face. `warnings` join those of the report."""
    folder, out, face = Path(folder), Path(out), face or FaceSettings()
    choices, red_layer = load_recipe(preset, recipe), red_layer or RedLayerSettings()
    refuse_existing(out)
    cache = FeatureCache()
    dataset = _without_tiny_classes(read_dataset(folder, face, encoding, red_layer, unit, cache))
    _check_frames(folder, dataset)
    pretrained = load_weights(weights)

    from sinterwatch.training.sinter.fit import fit_bundle  # takes seconds

    manifest, held_out = fit_bundle(
        dataset,
        out,
        face=face,
        red_layer=red_layer,
        recipe=choices,
        weights=pretrained,
        cache=cache,
        seed=seed,
        warnings=warnings,
    )
    return Training(out, manifest, held_out)


def _without_tiny_classes(dataset: Dataset) -> Dataset:
    counts = dataset.frames_of(np.unique(dataset.labels).tolist())
    tiny = [name for name, count in counts.items() if count < MIN_CLASS_FRAMES]
    if not tiny or len(dataset.labels) < MIN_FRAMES:  # the latter is refused in its own words
        return dataset
    notice = (
        f"Left out, because a class needs {MIN_CLASS_FRAMES} frames or more. Label more frames, or"
        f" correct a mistyped name: {listed([f'{name} ({counts[name]})' for name in tiny])}"
    )
    if len(counts) - len(tiny) < 2:
        raise InputError(f"training needs two classes. {notice}")
    kept = dataset.take(np.flatnonzero(~np.isin(dataset.labels, tiny)))
    return replace(kept, notices=[*dataset.notices, notice])


def _check_frames(folder: Path, dataset: Dataset) -> None:
    by_unit = {example.unit: example.name for example in reversed(dataset.examples)}
    if len(by_unit) > 1:
        mixed = ", and ".join(f"{name} is in {UNIT_NAMES[unit]}" for unit, name in by_unit.items())
        raise InputError(f"in {folder}, {mixed}: keep the frames of one unit")
    classes = set(dataset.labels)
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise InputError(
            f"training needs 2 to {MAX_CLASSES} classes, and {folder} has frames of {len(classes)}:"
            " make one sub-folder for each class"
        )
    if len(dataset.labels) < MIN_FRAMES:
        raise InputError(
            f"{folder} has only {len(dataset.labels)} usable frames: label at least {MIN_FRAMES},"
            " and preferably 50 per class"
        )
