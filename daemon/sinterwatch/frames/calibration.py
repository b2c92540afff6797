"""How a camera's counts become °C, as config states it."""

from itertools import pairwise
from pathlib import Path
from typing import Self

from pydantic import Field, field_validator, model_validator

from sinterwatch.errors import InputError
from sinterwatch.settings import Settings, beside_config

FORMS = '{ scale = ..., offset = ... }, { table = "FILE" } or "uncalibrated"'


class CalibrationSettings(Settings):
    """With nothing set, the camera is uncalibrated."""

    scale: float | None = Field(default=None, gt=0, description="°C per count.")
    offset: float | None = Field(default=None, description="°C at a count of 0.")
    table: tuple[tuple[float, float], ...] | None = Field(
        default=None,
        min_length=2,
        description="Pairs of count and °C, or a text file with these two columns.",
    )

    @model_validator(mode="before")
    @classmethod
    def _one_form(cls, stated: object) -> object:
        if stated == "uncalibrated":
            return {}
        if not isinstance(stated, dict) or set(stated) not in ({"scale", "offset"}, {"table"}):
            raise ValueError(f"write it as {FORMS}")
        return stated

    @field_validator("table", mode="before")
    @classmethod
    def _read_file(cls, table: object) -> object:
        if not isinstance(table, str):
            return table
        from sinterwatch.frames.formats.matrix import as_text, read_matrix

        path = beside_config(Path(table))
        try:
            return read_matrix(as_text(path.read_bytes())).values.tolist()
        except OSError as error:
            raise ValueError(f"{path}: {error.strerror}") from None
        except InputError as error:
            raise ValueError(f"{path}: {error}") from None

    @model_validator(mode="after")
    def _rises(self) -> Self:
        for before, after in pairwise(self.table or ()):
            if after[0] <= before[0] or after[1] < before[1]:
                raise ValueError(f"counts and °C must both increase, but {after} follows {before}")
        return self

    @property
    def gives_celsius(self) -> bool:
        return self.scale is not None or self.table is not None
