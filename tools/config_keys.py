"""Rewrites the tables of keys in docs/config.md from the settings classes.

Run it as `python -m tools.config_keys`.
"""

import json
import typing
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from sinterwatch.config.load import section_of
from sinterwatch.config.sections import Config
from sinterwatch.settings import Address

PAGE = Path(__file__).parents[1] / "docs" / "config.md"
MARK = "## Keys\n"
# Tables that are written inline, and that their key's description spells out.
INLINE = {"calibration", "units"}


def page() -> str:
    return PAGE.read_text("utf-8").split(MARK)[0] + MARK + "".join(_tables(Config, ""))


def _tables(section: type[BaseModel], name: str) -> Iterator[str]:
    inner = {
        key: found
        for key, field in section.model_fields.items()
        if key not in INLINE and (found := section_of(field.annotation))
    }
    yield f"\n### {f'`[{name}]`' if name else 'Top level'}\n\n"
    yield "| key | default | meaning |\n|---|---|---|\n"
    fields = sorted(section.model_fields.items(), key=lambda item: not item[1].is_required())
    for key, field in fields:
        if key not in inner:
            yield f"| `{field.alias or key}` | {_default(field)} | {_meaning(field)} |\n"
    for key, found in inner.items():
        many = typing.get_origin(section.model_fields[key].annotation) is dict
        yield from _tables(found, f"{name}.{key}{'.NAME' if many else ''}".lstrip("."))


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    if value is None or value in ((), [], {}, set()):
        return ""
    return f"`{json.dumps(str(value) if isinstance(value, Address | Path) else value)}`"


def _meaning(field: FieldInfo) -> str:
    assert field.description, "every key is described"
    kinds = (field.annotation, *typing.get_args(field.annotation))
    words = [w for k in kinds if typing.get_origin(k) is typing.Literal for w in typing.get_args(k)]
    choices = f" One of {', '.join(f'`{word}`' for word in words)}." if words else ""
    return (field.description + choices).replace("|", "\\|")


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
