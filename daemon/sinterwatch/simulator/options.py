"""The options of a `sim://` address. docs/simulator.md describes them."""

import re
from typing import Annotated, Literal, NamedTuple
from urllib.parse import parse_qsl, urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError

from sinterwatch.errors import InputError
from sinterwatch.frames.frame import Unit
from sinterwatch.settings import Settings
from sinterwatch.sinter.settings import Corners, check_corners

State = Literal["under", "normal", "over"]
FaultKind = Literal["stop", "lane", "silent", "frozen", "covered", "fouling", "saturated"]

DEFAULT_CORNERS: Corners = ((0.035, 0.345), (0.965, 0.375), (0.955, 0.615), (0.045, 0.625))


class StateRun(NamedTuple):
    state: State
    pallets: Annotated[int, Field(ge=1, le=1_000_000)]


class Fault(NamedTuple):
    kind: FaultKind
    start: float
    end: Annotated[float, Field(allow_inf_nan=True)]


def _state_runs(text: str) -> list[list[str]]:
    return [item.split(":") if ":" in item else [item, "1"] for item in text.split(",")]


def _faults(text: str) -> list[tuple[str, float, float]]:
    faults = []
    for item in text.split(","):
        parts = re.fullmatch(r"(\w+):([\d.]+)(?:-([\d.]+))?", item)
        if parts is None or (start := float(parts[2])) >= (end := float(parts[3] or "inf")):
            raise ValueError(
                "write each fault with its start and end in seconds, such as frozen:60-90, or "
                "frozen:60 for no end"
            )
        faults.append((parts[1], start, end))
    return faults


def _corners(text: str) -> list[list[str]]:
    shares = text.split(",")
    return [shares[first : first + 2] for first in range(0, len(shares), 2)]


Side = Annotated[int, Field(ge=48, le=4096)]


class Options(Settings):
    speed: float = Field(default=1, ge=0)
    seed: int = Field(default=0, ge=0)
    fps: float = Field(default=9, ge=1, le=120)
    size: Annotated[tuple[Side, Side], BeforeValidator(lambda text: text.split("x"))] = (1024, 768)
    unit: Unit = "celsius"
    period: float = Field(default=30, ge=10, le=3600)
    pallets: int | None = Field(default=None, ge=1)
    states: Annotated[tuple[StateRun, ...], BeforeValidator(_state_runs)] = ()
    faults: Annotated[tuple[Fault, ...], BeforeValidator(_faults)] = ()
    corners: Annotated[Corners, BeforeValidator(_corners), AfterValidator(check_corners)] = (
        DEFAULT_CORNERS
    )
    elevation: float = Field(default=12, ge=0, le=30)
    turn: float = Field(default=7, ge=4, le=16)
    slabs: int = Field(default=3, ge=1, le=3)
    contrast: float = Field(default=1, ge=0.01, le=1.4)
    noise: float = Field(default=0.6, gt=0, le=20)
    dust: float = Field(default=0.7, ge=0, le=0.9)
    dust_delay: float = Field(default=3.5, ge=0, le=6)
    shake: float = Field(default=0, ge=0, le=0.02)
    doubles: float = Field(default=0.06, ge=0, le=1)
    stops: float = Field(default=0, ge=0, le=1)
    shutter: float = Field(default=180, ge=0)

    @classmethod
    def of(cls, url: str) -> Options:
        try:
            return cls.model_validate(dict(parse_qsl(urlsplit(url).query, keep_blank_values=True)))
        except ValidationError as error:
            problem = error.errors()[0]
            name = problem["loc"][0]
            if name not in cls.model_fields:
                known = ", ".join(cls.model_fields)
                raise InputError(f"sim:// has no option {name!r}: choose from {known}") from None
            cause = problem["msg"].removeprefix("Value error, ")
            raise InputError(f"sim:// option {name}: {cause}") from None

    def fault_at(self, kind: FaultKind, clock: float) -> Fault | None:
        active = (f for f in self.faults if f.kind == kind and f.start <= clock < f.end)
        return next(active, None)
