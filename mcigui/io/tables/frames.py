"""pandas DataFrames, in and out. pandas is imported only by those who use them."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime, time
from numbers import Real
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pandas import DataFrame, Series

FIRST_LINE = 2
"""A frame's rows are numbered as they would be in its CSV file, under the header."""
COMMA_IN_A_NUMBER = re.compile(r"\d,\d")
THREE_DECIMALS = re.compile(r"-?\d+\.\d{3}")


def cell_text(value: object) -> str:
    """A value as a file would hold it, so that the label 1 is the same as 1.0 and "1"."""
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, bool) or not isinstance(value, Real):
        return str(value).strip()
    return str(value).removesuffix(".0")


def columns_of(frame: DataFrame) -> list[tuple[str, Series]]:
    """Each column with its heading as text. An index with a name counts as a column."""
    named_levels = [
        (cell_text(name), frame.index.get_level_values(level).to_series())
        for level, name in enumerate(frame.index.names)
        if name is not None and name not in frame.columns
    ]
    return [*named_levels, *((cell_text(name), column) for name, column in frame.items())]


def column_of(frame: DataFrame, heading: str) -> Series | None:
    """The values, in their original type, behind a heading of the table read from `frame`."""
    return dict(columns_of(frame)).get(heading)


def cells_of(frame: DataFrame) -> tuple[list[str], list[list[str]]]:
    """The headings and the rows as text, with the empty string for a missing value."""
    columns = columns_of(frame)
    texts = [
        [
            "" if is_missing else cell_text(value)
            for value, is_missing in zip(column.array, column.isna(), strict=True)
        ]
        for _, column in columns
    ]
    if any(COMMA_IN_A_NUMBER.search(text) for cells in texts for text in cells if "," in text):
        # Beside text such as 2,5 the float 1.234 could be read as 1234. An exponent prevents that.
        for (_, column), cells in zip(columns, texts, strict=True):
            if column.dtype.kind == "f":
                cells[:] = [f"{t}e0" if THREE_DECIMALS.fullmatch(t) else t for t in cells]
    return [heading for heading, _ in columns], list(map(list, zip(*texts, strict=True)))


def as_frame(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> DataFrame:
    """Empty text becomes a missing value, as it does when pandas reads our CSV files."""
    from pandas import DataFrame

    cells = [[None if isinstance(cell, str) and not cell else cell for cell in row] for row in rows]
    return DataFrame(cells, columns=list(headings))
