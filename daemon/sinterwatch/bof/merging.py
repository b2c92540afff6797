"""One heat's record, put together from its messages. Their order does not change the result."""

import hashlib
from datetime import datetime
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict

from sinterwatch.bof.records import HeatRecord
from sinterwatch.tables.cells import fold, is_blank

_MESSAGES_REMEMBERED = 50


class Field(NamedTuple):
    name: str
    value: Any
    time: datetime | None  # of its message
    final: bool  # whether that met `score_when`

    def gives_way_to(self, new: Field) -> bool:
        if is_blank(self.value) != is_blank(new.value):
            return is_blank(self.value)
        if self.time and new.time and self.time != new.time:
            return self.time < new.time
        # The charge's `oxygen: 0` must not replace the total, even if it arrives later.
        return new.final >= self.final


class MergedHeat(BaseModel):
    model_config = ConfigDict(ser_json_inf_nan="strings")  # so that NaN is still refused

    heat_id: str
    converter: str | None = None
    fields: dict[str, Field] = {}
    decimal_mark: str | None = None
    newest: datetime | None = None  # among its messages' own times
    final: bool = False  # whether a message has met `score_when`
    timed: bool = False  # whether such a message had a time
    digests: list[str] = []

    def add(self, part: HeatRecord, *, repeated: bool) -> None:
        """`repeated` is the broker's word that this may be an old message coming again."""
        digest = hashlib.sha256(ascii((part.time, part.inputs)).encode()).hexdigest()[:16]
        if repeated and digest in self.digests:
            return
        self.digests = [*self.digests, digest][-_MESSAGES_REMEMBERED:]
        self.converter = self.converter or part.converter
        self.decimal_mark = part.decimal_mark or self.decimal_mark
        self.newest = max(filter(None, (self.newest, part.time)), default=None)
        self.final |= part.final
        self.timed |= part.final and part.time is not None
        for name, value in part.inputs.items():
            new, old = Field(name, value, part.time, part.final), self.fields.get(fold(name))
            if old is None or old.gives_way_to(new):
                self.fields[fold(name)] = new

    @property
    def record(self) -> HeatRecord:
        # The time of the charge would make every heat look late.
        time = self.newest if self.timed else None
        inputs = {each.name: each.value for _, each in sorted(self.fields.items())}
        return HeatRecord(self.heat_id, self.converter, time, inputs, self.decimal_mark, self.final)
