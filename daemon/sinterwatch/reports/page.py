"""One HTML page that needs no other file. Every text given to it is escaped."""

import base64
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from sinterwatch.errors import explain_os_error

TEMPLATES = Environment(
    loader=PackageLoader(__package__, "."),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    optimized=False,  # folding constants costs more than it saves in one rendering
)


class Figure(NamedTuple):
    content: bytes
    caption: str = ""
    media_type: str = "image/jpeg"

    @property
    def url(self) -> str:
        return f"data:{self.media_type};base64,{base64.b64encode(self.content).decode()}"


class Report:
    """Blocks appear in the order in which they are added."""

    def __init__(self, title: str, subtitle: str = "") -> None:
        self._title, self._subtitle = title, subtitle
        self._blocks: list[dict[str, Any]] = []

    def section(self, heading: str, text: str = "") -> None:
        self._add("heading", text=heading)
        if text:
            self.text(text)

    def text(self, text: str) -> None:
        self._add("text", text=text)

    def warning(self, text: str) -> None:
        self._add("warning", text=text)

    def bullets(self, lines: Iterable[str]) -> None:
        self._add("bullets", lines=list(lines))

    def code(self, text: str) -> None:
        """Lines to copy, such as those of a config."""
        self._add("code", text=text)

    def headline(self, figures: Mapping[str, object]) -> None:
        """A row of large figures, by what they measure."""
        self._add("headline", figures={name: _shown(each) for name, each in figures.items()})

    def key_values(self, values: Mapping[str, object]) -> None:
        self._add("key_values", pairs=values)

    def table(
        self, header: Sequence[str], rows: Iterable[Sequence[object]], bold_row: int | None = None
    ) -> None:
        """Floats are shown to three decimals, and None as a dash."""
        cells = [[_shown(cell) for cell in row] for row in rows]
        self._add("table", header=header, rows=cells, bold_row=bold_row)

    def charts(self, *charts: Figure) -> None:
        """Charts from `reports.charts`, side by side where they fit."""
        self._add("charts", pictures=charts)

    def pictures(self, pictures: Iterable[Figure]) -> None:
        self._add("pictures", pictures=list(pictures))

    def html(self) -> bytes:
        page = TEMPLATES.get_template("page.html").render(
            title=self._title, subtitle=self._subtitle, blocks=self._blocks
        )
        return page.encode(errors="replace")  # a file's name need not be valid Unicode

    def write(self, path: Path) -> None:
        with explain_os_error(f"cannot write the report {path}", "choose another --report"):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(self.html())

    def _add(self, kind: str, **content: Any) -> None:
        self._blocks.append({"kind": kind, **content})


def _shown(cell: object) -> str:
    if cell is None or cell != cell:
        return "–"
    return f"{cell:.3f}" if isinstance(cell, float) else str(cell)
