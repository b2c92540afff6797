"""The config's register layout, checked against the one that was last served."""

import json
import sqlite3
from contextlib import closing, suppress
from dataclasses import asdict

from sinterwatch.config.sections import Config
from sinterwatch.disk.versions import check_json_version
from sinterwatch.errors import InputError
from sinterwatch.journal.database import open_for_reading
from sinterwatch.plc.layout import Layout
from sinterwatch.plc.tags import TagGroup, tag_table

JOURNAL_KEY, FORMAT_VERSION = "registers", 1


def next_layout(config: Config, saved: str | None) -> Layout:
    """Raises InputError where a camera's registers would move without being told to."""
    check_json_version("the journal's register layout", saved or "{}", FORMAT_VERSION)
    before, layout = json.loads(saved or "{}"), config.layout
    cameras, converters = before.get("cameras", {}), before.get("converters", {})
    if not config.modbus:
        return Layout(layout.cameras, converters)
    fixed = {name for name, camera in config.cameras.items() if camera.register_base}
    return layout.after(Layout(cameras, converters), fixed, config.signals)


def dump_layout(config: Config, layout: Layout, saved: str | None) -> str:
    """While Modbus is off, the cameras' blocks stay as a PLC last knew them."""
    served = layout.cameras if config.modbus else json.loads(saved or "{}").get("cameras", {})
    return json.dumps(
        {"format_version": FORMAT_VERSION} | asdict(Layout(served, layout.converters))
    )


def stored_layout(config: Config) -> Layout:
    """As `next_layout`, for a command, which may run beside a daemon or before the first."""
    saved = None
    with (
        suppress(InputError, sqlite3.Error),
        closing(open_for_reading(config.state_dir)) as journal,
    ):
        for (value,) in journal.execute("SELECT value FROM facts WHERE name = ?", [JOURNAL_KEY]):
            saved = value
    return next_layout(config, saved)


def sources_of(config: Config, layout: Layout) -> list[TagGroup]:
    zones = {name: camera.red_layer.zone_count for name, camera in config.cameras.items()}
    return tag_table(layout, zones, bof=config.bof is not None)
