"""`sinterwatch inspect`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from sinterwatch.cli.options import AsJson, Unit

MAX_VALUE_LENGTH = 160


def inspect(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A frame file, or a bundle.")],
    as_json: AsJson = False,
    unit: Unit = None,
) -> None:
    """Show the details of a frame file or a bundle."""
    if file.is_dir():
        from sinterwatch.bundle.store import read_manifest

        fields = read_manifest(file)
    else:
        from sinterwatch.frames.files import describe_file

        fields = describe_file(file, unit)
    if as_json:
        print(json.dumps(fields, ensure_ascii=False))
        return
    width = max(map(len, fields))
    for name, value in fields.items():
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        cut = f"{text[:MAX_VALUE_LENGTH]}… (see --json)" if len(text) > MAX_VALUE_LENGTH else text
        print(f"{name:<{width}}  {cut}")
