"""The missing-value codes that the user names, as with --missing-codes 999,MMSE=99."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from mcigui.core.errors import InputError
from mcigui.io.tables import Table
from mcigui.io.tables.numbers import read_number
from mcigui.models.clinical.codes import value_of

NO_CODES = "none"
EVERY_COLUMN = ""


@dataclass(frozen=True)
class NamedCodes:
    """The user's codes for each column. Those under `EVERY_COLUMN` apply to all columns."""

    by_heading: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @staticmethod
    def parse(table: Table, entries: Sequence[str | float]) -> NamedCodes:
        """Read entries that are each written as CODE, COLUMN=CODE, none or COLUMN=none."""
        if isinstance(entries, str):
            entries = [entries]
        by_heading: dict[str, list[str]] = {}
        for entry in entries:
            column, _, code = (part.strip() for part in str(entry).rpartition("="))
            if not code:
                raise InputError(f"'{entry}' names no missing-value code; write 999 or MMSE=99.")
            heading = table.require(column) if column else EVERY_COLUMN
            by_heading.setdefault(heading, []).append(code.casefold())
        return NamedCodes(by_heading)

    def for_column(self, heading: str) -> list[str]:
        return [*self.by_heading.get(EVERY_COLUMN, ()), *self.by_heading.get(heading, ())]

    def numbers(self, heading: str) -> set[float]:
        """Return the column's codes that are numbers."""
        return {number.value for code in self.for_column(heading) if (number := read_number(code))}

    def allow_search(self, heading: str) -> bool:
        """Return whether mcigui may search this column for codes that the user did not name."""
        return NO_CODES not in self.for_column(heading)

    def empty_coded_cells(self, table: Table, subject: str | None) -> tuple[Table, list[str]]:
        """Empty each cell that holds a named code, except in the subject column.

        Return the new table, and a note that counts those cells if there were any.
        """
        emptied_columns, counts = {}, []
        for heading in filter(None, table.headings):
            codes = set(self.for_column(heading)) - {NO_CODES}
            if heading == subject or not codes:
                continue
            texts, numbers = table.column(heading), self.numbers(heading)
            coded = {
                text for text in set(texts) if text.casefold() in codes or value_of(text) in numbers
            }
            if coded:
                emptied_columns[heading] = ["" if text in coded else text for text in texts]
                counts.append(f"{heading} ({sum(text in coded for text in texts)})")
        if not emptied_columns:
            return table, []
        note = f"Cells with your missing-value codes are read as empty: {', '.join(counts)}."
        return table.with_cells(emptied_columns), [note]
