"""`sinterwatch tags`."""

import sys

from sinterwatch.cli.options import ConfigFile


def tags(config: ConfigFile) -> None:
    """Print the Modbus registers and OPC UA nodes as CSV.

    Registers are counted from 0.
    """
    from sinterwatch.config.load import load_config
    from sinterwatch.plc.listing import HEADER, rows
    from sinterwatch.service.register_layout import sources_of, stored_layout
    from sinterwatch.tables.write import write_csv

    settings = load_config(config)
    sources = sources_of(settings, stored_layout(settings))
    write_csv(sys.stdout, HEADER, rows(sources, settings.signals))
