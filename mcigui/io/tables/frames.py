"""pandas DataFrames, in and out. pandas is imported only by those who use them."""

from collections.abc import Iterable, Sequence
from datetime import datetime, time
from numbers import Real
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pandas import DataFrame


def cell_text(value: object) -> str:
    """A value as a file would hold it, so that the label 1 is the same as 1.0 and "1"."""
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, bool) or not isinstance(value, Real):
        return str(value).strip()
    text = str(value).removesuffix(".0")
    # The exponent keeps 1.234 from being taken for a number with a thousands mark.
    return f"{text}e0" if len(text.partition(".")[2]) == 3 and "e" not in text else text


def cells_of(frame: "DataFrame") -> tuple[list[str], list[list[str]]]:
    """The headings and the rows as text. An index with a name counts as a column."""
    if named := [name for name in frame.index.names if name and name not in frame.columns]:
        frame = frame.reset_index(level=named)
    columns = [
        [
            "" if is_missing else cell_text(value)
            for value, is_missing in zip(column.array, column.isna(), strict=True)
        ]
        for _, column in frame.items()
    ]
    return list(map(cell_text, frame.columns)), list(map(list, zip(*columns, strict=True)))


def as_frame(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> "DataFrame":
    """Empty text becomes a missing value, as it does when pandas reads our CSV files."""
    from pandas import DataFrame

    cells = [[None if isinstance(cell, str) and not cell else cell for cell in row] for row in rows]
    return DataFrame(cells, columns=list(headings))
