"""Read tables as people save them, and write them so that text stays text."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from itertools import islice
from pathlib import Path

from charset_normalizer import from_bytes
from dateutil.parser import parse

from mcigui.errors import InputError
from mcigui.files import write_atomically

MAX_BYTES = 200_000_000
HEADER_WITHIN = 30
MISSING = {"", "na", "n/a", "nan", "null", "none", "#n/a", "-", "."}
FORMULA = re.compile(r"[=+\-@\t\r]")
DAY_AND_MONTH = re.compile(r"(\d{1,2})([-/.])(\d{1,2})\2\d{2}(\d{2})?(?!\d)")

Columns = Mapping[str, Sequence[str]]
"""For each role, the headings that may hold it, the preferred one first."""


@dataclass(frozen=True)
class Row:
    """Cells by role. One that is absent or marked as missing is the empty string."""

    table: str
    line: int
    cells: Mapping[str, str]

    def __getitem__(self, role: str) -> str:
        return self.cells.get(role, "")

    def refusal(self, problem: str) -> InputError:
        return InputError(f"{self.table}, line {self.line}: {problem}.")

    def number(self, role: str) -> float | None:
        """With a decimal point or comma. No column that we read runs to thousands."""
        if not self[role]:
            return None
        try:
            if math.isfinite(value := float(self[role].replace(",", ".").replace("\u2212", "-"))):
                return value
        except ValueError:
            pass
        raise self.refusal(f"'{self[role]}' under {role} is not a number")


def read_table(path: Path, columns: Columns, required: Sequence[Sequence[str]]) -> list[Row]:
    """The rows under the first line that has a heading for one role of each `required` group.

    That line settles the separator too, so a title above it or a stray comma cannot mislead.
    """
    text = _text(path)
    try:
        for separator in ",;\t|":
            lines = io.StringIO(text, newline="")
            reader = csv.reader(lines, delimiter=separator)
            for header in islice(reader, HEADER_WITHIN):
                places = _places(header, columns)
                if all(places.keys() & set(group) for group in required):
                    # Strictly, or an unclosed quote would swallow every row after it.
                    body = csv.reader(lines, delimiter=separator, strict=True)
                    numbered = ((reader.line_num + body.line_num, cells) for cells in body)
                    return list(_rows(path.name, header, places, numbered))
    except csv.Error as error:
        raise InputError(
            f"{path.name}: a quotation mark in it is out of place ({error})."
        ) from error
    wanted = "; ".join(" or ".join(h for role in g for h in columns[role]) for g in required)
    raise InputError(f"{path.name}: no line in it has the headings that are needed: {wanted}.")


def read_dates(rows: Sequence[Row], role: str) -> list[date | None]:
    """A column of dates. Whether day or month comes first must show somewhere in the column."""
    numeric = [(row, m) for row in rows if (m := DAY_AND_MONTH.match(row[role]))]
    day_first = any(int(m[1]) > 12 or m[2] == "." for _, m in numeric)
    if day_first == any(int(m[3]) > 12 for _, m in numeric):
        for row, match in numeric:
            if int(match[1]) != int(match[3]):
                raise row.refusal(f"'{row[role]}' may be day or month first; write YYYY-MM-DD")

    def read(row: Row) -> date | None:
        if row[role] in ("", "-1", "-4"):
            return None
        try:
            if not DAY_AND_MONTH.match(row[role]) and row[role][:10].count("-") == 2:
                return date.fromisoformat(row[role][:10])
        except ValueError:
            pass
        try:
            first = day_first and bool(DAY_AND_MONTH.match(row[role]))
            # Parsed against two defaults, since dateutil fills in whatever a text leaves out.
            (day,) = {
                parse(row[role], dayfirst=first, default=datetime(n, n, n)).date() for n in (1, 3)
            }
        except (ValueError, OverflowError):
            raise row.refusal(f"'{row[role]}' is not a date; write YYYY-MM-DD") from None
        return day

    return [read(row) for row in rows]


def write_table(path: Path, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """CSV. Text that a spreadsheet would run as a formula gets an apostrophe in front."""

    def cell(value: object) -> object:
        if isinstance(value, str) and FORMULA.match(value):
            return "'" + value
        return round(value, 6) if isinstance(value, float) else value

    writer = csv.writer(buffer := io.StringIO())
    writer.writerows([map(cell, row) for row in (headings, *rows)])
    write_atomically(path, buffer.getvalue().encode())


def aligned_text(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A Markdown table whose columns line up, so that it also reads well in a terminal."""
    body = list(rows)
    widths = [max(map(len, column)) for column in zip(headings, *body, strict=True)]
    lines = [headings, ["-" * width for width in widths], *body]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def _text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path.name}: it is past the limit of {MAX_BYTES // 10**6} MB.")
        decoded = from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    except OSError as error:
        raise InputError(f"{path}: it cannot be read ({error.strerror}).") from error
    if decoded is None:
        raise InputError(f"{path.name}: it is not a text table; save it as CSV in UTF-8.")
    return str(decoded)


def _plain(heading: str) -> str:
    return re.sub(r"[\W_]+", "", heading).casefold()


def _places(header: Sequence[str], columns: Columns) -> dict[str, int]:
    found = [_plain(heading) for heading in header]
    places = {}
    for role, headings in columns.items():
        if heading := next((_plain(h) for h in headings if _plain(h) in found), None):
            places[role] = found.index(heading)
    return places


def _rows(
    table: str, header: list[str], places: dict[str, int], lines: Iterable[tuple[int, list[str]]]
) -> Iterator[Row]:
    plain = [_plain(heading) for heading in header]
    if twice := [header[n] for n in places.values() if plain.count(plain[n]) > 1]:
        raise InputError(f"{table}: it has two columns headed {twice[0]}.")
    for line, cells in lines:
        if cells == header or not "".join(cells).strip():
            continue
        row = Row(table, line, {r: _clean(cells[n]) for r, n in places.items() if n < len(cells)})
        if "".join(cells[len(header) :]).strip():
            raise row.refusal("it has more cells than there are headings")
        yield row


def _clean(cell: str) -> str:
    cell = cell.strip()
    if cell.startswith("'") and FORMULA.match(cell[1:]):
        return cell[1:]
    return "" if cell.casefold() in MISSING else cell
