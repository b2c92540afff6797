"""A workbook's sheets, read in a child process whose memory is capped.

A file of a few kilobytes can describe gigabytes of cells. The reader then aborts its whole process,
which no exception handler can prevent.
"""

import json
import resource
import subprocess
import sys
import zipfile
from pathlib import Path

from sinterwatch.errors import InputError
from sinterwatch.tables import limits
from sinterwatch.tables.cells import Cell

SUFFIXES = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}

_REFUSED = 2
_TOO_LARGE = (
    f"the file is over the limit of {limits.MAX_CELLS:,} cells, {limits.MAX_UNPACKED_BYTES >> 20} "
    f"MB unpacked or {limits.WORKBOOK_MEMORY_BYTES >> 20} MB in memory, or is damaged"
)


def read_sheets(path: Path) -> dict[str, list[list[Cell]]]:
    """The rows of each visible sheet, from its first row on."""
    command = [sys.executable, "-P", "-m", __name__, str(path)]
    try:
        child = subprocess.run(command, capture_output=True, timeout=limits.WORKBOOK_SECONDS)
        if child.returncode == 0:
            return json.loads(child.stdout)
        cause = json.loads(child.stdout) if child.returncode == _REFUSED else _TOO_LARGE
    except subprocess.TimeoutExpired:
        cause = _TOO_LARGE
    raise InputError(f"cannot read {path} as a workbook ({cause}): save only the table, as CSV")


def _sheets(path: str) -> dict[str, list[list[Cell]]]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > limits.MAX_UNPACKED_BYTES:
                raise ValueError(_TOO_LARGE)
    sheets, cells = {}, 0
    with Path(path).open("rb") as file:  # so that its content decides the format, not its name
        workbook = CalamineWorkbook.from_filelike(file)
    for about in workbook.sheets_metadata:
        if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible:
            sheet = workbook.get_sheet_by_name(about.name)
            last_row, last_column = sheet.end or (0, 0)
            cells += (last_row + 1) * (last_column + 1)
            if cells > limits.MAX_CELLS:
                raise ValueError(_TOO_LARGE)
            rows = sheet.to_python(skip_empty_area=False)
            sheets[about.name] = [list(map(_cell, row)) for row in rows]
    return sheets


def _cell(value: object) -> Cell:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return float(value)
    return str(value).strip()


def _main(path: str) -> None:
    allowed, ceiling = resource.getrlimit(resource.RLIMIT_AS)
    if allowed == resource.RLIM_INFINITY or allowed > limits.WORKBOOK_MEMORY_BYTES:
        resource.setrlimit(resource.RLIMIT_AS, (limits.WORKBOOK_MEMORY_BYTES, ceiling))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        print(json.dumps(_sheets(path)))
    except Exception as error:  # whatever the reader makes of a damaged file is the cause
        print(json.dumps(" ".join(str(error).split())[:200] or _TOO_LARGE))
        sys.exit(_REFUSED)


if __name__ == "__main__":
    _main(sys.argv[1])
