"""Where to cut the ResNeXt: as deep as the time budget allows.

Cross-validation is not asked. It cannot show how a cut does on later frames, and on a plant's few
episodes its differences are noise.
"""

import math
from itertools import product

from sinterwatch.frames.frame import Unit
from sinterwatch.sinter.manifest import Cut
from sinterwatch.training.sinter.recipe import Recipe

MACS_PER_PIXEL = {1: 15_100, 2: 36_400, 3: 66_600, 4: 84_300}
AIMED_GMACS = 0.2  # finding and measuring a face that has corners takes about as long as this
MIN_SIDE = 32
# The state shows up and down the bed. A wider strip would leave stage 3 fewer rows than bands.
MAX_ASPECT = 2


def choose_cut(recipe: Recipe, aspect: float, unit: Unit, *, aimed: bool = False) -> Cut:
    """The deepest stage within the budget, then the largest size. Earlier stages come free."""
    cuts = [
        Cut(
            stages=sorted({stage for stage in recipe.stages if stage <= deepest}),
            size=_size(pixels, 1 if recipe.square else aspect),
            pooling=sorted(set(recipe.pooling)),
            # Brightness in a palette or a photograph is on no fixed scale.
            profile=recipe.profile and unit != "colour",
        )
        for deepest, pixels in product(recipe.stages, recipe.pixels)
    ]
    budget = recipe.max_gmacs - AIMED_GMACS * aimed
    affordable = [cut for cut in cuts if gmacs(cut) <= budget] or [min(cuts, key=gmacs)]
    return max(affordable, key=lambda cut: (cut.stages[-1], gmacs(cut)))


def gmacs(cut: Cut) -> float:
    """Billions of multiply-adds per frame: a cost that is the same on any machine, busy or not."""
    return math.prod(cut.size) * MACS_PER_PIXEL[cut.stages[-1]] / 1e9


def _size(pixels: int, aspect: float) -> tuple[int, int]:
    """In steps of 8, so that a small change of aspect leaves cached features in use."""

    def side(length: float) -> int:
        return max(MIN_SIDE, 8 * round(length / 8))

    short = side(math.sqrt(pixels / min(max(aspect, 1 / aspect), MAX_ASPECT)))
    long = side(pixels / short)
    return (long, short) if aspect >= 1 else (short, long)
