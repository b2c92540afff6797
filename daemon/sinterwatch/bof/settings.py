"""How a plant's heat records differ from the table that the model was trained on."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from typing import Literal
from zoneinfo import ZoneInfo

from pydantic import Field, field_validator

from sinterwatch.settings import Settings
from sinterwatch.tables.cells import fold
from sinterwatch.tables.json_paths import check_path
from sinterwatch.tables.times import parse_timestamp


class Conversion(Settings):
    scale: float = Field(default=1.0, description="The value as sent is multiplied by this.")
    offset: float = Field(default=0.0, description="This is added after `scale`.")


class RecordSettings(Settings):
    names: dict[str, str] = Field(
        default={},
        description="Maps the plant's field names or JMESPaths to the model's names: "
        '{ HEAT_NO = "heat_id", "charge.hot_metal.temp" = "hm_temp" }.',
    )
    score_when: str | None = Field(
        default=None,
        description="A JMESPath such as \"event == 'blow_end'\". If set, a heat's messages are "
        "merged. Scoring starts with the first message that matches.",
    )
    incomplete_seconds: float = Field(
        default=7200,
        gt=0,
        le=86_400,
        description="An incomplete heat is reported this long after its last message.",
    )
    good_qualities: list[int | str] = Field(
        default=[],
        description="The qualities for which a {value, quality} pair is used. "
        'Default: "good", "ok", true, 1 and 192 to 255.',
    )
    units: dict[str, Conversion] = Field(
        default={},
        description="Conversions to the training table's units, by column name: "
        "{ hm_weight = { scale = 1000 }, end_temp = { offset = -273.15 } }.",
    )
    missing_codes: list[float | str] = Field(
        default=[], description='Values that mean "not measured" in any input: [-9999, "BAD"].'
    )
    time_zone: ZoneInfo | None = Field(
        default=None,
        description='The time zone of times without an offset, such as "Asia/Shanghai". Default: '
        "this machine's.",
    )
    time_format: str | None = Field(
        default=None,
        description='The strptime format of ambiguous times such as 03/04/2026 10:15: "%d/%m/%Y '
        '%H:%M".',
    )
    decimal_mark: Literal[".", ","] | None = Field(
        default=None,
        description='The decimal mark of ambiguous text such as "1,650". Without it, such values '
        "are rejected.",
    )

    @field_validator("time_format")
    @classmethod
    def _gives_a_time(cls, form: str | None) -> str | None:
        time = datetime(2026, 3, 4, 15, tzinfo=UTC)
        # A form that drops the date or the afternoon would make every heat look late.
        with suppress(ValueError, re.error):
            if not form or parse_timestamp(time.strftime(form), UTC, form) == time:
                return form
        raise ValueError('the format must contain the date and the hour, such as "%d/%m/%Y %H:%M"')

    @field_validator("score_when")
    @classmethod
    def _is_a_path(cls, expression: str | None) -> str | None:
        if expression is not None:
            check_path(expression)
        return expression

    @field_validator("names", "units")
    @classmethod
    def _differ(cls, by_name: dict[str, object]) -> dict[str, object]:
        if len(set(map(fold, by_name))) < len(by_name):
            raise ValueError("two names differ only in letter case or spacing: keep one")
        for name in by_name:
            if "[?" in name:  # any other text may be a field's own name
                check_path(name)
        return by_name

    @cached_property
    def folded_names(self) -> dict[str, str]:
        return {fold(name): ours for name, ours in self.names.items()}

    @cached_property
    def paths(self) -> list[str]:
        """The keys of `names` that can be read as a JMESPath of more than a name."""
        paths = []
        for name in self.names:
            with suppress(ValueError):
                if not name.isidentifier():
                    paths.append(check_path(name))
        return paths
