"""`sinterwatch simulate`."""

from pathlib import Path
from typing import Annotated

import typer

from sinterwatch.errors import InputError

app = typer.Typer(help="Write simulated frames or heats.", no_args_is_help=True)

Folder = Annotated[Path, typer.Argument(help="A new folder to write.", metavar="FOLDER")]
Seed = Annotated[int, typer.Option(min=0, metavar="N", help="The same seed gives the same frames.")]
Size = Annotated[str, typer.Option(help="Width and height in pixels.", metavar="WxH")]
More = Annotated[
    str,
    typer.Option(
        metavar="KEY=VALUE&...",
        help="More options, as in a sim:// URL, such as 'period=20&states=under'.",
    ),
]


@app.command()
def faces(
    folder: Folder,
    count: Annotated[int, typer.Option(min=1, metavar="N", help="The number of faces.")] = 300,
    seed: Seed = 0,
    size: Size = "1024x768",
    options: More = "",
) -> None:
    """Write labelled simulated key frames for `train sinter`."""
    from sinterwatch.progress import say
    from sinterwatch.simulator.faces import write_labelled_faces
    from sinterwatch.simulator.options import Options

    site = Options.of(f"sim://?seed={seed}&size={size}&{options}")
    write_labelled_faces(folder, count, site.seed, site)
    say(f"Wrote {count} simulated faces to {folder}")


@app.command()
def strand(
    folder: Folder,
    pallets: Annotated[int, typer.Option(min=1, metavar="N", help="The number of pallets.")] = 5,
    seed: Seed = 0,
    size: Size = "320x240",
    options: More = "",
) -> None:
    """Write a recording of a simulated strand's tail.

    The folder gets every frame, and truth.csv with the true state of each pallet.
    """
    from sinterwatch.progress import say
    from sinterwatch.simulator.options import Options
    from sinterwatch.simulator.recording import write_recording

    site = Options.of(f"sim://?pallets={pallets}&seed={seed}&size={size}&{options}")
    written = write_recording(folder, site)
    say(f"Wrote {written} simulated frames ({site.fps:g} per second) and truth.csv to {folder}")


@app.command()
def heats(
    table: Annotated[Path, typer.Argument(metavar="FILE", help="The CSV file to write.")],
    count: Annotated[
        int, typer.Option(min=1, max=500_000, metavar="N", help="The number of heats.")
    ] = 1500,
    seed: Annotated[
        int, typer.Option(min=0, metavar="N", help="The same seed gives the same heats.")
    ] = 0,
) -> None:
    """Write a table of simulated BOF heats for `train bof`."""
    from sinterwatch.simulator.converter import write_heats

    if table.exists():
        raise InputError(f"{table} already exists, and may contain real heats: choose a new file")
    write_heats(table, count, seed)
    print(f"Wrote {count} simulated heats to {table}.")
