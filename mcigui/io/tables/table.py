"""The one reader: find a file's header, and keep the cells under it as text."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from mcigui.core.errors import InputError
from mcigui.core.files import PathLike
from mcigui.io.tables.frames import FIRST_LINE, cells_of
from mcigui.io.tables.sources import Line, Reading, readings
from mcigui.io.tables.write import FORMULA

if TYPE_CHECKING:
    from pandas import DataFrame

type TableSource = PathLike | DataFrame

MAX_CELLS = 20_000_000
HEADER_WITHIN = 30
MISSING = {"", "na", "n/a", "nan", "null", "none", "#n/a", "-", "."}
# A name has a letter. One that holds a separator comes from splitting at the wrong one.
NAME = re.compile(r"(?![\d.,+\-]+e[+\-]?\d+$)(?=.*[^\W\d_])[^;\t|]+", re.IGNORECASE | re.DOTALL)


@lru_cache(maxsize=1024)  # a study has a table for each subject, all with the same headings
def plain(heading: str) -> str:
    """A heading without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", heading).casefold()


@dataclass(frozen=True, eq=False)
class Table:
    """Every row is as long as `headings`. `lines` are the rows' numbers in the file."""

    name: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    lines: Sequence[int]
    notes: tuple[str, ...] = ()

    def find(self, *names: str) -> str | None:
        """The heading for the first of `names` that is here, however it is spelt."""
        for name in filter(str.strip, names):
            alike = [h for h in self.headings if plain(h) == plain(name) and h]
            # Punctuation may be all that tells two columns apart, as in "Aβ+" and "Aβ-".
            same = [h for h in alike if h.casefold() == name.strip().casefold()]
            if len(found := same or alike) > 1:
                raise InputError(f"{self.name}: it has two columns headed {found[0]}.")
            if found:
                return found[0]
        return None

    def require(self, name: str) -> str:
        if (heading := self.find(name)) is None:
            known = ", ".join(filter(None, self.headings))
            raise InputError(f"{self.name}: it has no column '{name}'. Its columns are: {known}.")
        return heading

    def column(self, heading: str) -> list[str]:
        place = self.headings.index(heading)
        return [row[place] for row in self.rows]

    def where(self, row: int, heading: str) -> str:
        """A cell's place, for messages. Values typed into a form have no table name or line."""
        return f"{self.name}, line {self.lines[row]}, column {heading}" if self.name else heading

    def take(self, rows: Sequence[int]) -> Table:
        return replace(self, rows=[self.rows[n] for n in rows], lines=[self.lines[n] for n in rows])

    def with_cells(self, columns: Mapping[str, Sequence[str]]) -> Table:
        """With other cells under some of its headings."""
        rows = [list(row) for row in self.rows]
        for heading, cells in columns.items():
            place = self.headings.index(heading)
            for row, cell in zip(rows, cells, strict=True):
                row[place] = cell
        return replace(self, rows=rows)

    def with_columns(self, columns: Mapping[str, Sequence[str]]) -> Table:
        if taken := self.find(*columns):
            raise InputError(f"{self.name}: it already has a column {taken}; rename that one.")
        rows = [[*row, *more] for row, *more in zip(self.rows, *columns.values(), strict=True)]
        return replace(self, headings=[*self.headings, *columns], rows=rows)


def table_name(source: TableSource | Table) -> str:
    """For messages."""
    if isinstance(source, Table):
        return source.name
    return Path(source).name if isinstance(source, str | os.PathLike) else "The DataFrame"


def open_table(source: TableSource, expected: Iterable[str] = ()) -> Table:
    """A table whose columns are not all known beforehand. `expected` helps to find its header."""
    wanted = {plain(name) for name in expected} - {""}
    table = best_table(source, lambda cells: len(wanted & {plain(cell) for cell in cells}))
    if table is None or not table.rows:
        raise InputError(f"{table_name(source)}: it has no line of headings with rows under it.")
    return table


def best_table(
    source: TableSource | Table, header_score: Callable[[list[str]], int | None]
) -> Table | None:
    """The rows under the likeliest header, which settles the separator or the sheet too.

    That is the line with the highest `header_score` and then the most names, so a title or a stray
    comma cannot mislead. A line whose score is `None` is no header.
    """
    if not isinstance(source, str | os.PathLike):
        table = source if isinstance(source, Table) else _from_frame(source)
        return None if header_score(list(table.headings)) is None else table
    path = Path(source)
    with readings(path) as all_readings:
        candidates = []
        for order, reading in enumerate(all_readings):
            top = list(islice(reading.lines(), 2 * HEADER_WITHIN))
            for place, line in enumerate(top[:HEADER_WITHIN]):
                names = {c.strip() for c in line[1] if NAME.fullmatch(c.strip())}
                if names and (score := header_score(line[1])) is not None:
                    fits = bool(reading.sheet) or _fits(len(names), top[place + 1 :])
                    candidates.append(((score, fits, len(names), -order, -place), reading, line))
        if not candidates:
            return None
        _, reading, header = max(candidates, key=lambda candidate: candidate[0])
        table = _rows_under(path.name, reading, header)
    if len({other.sheet for _, other, _ in candidates}) > 1:
        note = f"Of the sheets in {path.name}, only {reading.sheet} was read."
        return replace(table, notes=(note,))
    return table


def _from_frame(frame: DataFrame) -> Table:
    """Empty rows are skipped, as they are in a file."""
    name = table_name(frame)
    if frame.size > MAX_CELLS:
        raise InputError(f"{name}: it is past the limit of {MAX_CELLS:,} cells.")
    headings, rows = cells_of(frame)
    table = Table(name, headings, rows, range(FIRST_LINE, FIRST_LINE + len(rows)))
    return table.take([number for number, row in enumerate(rows) if any(row)])


def _fits(names: int, below: list[Line]) -> bool:
    """Whether the rows below a header have a cell for each of its names."""
    widths = Counter(len(cells) for _, cells in below if any(cells))
    return not widths or names <= max(widths)


def _rows_under(name: str, reading: Reading, header: Line) -> Table:
    headings = [without_apostrophe(cell) for cell in header[1]]
    width = len(headings)
    rows, lines = [], []
    for line, raw in reading.lines(after=header[0]):
        cells = [cell and without_apostrophe(cell) for cell in raw]
        if cells == headings or not any(cells):
            continue
        if any(cells[width:]):
            raise InputError(f"{name}, line {line}: it has more cells than there are headings.")
        rows.append(cells[:width] + [""] * (width - len(cells)))
        lines.append(line)
        if len(rows) * width > MAX_CELLS:
            raise InputError(f"{name}: it is past the limit of {MAX_CELLS:,} cells.")
    return Table(name, headings, rows, lines)


def without_apostrophe(cell: str) -> str:
    """A cell's text, less the apostrophe that keeps a spreadsheet from running it as a formula."""
    cell = cell.strip()
    return cell[1:] if cell[:1] == "'" and FORMULA.match(cell[1:]) else cell
