"""Recover the type that labels had before they were read as text, such as int or bool."""

from typing import Any

import numpy as np

from mcigui.io.tables import cell_text
from mcigui.io.tables.frames import column_of
from mcigui.models.clinical import cells
from mcigui.models.clinical.source import ClinicalTable

NumericLabel = bool | int | float


def labels_in_frame(
    source: ClinicalTable, heading: str, names: tuple[str, str]
) -> tuple[Any, Any] | None:
    """The two classes as the table's DataFrame holds them, or `None` unless it has both."""
    column = None if source.frame is None else column_of(source.frame, heading)
    if column is None:
        return None
    is_categorical = column.dtype == "category"
    values = column.cat.categories if is_categorical else column.dropna().unique()
    by_label = {cells.label(cell_text(value)): value for value in values}
    positive, negative = (by_label.get(cells.label(name)) for name in names)
    return None if positive is None or negative is None else (positive, negative)


def numeric_labels(positive: object, negative: object) -> tuple[NumericLabel, NumericLabel] | None:
    """Both as plain numbers or booleans, which a card can store, or `None` if either is not."""
    first, second = (
        label.item() if isinstance(label, np.generic) else label for label in (positive, negative)
    )
    if isinstance(first, NumericLabel) and isinstance(second, NumericLabel):
        return first, second
    return None
