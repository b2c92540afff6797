"""Every choice that training makes, as a preset with a user's changes laid over it."""

import tomllib
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, ValidationError

from sinterwatch.errors import InputError
from sinterwatch.settings import Settings
from sinterwatch.sinter.manifest import Pooling

PRESETS = ("default", "paper")
MAX_RECIPE_BYTES = 1 << 16

OneOrMore = BeforeValidator(lambda value: value if isinstance(value, list) else [value])


class Recipe(Settings):
    """presets/default.toml says what each key does."""

    stages: Annotated[list[Literal[1, 2, 3, 4]], OneOrMore] = Field(min_length=1)
    pixels: Annotated[list[Annotated[int, Field(ge=1024, le=2**18)]], OneOrMore] = Field(
        min_length=1, max_length=8
    )
    pooling: Annotated[list[Pooling], OneOrMore] = Field(min_length=1)
    profile: bool
    max_gmacs: float = Field(gt=0)
    square: bool
    try_int8: bool
    drifted_copies: int = Field(ge=0, le=9)

    square_root: bool
    standardise: bool
    components: int = Field(ge=3, le=512)
    fitness: Literal["ridge", "nearest-neighbour"]
    max_fraction: float = Field(gt=0, le=1)
    rounds: int = Field(ge=1, le=100)

    weighting: Literal["product", "sum", "harmonic"]
    trees: int = Field(ge=2, le=1000)
    balance: bool


def load_recipe(preset: str = "default", path: Path | None = None) -> Recipe:
    if preset not in PRESETS:
        raise InputError(f"there is no preset {preset!r}: choose {' or '.join(PRESETS)}")
    keys = tomllib.loads((files(__package__) / "presets" / f"{preset}.toml").read_text("utf-8"))
    try:
        return Recipe.model_validate(keys | (_read(Path(path)) if path else {}))
    except ValidationError as error:
        first = error.errors()[0]
        unknown = first["type"] == "extra_forbidden"
        remedy = f"no such key; use {', '.join(keys)}" if unknown else first["msg"]
        raise InputError(f"recipe {path}, {first['loc'][0]}: {remedy}") from None


def _read(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_RECIPE_BYTES:
            raise InputError(f"{path} is too large for a recipe: give a TOML file of a few lines")
        return tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot read the recipe {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"recipe {path} is not TOML in UTF-8 ({error}): correct it") from None
