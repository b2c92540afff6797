"""Tags as Modbus registers, and the registers that a PLC writes as signals."""

import struct
from collections.abc import Iterator, Sequence

from sinterwatch.messages.inputs import Reading
from sinterwatch.plc.layout import FORMATS, registers_of
from sinterwatch.plc.settings import BLOCK, ModbusSettings
from sinterwatch.plc.tags import Kind, Tag
from sinterwatch.plc.values import TagValues, Value
from sinterwatch.signals.settings import Signal
from sinterwatch.signals.values import reading_of

# Each kind's register type, and what it reads when unknown. Unknown alarm bits are all set.
ENCODINGS: dict[Kind, tuple[str, int]] = {
    "code": ("uint16", 0),
    "whole": ("uint16", 0xFFFF),
    "count": ("uint16", 0xFFFF),
    "bits": ("uint16", 0xFFFF),
    "bit": ("bool", 1),
    "number": ("uint16", 0xFFFF),
    "signed": ("int16", -0x8000),
    "long": ("uint32", 0xFFFF_FFFF),
}
_LIMITS = {"number": (0, 0xFFFE), "signed": (-0x7FFF, 0x7FFF)}


def encode(tags: TagValues, settings: ModbusSettings) -> dict[int, int]:
    """By address. A block's spare registers are kept for later use, and read 0."""
    registers: dict[int, int] = {}
    for source in tags.sources:
        first = source.tags[0].register or 0
        if first == 0 or first >= BLOCK:  # the BOF's are inside the daemon's block
            registers |= dict.fromkeys(range(first, first + BLOCK), 0)
        for tag in source.tags:
            if tag.register is not None and tag.kind != "bit":
                words = _words(tag, tags.values.get(tag.name))
                registers.update(enumerate(_in_order(words, settings), tag.register))
    return registers


def decode(
    signals: Sequence[Signal], address: int, words: Sequence[int], settings: ModbusSettings
) -> list[Reading] | None:
    """None unless the write fills whole signals, and nothing else."""
    written = range(address, address + len(words))
    filled = [s for s in signals if (ours := set(registers_of(s))) and ours <= set(written)]
    if {register for signal in filled for register in registers_of(signal)} != set(written):
        return None
    return list(_readings(filled, dict(zip(written, words, strict=True)), settings))


def _readings(
    signals: Sequence[Signal], registers: dict[int, int], settings: ModbusSettings
) -> Iterator[Reading]:
    for signal in signals:
        words = _in_order([registers[each] for each in registers_of(signal)], settings)
        content = struct.pack(f">{len(words)}H", *words)
        (value,) = struct.unpack(f">{FORMATS[signal.settings.register_type]}", content)
        yield reading_of(signal, float(f"{value:.7g}") if isinstance(value, float) else value)


def _words(tag: Tag, value: Value) -> list[int]:
    if value is None or isinstance(value, str):
        number = ENCODINGS[tag.kind][1]
    elif tag.kind == "count":
        number = int(value) % 32_768  # so that a PLC's signed INT holds it
    else:
        low, high = _LIMITS.get(tag.kind, (0, 0xFFFF_FFFF))
        number = round(min(max(value * tag.counts, low), high))
    return list(divmod(number, 0x10000)) if tag.kind == "long" else [number & 0xFFFF]


def _in_order(words: list[int], settings: ModbusSettings) -> list[int]:
    return words if settings.word_order == "high-first" else words[::-1]
