"""`sinterwatch backup`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from sinterwatch.cli.options import ConfigFile
from sinterwatch.errors import printable


def backup(
    config_file: ConfigFile,
    out: Annotated[
        Path, typer.Option(metavar="FOLDER", help="A new folder, or an earlier backup to update.")
    ],
) -> None:
    """Back up the state folder and the config.

    The daemon can keep running. Frames and bundles that the backup already has are not copied
    again. The exit status is 1 if some files could not be copied, and 2 if the backup failed.
    """
    from sinterwatch.backup.run import back_up
    from sinterwatch.config.load import load_config
    from sinterwatch.service.setup import instance_name

    config = load_config(config_file)
    done = back_up(config_file, config, out, instance_name(config.state_dir))
    print(f"The backup in {out} has {done.frames} frames, of which {done.labelled} are labelled.")
    print(
        f"Copied {done.copied_bytes / 1e6:.1f} MB. "
        f"Frames added: {done.new_frames}. Frames removed: {done.removed_frames}."
    )
    for kind, texts in (("Warning", done.warnings), ("Not backed up", done.problems)):
        for text in texts:
            print(f"{kind}: {printable(text)}.", file=sys.stderr)
    if done.problems:
        raise typer.Exit(1)
