"""Options that several commands share."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from sinterwatch.errors import InputError

if TYPE_CHECKING:
    from sinterwatch.sinter.settings import FaceSettings

INSTALLED_CONFIG = Path("/etc/sinterwatch/sinterwatch.toml")
CONFIG_VARIABLE = "SINTERWATCH_CONFIG"


def default_config() -> Path:
    """The config file of a command that has no `--config`."""
    if named := os.environ.get(CONFIG_VARIABLE):
        return Path(named)
    try:
        INSTALLED_CONFIG.open("rb").close()
    except FileNotFoundError:
        raise InputError(
            f"this command needs a config file, and {INSTALLED_CONFIG} does not exist: "
            "give --config FILE"
        ) from None
    except PermissionError:
        raise InputError(
            f"this user cannot read {INSTALLED_CONFIG}: run the command with "
            "`sudo -u sinterwatch`, or with `sudo` if it changes the config file"
        ) from None
    return INSTALLED_CONFIG


ConfigFile = Annotated[
    Path,
    typer.Option(
        "--config",
        metavar="FILE",
        default_factory=default_config,
        show_default=False,
        help=f"The config file. Default: ${CONFIG_VARIABLE}, or else {INSTALLED_CONFIG}.",
    ),
]
Bundle = Annotated[Path, typer.Argument(metavar="BUNDLE", help="The folder of a trained model.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Encoding = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="The table's text encoding, such as gbk or cp1251. Default: detected."
    ),
]
Dates = Annotated[
    Literal["day-first", "month-first"] | None,
    typer.Option(help="How to read a date such as 03/04/2027."),
]
Unit = Annotated[
    Literal["celsius", "fahrenheit", "kelvin", "counts"] | None,
    typer.Option(help="The unit of frame files that do not state one."),
]
Corners = Annotated[
    str | None,
    typer.Option(
        metavar="X,Y,...",
        help="The face's four corners, clockwise from the top left. X and Y are from 0 to 1.",
    ),
]


def column_names(listed: str) -> list[str]:
    """Read as CSV, so that a name which holds a comma can be quoted."""
    import csv

    names = next(csv.reader([" ".join(listed.splitlines())], skipinitialspace=True))
    return [name for name in names if name.strip()]


def column(description: str, *flag: str) -> typer.models.OptionInfo:
    return typer.Option(*flag, metavar="COL", help=description)


def face_from(corners: str | None) -> FaceSettings | None:
    """Takes eight numbers, with or without the brackets that the config gives them."""
    from pydantic import ValidationError

    from sinterwatch.messages.envelope import explain
    from sinterwatch.sinter.settings import FaceSettings

    if corners is None:
        return None
    numbers = re.findall(r"[^\s,;\[\]()]+", corners)
    if len(numbers) != 8:
        raise InputError(f"--corners needs 8 numbers (X and Y of four corners), not {len(numbers)}")
    try:
        pairs = list(zip(numbers[::2], numbers[1::2], strict=True))
        return FaceSettings.model_validate({"corners": pairs})
    except ValidationError as error:
        raise InputError(f"--{explain(error)}") from None
