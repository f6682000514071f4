"""Small CSV tables, read as spreadsheets and people save them."""

import csv
import io
import math
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

MAX_BYTES = 1 << 29
MAX_TITLE_ROWS = 50
DELIMITERS = ",;\t| "

_UNIT = re.compile(r"\(.*?\)|\[.*?\]|[\W_]")
_GROUPING = str.maketrans("\N{MINUS SIGN}", "-", "' \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}")
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_IN_THOUSANDS = re.compile(r"[+-]?\d{1,3}(_\d{3})+(\.\d*)?")


@dataclass(frozen=True)
class Table:
    """The wanted columns of a file as text, with the line that each row came from."""

    path: Path
    delimiter: str
    lines: list[int]
    columns: dict[str, list[str]]

    def __len__(self) -> int:
        return len(self.lines)

    def where(self, row: int) -> str:
        """The start of a message about one row."""
        return f"{self.path}, row {self.lines[row]}"

    def select(self, rows: Sequence[int]) -> "Table":
        columns = {name: [cells[row] for row in rows] for name, cells in self.columns.items()}
        return Table(self.path, self.delimiter, [self.lines[row] for row in rows], columns)

    def numbers(self, *names: str) -> NDArray[np.float64]:
        """The named columns as finite numbers, in an array of (rows, names)."""
        cells = [
            cell.translate(_GROUPING)
            for row in zip(*(self.columns[name] for name in names), strict=True)
            for cell in row
        ]
        mark = self._decimal_mark(cells, len(names))
        values = np.array([_number(cell, mark) for cell in cells]).reshape(-1, len(names))
        for row, column in np.argwhere(~np.isfinite(values))[:1]:
            cell = self.columns[names[column]][row]
            raise ValueError(
                f"{self.where(row)}: {names[column]} is {cell[:40]!r}; "
                f"write a number such as 12{mark}5"
            )
        return values

    def _decimal_mark(self, cells: list[str], width: int) -> str:
        """1,234 can be read two ways, so the other cells decide, or else the delimiter."""
        usual = "," if self.delimiter == ";" else "."
        doubtful = None
        for index, cell in enumerate(cells):
            marks = re.findall("[.,]", cell)
            if _EITHER_WAY.fullmatch(cell):
                if doubtful is None and marks != [usual]:
                    doubtful = index
            elif marks and marks.count(marks[-1]) == 1:
                return str(marks[-1])
        if doubtful is not None:
            raise ValueError(
                f"{self.where(doubtful // width)}: {cells[doubtful]!r} could hold a decimal mark "
                "or a thousands separator; save the numbers with two decimals"
            )
        return usual


def read_table(
    path: str | os.PathLike[str],
    *layouts: Sequence[str],
    optional: Sequence[str] = (),
    aliases: Mapping[str, Sequence[str]] | None = None,
) -> Table:
    """Read the columns of the first layout that the header holds, and any optional ones.

    Headers match without regard to case, punctuation or units in brackets. `aliases` gives other
    headers for a column, best first. Titles, comments, empty rows and other columns are skipped.
    """
    path = Path(path)
    text = _read_text(path)
    spellings = {
        name: [_plain(spelling) for spelling in (name, *(aliases or {}).get(name, ()))]
        for layout in (*layouts, optional)
        for name in layout
    }
    for delimiter in DELIMITERS:
        rows = _rows(path, text, delimiter)
        for line, header in islice(rows, MAX_TITLE_ROWS):
            plain = [_plain(cell) for cell in header]
            found = {
                name: present[0]
                for name, options in spellings.items()
                if (present := [option for option in options if option in plain])
            }
            for layout in layouts:
                if found.keys() >= set(layout):
                    wanted = {name: found[name] for name in (*layout, *optional) if name in found}
                    return _read_body(path, text, delimiter, line, header, wanted)
    choices = " or ".join(",".join(layout) for layout in reversed(layouts))
    raise ValueError(f"{path} has no header row that names the columns {choices}")


def _read_body(
    path: Path, text: str, delimiter: str, start: int, header: list[str], wanted: dict[str, str]
) -> Table:
    plain = [_plain(cell) for cell in header]
    for name, spelling in wanted.items():
        if plain.count(spelling) > 1:
            raise ValueError(f"{path}, row {start}: two columns are named {name}; rename one")
    places = {name: plain.index(spelling) for name, spelling in wanted.items()}
    table = Table(path, delimiter, [], {name: [] for name in wanted})
    for line, cells in _rows(path, text, delimiter):
        comment = cells[0] == "#" or (cells[0].startswith("#") and not any(cells[1:]))
        # Files that were joined end to end repeat their header.
        if line <= start or comment or all(map(str.__eq__, cells, header)):
            continue
        # An unclosed quote would otherwise swallow the rows after it.
        if "\n" in cells[-1] and cells[-1].count(delimiter) >= len(header) - 1:
            raise ValueError(f"{path}, row {line}: a quote above this row is never closed")
        if any(cells[len(header) :]):
            raise ValueError(
                f"{path}, row {line}: more cells than the header has; "
                f"put quotes around values that hold {delimiter!r}"
            )
        cells += [""] * (len(header) - len(cells))
        table.lines.append(line)
        for name, place in places.items():
            table.columns[name].append(cells[place])
    return table


def _read_text(path: Path) -> str:
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is over {MAX_BYTES >> 20} MB, too large for a table; split it")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text; save it as 'CSV UTF-8'") from None


def _rows(path: Path, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not empty, with its line number."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells):
                yield reader.line_num, cells
    except csv.Error as error:
        raise ValueError(f"{path}, row {reader.line_num}: not a CSV table ({error})") from None


def _plain(header: str) -> str:
    return _UNIT.sub("", header[:100]).lower()


def _number(cell: str, mark: str) -> float:
    """NaN where the cell is no number."""
    cell = cell.replace("," if mark == "." else ".", "_").replace(",", ".")
    try:
        return float(cell) if "_" not in cell or _IN_THOUSANDS.fullmatch(cell) else math.nan
    except ValueError:
        return math.nan
