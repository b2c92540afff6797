"""The tags as a table, for import into a PLC, DCS or historian."""

from collections.abc import Iterator, Sequence

from sinterwatch.plc.registers import ENCODINGS
from sinterwatch.plc.tags import NAMESPACE, TagGroup, opcua_type
from sinterwatch.signals.settings import Signal

HEADER = (
    *("name", "register", "bit", "type", "scale", "unit", "unknown", "access"),
    *("node", "node_type", "description"),
)


def rows(sources: Sequence[TagGroup], signals: Sequence[Signal]) -> Iterator[Sequence[object]]:
    """A register's value times its `scale` is in its `unit`."""
    for tag in (tag for source in sources for tag in source.tags):
        kind, unknown = ENCODINGS.get(tag.kind, (None, None))
        register = (tag.register, tag.bit, kind, kind and f"{1 / tag.counts:g}", tag.unit, unknown)
        yield (
            tag.name,
            *register,
            "read",
            f"nsu={NAMESPACE};s={tag.name}",
            opcua_type(tag),
            tag.meaning,
        )
    for signal in signals:
        if (settings := signal.settings).address is not None:
            name, scale = f"{signal.camera}.signals.{signal.name}", f"{settings.scale:g}"
            written = (settings.address, settings.bit, settings.register_type, scale)
            yield name, *written, signal.unit, None, "write", None, None, "Written by the PLC"
