"""`sinterwatch demo`."""

import signal
from pathlib import Path
from typing import Annotated

import typer

from sinterwatch import __version__

Port = Annotated[
    int | None,
    typer.Option(
        min=1, max=65535, metavar="PORT", help="Default: the standard port, or else a free one."
    ),
]


def demo(
    duration: Annotated[
        float | None, typer.Option(min=0, metavar="SECONDS", help="Stop after this time.")
    ] = None,
    folder: Annotated[
        Path | None,
        typer.Option(
            "--folder",
            metavar="FOLDER",
            help="The folder for the demo's bundles. Default: your cache folder.",
        ),
    ] = None,
    mqtt_port: Port = None,
    metrics_port: Port = None,
    web_port: Port = None,
    modbus_port: Port = None,
    opcua_port: Port = None,
) -> None:
    """Run the daemon on a simulated plant.

    The first run trains two models on simulated data. You need no camera, broker or config file.
    """
    from sinterwatch.demo.run import run_demo
    from sinterwatch.settings import cache_folder

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    folder = folder or cache_folder() / f"demo-{__version__}"
    run_demo(
        folder,
        float("inf") if duration is None else duration,
        mqtt=mqtt_port,
        metrics=metrics_port,
        web=web_port,
        modbus=modbus_port,
        opcua=opcua_port,
    )
