"""Setting keys in a config file, which keeps its comments and its order."""

import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import tomlkit

from sinterwatch.config.load import check_values, parse_toml, read_text
from sinterwatch.disk.atomic import atomic_path
from sinterwatch.errors import explain_os_error


def set_keys(path: Path, section: Sequence[str], values: Mapping[str, object]) -> None:
    """None removes a key. Nothing is written unless the result is a valid config."""
    text = read_text(path)
    if _table(parse_toml(path, text), section) is None:
        # At the end: tomlkit may put it among dotted keys, which it would then take as its own.
        text += f"\n[{tomlkit.key(section).as_string()}]\n"
        parse_toml(path, text)
    document = tomlkit.parse(text)
    table = _table(document, section)
    for key, value in values.items():
        if value is None:
            table.pop(key, None)
        else:
            table[key] = value
    edited = tomlkit.dumps(document)
    check_values(path, parse_toml(path, edited))
    _replace(path.resolve(), edited)


def _table(values: Any, section: Sequence[str]) -> Any:
    for name in section:
        values = values.get(name) if isinstance(values, dict) else None
    return values if isinstance(values, dict) else None


def _replace(path: Path, text: str) -> None:
    """With the old file's owner and mode: it holds secrets, and the daemon must still read it."""
    with explain_os_error(f"cannot write {path}", "run this command with sudo"):
        old = path.stat()
        with atomic_path(path) as new:
            new.touch(0o600)
            new.write_bytes(text.encode())
            os.chown(new, old.st_uid, old.st_gid)
            shutil.copymode(path, new)
