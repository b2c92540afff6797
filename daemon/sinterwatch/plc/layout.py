"""Who has which block of registers. A block never moves unless the config says so."""

import struct
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

from sinterwatch.errors import InputError
from sinterwatch.plc.settings import BLOCK
from sinterwatch.signals.settings import Signal

FIRST_CONVERTER = 5000
MAX_CONVERTERS = 32  # that get a block by themselves
FORMATS = {"int16": "h", "uint16": "H", "int32": "i", "uint32": "I", "float32": "f"}


@dataclass(frozen=True)
class Layout:
    """First registers, by name."""

    cameras: Mapping[str, int]
    converters: Mapping[str, int]

    def check(self, signals: Sequence[Signal]) -> None:
        """Raises ValueError. Signals may share a register, as the bits of a status word do."""
        blocks, inputs = list(self._blocks()), list(_inputs(signals))
        pairs = [*combinations(blocks, 2), *((a, b) for a in inputs for b in blocks)]
        for (first, ours), (second, theirs) in pairs:
            if _overlap(ours, theirs):
                raise ValueError(
                    f"{first} overlaps {second}, which has registers {theirs[0]} to {theirs[-1]}: "
                    "change a `register`, a `register_base` or modbus.converters"
                )
        for (first, ours), (second, theirs) in combinations(inputs, 2):
            if ours != theirs and _overlap(ours, theirs):
                raise ValueError(f"{first} overlaps {second}: a 32-bit value takes two registers")

    def with_converter(self, name: str, signals: Sequence[Signal]) -> Layout:
        if name in self.converters or len(self.converters) >= MAX_CONVERTERS:
            return self
        taken = [registers for _, registers in (*self._blocks(), *_inputs(signals))]
        free = next(
            base
            for base in range(FIRST_CONVERTER, 65_536 - BLOCK, BLOCK)
            if not any(_overlap(range(base, base + BLOCK), each) for each in taken)
        )
        return Layout(self.cameras, {**self.converters, name: free})

    def after(self, before: Layout, fixed: set[str], signals: Sequence[Signal]) -> Layout:
        """With the converters known `before`. Only `fixed` cameras may have moved since."""
        for name, base in self.cameras.items():
            if name not in fixed and (old := before.cameras.get(name, base)) != base:
                raise InputError(
                    f"this config would move the Modbus registers of {name} from {old} to {base}, "
                    "so a PLC would read the wrong registers. Set register_base in "
                    f"[cameras.{name}]: {old} keeps them, and {base} moves them"
                )
        layout = Layout(self.cameras, {**before.converters, **self.converters})
        try:
            layout.check(signals)
        except ValueError as error:
            raise InputError(str(error)) from None
        return layout

    def _blocks(self) -> Iterator[tuple[str, range]]:
        yield "the daemon's block", range(BLOCK)
        for kind, bases in (("camera", self.cameras), ("converter", self.converters)):
            for name, base in bases.items():
                yield f"the block of {kind} {name}", range(base, base + BLOCK)


def registers_of(signal: Signal) -> range:
    settings = signal.settings
    if settings.address is None:
        return range(0)
    count = struct.calcsize(FORMATS[settings.register_type]) // 2
    return range(settings.address, settings.address + count)


def _inputs(signals: Sequence[Signal]) -> Iterator[tuple[str, range]]:
    for signal in signals:
        if registers := registers_of(signal):
            yield f"the signal {signal.name} of {signal.camera}", registers


def _overlap(first: range, second: range) -> bool:
    return first.start < second.stop and second.start < first.stop
