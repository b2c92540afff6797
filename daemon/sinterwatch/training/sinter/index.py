"""`index.csv`: which frames must stay on the same side of a split."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

from sinterwatch.errors import InputError
from sinterwatch.tables.read import read_table
from sinterwatch.training.sinter.notices import listed

INDEX = "index.csv"


def read_groups(
    folder: Path, names: Sequence[str], encoding: str | None, notices: list[str]
) -> dict[str, str]:
    """The group of each frame in `names` that the folder's index lists; empty without an index."""
    index = next((path for path in folder.iterdir() if path.name.casefold() == INDEX), None)
    if index is None:
        return {}
    table = read_table(index, encoding=encoding, wanted=("file", "group"))
    by_path, by_file_name = defaultdict(list), defaultdict(list)
    for name in names:
        by_path[_parts(name)].append(name)
        by_file_name[_parts(name)[-1:]].append(name)

    groups: dict[str, str] = {}
    missing = []
    rows = zip(table.row_numbers, table.texts("file"), table.texts("group"), strict=True)
    for row, file, group in rows:
        if not file or not group:
            continue
        parts = _parts(file)
        # A full path from another computer still ends in the frame's path here.
        endings = (parts[start:] for start in range(len(parts)))
        found = next((by_path[end] for end in endings if end in by_path), by_file_name.get(parts))
        if not found:
            missing.append(f"row {row}, {file}")
        elif len(parts) == 1 and len(found) > 1:
            raise InputError(f"{index}, row {row}: {file} is in several folders: give its path")
        for name in found or ():
            if groups.setdefault(name, group.casefold()) != group.casefold():
                raise InputError(f"{index}, row {row}: {file} is in two groups: keep one")

    if not groups:
        raise InputError(
            f"{index} gives no group to any frame in this folder: write the `file` column like"
            f" {names[0]}, or pass --encoding if its names have wrong characters"
        )
    if missing:
        notices.append(f"In {INDEX}, but not in the folder: {listed(missing)}")
    if unlisted := [name for name in names if name not in groups]:
        notices.append(f"Not in {INDEX}, so grouped by time or number: {listed(unlisted)}")
    return groups


def _parts(path: str) -> tuple[str, ...]:
    """Alike for the spellings that Windows, macOS and a spreadsheet give one path."""
    parts = PureWindowsPath(unicodedata.normalize("NFKC", path).casefold()).parts
    return tuple(" ".join(part.split()) for part in parts)
