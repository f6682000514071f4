"""Events as text: one a line, with or without a header, by commas, semicolons or white space."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np
from numpy.typing import NDArray

from fastgen.events.readers.columns import Columns, Hints, Source, interpret
from fastgen.events.recording import CHUNK, FIELD_OF_NAME

MAX_PREAMBLE = 1000  # lines before the first event
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|true|false", re.IGNORECASE)
_COMMENT = re.compile(r"#(?!DIV/0!|N/A|[A-Z]+[!?]|#+[,;]).*")  # but no spreadsheet's error
_HEADING = re.compile(r"([a-z]+)(?:[\s_]*[(\[]?([a-zµμ]+)[)\]]?)?")
_UNITS = {
    **dict.fromkeys(("s", "sec", "secs", "seconds"), "s"),
    **dict.fromkeys(("ms", "msec", "milliseconds"), "ms"),
    **dict.fromkeys(("us", "µs", "μs", "usec", "microseconds"), "us"),
    **dict.fromkeys(("ns", "nsec", "nanoseconds"), "ns"),
}


@dataclass(frozen=True)
class _Layout:
    skip: int = 0
    delimiter: str | None = None
    used: tuple[int, ...] | None = None  # where t, x, y and p stand, if a header says
    headings: int = 4
    unit: str | None = None
    size: tuple[int, int] | None = None


def open_text(path: Path, hints: Hints) -> Source:
    with _open(path) as file:
        layout = _read_preamble(file)
    hints = Hints("txyp" if layout.used else hints.columns, hints.time_unit or layout.unit)
    return Source(layout.size, lambda: interpret(_blocks(path, layout), hints))


def _open(path: Path) -> TextIO:
    return path.open(encoding="utf-8-sig", errors="replace")


def _delimiter(line: str) -> str | None:
    return next((mark for mark in ";\t," if mark in line.strip()), None)


def _cells(line: str) -> list[str]:
    line = re.sub(r" +(?=[(\[])", "", line)  # a unit belongs to the name before it
    cells = [cell.strip().strip('"') for cell in line.split(_delimiter(line))]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _read_preamble(file: TextIO) -> _Layout:
    """Go through titles, comments, a line with the sensor's size and a header, to the events."""
    layout = _Layout()
    for number, line in enumerate(islice(file, MAX_PREAMBLE)):
        cells = _cells(_COMMENT.sub("", line))
        numbers = sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)
        if len(cells) == 2 and all(cell.isdecimal() for cell in cells):
            layout = replace(layout, size=(int(cells[0]), int(cells[1])))
        elif numbers >= 3 or (layout.used and numbers):
            if not 4 <= len(cells) <= layout.headings:
                raise ValueError(
                    f"line {number + 1} has {len(cells)} values; there must be four, "
                    "or one for each name in a header with t, x, y and p"
                )
            return replace(layout, skip=number, delimiter=_delimiter(line))
        else:
            layout = _with_header(layout, _cells(line.lstrip("#% ").lower()))
    if layout.used and not file.readline():
        return replace(layout, skip=MAX_PREAMBLE)
    raise ValueError("found no events; each line must hold the four numbers t, x, y and p")


def _with_header(layout: _Layout, cells: list[str]) -> _Layout:
    places, unit = {}, None
    for place, cell in enumerate(cells):
        heading = _HEADING.fullmatch(cell)
        field = FIELD_OF_NAME.get(heading[1]) if heading else None
        if heading and field and field not in places:
            places[field] = place
            unit = _UNITS.get(heading[2]) if field == "t" else unit
    if len(places) < 4:
        return layout
    return replace(
        layout, used=tuple(places[field] for field in "txyp"), headings=len(cells), unit=unit
    )


def _blocks(path: Path, layout: _Layout) -> Iterator[Columns]:
    with _open(path) as file:
        number = len(list(islice(file, layout.skip))) + 1
        while lines := list(islice(file, CHUNK)):
            try:
                table = _parse(lines, layout)
            except ValueError:
                table = _parse_untidy(lines, layout, number)
            number += len(lines)
            if not lines[-1].endswith("\n") and _time_falls_at_the_end(table):
                raise ValueError(f"line {number - 1}, the last, seems to be cut short")
            yield list(table.T)


def _time_falls_at_the_end(table: NDArray[np.float64]) -> bool:
    if len(table) < 20:
        return False
    rising = (np.diff(table[:-1], axis=0) >= 0).all(axis=0) & (table[-2] > table[0])
    return bool((rising & (table[-1] < table[-2])).any())


def _parse(lines: list[str], layout: _Layout) -> NDArray[np.float64]:
    if not any(line.strip() for line in lines):
        return np.empty((0, 4))
    table = np.loadtxt(
        lines, comments=None, delimiter=layout.delimiter, usecols=layout.used, ndmin=2
    )
    if table.shape[1] != 4:
        raise ValueError("expected four columns")
    return table


def _parse_untidy(lines: list[str], layout: _Layout, first_number: int) -> NDArray[np.float64]:
    """The slower way, for comments and for spreadsheets' quotes, decimal commas and empty cells."""
    blank = f" \t\n{layout.delimiter or ''}"
    text = _COMMENT.sub("", "".join(lines)).lower()
    text = text.replace('"', "").replace("true", "1").replace("false", "0")
    if layout.delimiter != ",":
        text = text.replace(",", ".")
    tidy = [line.rstrip(blank) for line in text.split("\n")]
    try:
        return _parse(tidy, layout)
    except ValueError:
        for number, (line, original) in enumerate(zip(tidy, lines, strict=False), first_number):
            try:
                _parse([line], layout)
            except ValueError:
                shown = original.strip()[:60]
                raise ValueError(f"line {number} is not an event: {shown!r}") from None
        raise
