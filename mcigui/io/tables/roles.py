"""Tables whose columns have known roles, such as cohorts, manifests and visits."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime

from dateutil.parser import parse

from mcigui.core.errors import InputError
from mcigui.io.tables.table import MISSING, Table, TableSource, best_table, plain, table_name

DAY_AND_MONTH = re.compile(r"(\d{1,2})([-/.])(\d{1,2})\2\d{2}(\d{2})?(?!\d)")

Columns = Mapping[str, Sequence[str]]
"""For each role, the headings that may hold it, the preferred one first."""


@dataclass(frozen=True)
class Row:
    """Cells by role. One that is absent or marked as missing is the empty string."""

    table: str
    line: int
    cells: Mapping[str, str]
    others: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The cells of the columns that have no role, by their headings."""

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


def read_table(
    source: TableSource | Table, columns: Columns, required: Sequence[Sequence[str]]
) -> list[Row]:
    """The rows under the line that has a heading for one role of each `required` group."""
    groups = [[heading for role in group for heading in columns[role]] for group in required]

    def header_score(cells: list[str]) -> int | None:
        found = set(map(plain, cells))
        return 0 if all(found & set(map(plain, group)) for group in groups) else None

    if (table := best_table(source, header_score)) is None:
        wanted = "; ".join(" or ".join(group) for group in groups)
        raise InputError(
            f"{table_name(source)}: no line in it has the headings that are needed: {wanted}."
        )
    return rows_by_role(table, columns)


def rows_by_role(table: Table, columns: Columns) -> list[Row]:
    found = {role: table.find(*headings) for role, headings in columns.items()}
    places = {role: table.headings.index(heading) for role, heading in found.items() if heading}
    others = {n: heading for n, heading in enumerate(table.headings) if n not in places.values()}
    return [
        Row(
            table.name,
            line,
            {r: "" if cells[n].casefold() in MISSING else cells[n] for r, n in places.items()},
            {heading: cells[n] for n, heading in others.items()},
        )
        for line, cells in zip(table.lines, table.rows, strict=True)
    ]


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
        except ValueError, OverflowError:
            raise row.refusal(f"'{row[role]}' is not a date; write YYYY-MM-DD") from None
        return day

    return [read(row) for row in rows]
