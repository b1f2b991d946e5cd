"""Which rows are in which class, and who is who."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from mcigui.clinical import cells
from mcigui.clinical.source import Source
from mcigui.errors import InputError
from mcigui.scans.volume import Array

LABELS_SHOWN = 12


@dataclass(frozen=True, eq=False)
class Labelled:
    """The rows of two classes. The source's notes count those that were left out."""

    source: Source
    label: str
    names: tuple[str, str]
    positive: Array

    def keep(self, rows: Array, reason: str) -> "Labelled":
        if rows.all():
            return self
        note = f"Left out: {(~rows).sum()} rows {reason}."
        source = self.source.take(np.flatnonzero(rows).tolist())
        source = replace(source, notes=(*source.notes, note))
        return replace(self, source=source, positive=self.positive[rows])

    def people(self) -> Array:
        """A number for each row's person, in order of appearance."""
        source = self.source
        if not source.subject:
            return np.arange(len(self.positive))
        numbers: dict[str, int] = {}
        keys = source.keys
        if [] in keys:
            raise InputError(
                f"{source.table.where(keys.index([]), source.subject)}: it is empty, so this row "
                "cannot be kept with its person's other rows."
            )
        return np.array([numbers.setdefault(own[0], len(numbers)) for own in keys], int)


def label_counts(source: Source, heading: str) -> dict[str, int]:
    """Each label, in its commonest spelling, with its rows. The commonest comes first."""
    spellings: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for text, count in Counter(source.table.column(heading)).most_common():
        if key := cells.label(text):
            counts[spellings.setdefault(key, text)] += count
    return dict(counts.most_common())


def select(source: Source, label: str, positive: str, negative: str) -> Labelled:
    """A class may be several labels with commas between them, such as EMCI,LMCI."""
    heading = source.table.require(label)
    counts = label_counts(source, heading)
    present = set(map(cells.label, counts))

    def members(name: str) -> set[str]:
        parts = [name] if cells.label(name) in present else name.split(",")
        if absent := [part for part in parts if cells.label(part) not in present]:
            raise InputError(
                f"{source.table.name}: no row has '{absent[0]}' under {heading}, whose labels "
                f"are {_tally(counts)}."
            )
        return set(map(cells.label, parts))

    high, low = members(positive), members(negative)
    if high & low:
        raise InputError("The positive and the negative label must differ.")
    keys = [cells.label(text) for text in source.table.column(heading)]
    chosen = Labelled(source, heading, (positive, negative), np.isin(keys, list(high)))
    others = {text: n for text, n in counts.items() if cells.label(text) not in high | low}
    chosen = chosen.keep(np.array(keys) != "", f"with nothing under {heading}")
    wanted = np.isin([key for key in keys if key], list(high | low))
    return chosen.keep(wanted, f"labelled {_tally(others)}")


def _tally(counts: dict[str, int]) -> str:
    shown = [f"{text} ({count})" for text, count in list(counts.items())[:LABELS_SHOWN]] or [
        "all empty"
    ]
    return ", ".join(shown) + " and others" * (len(counts) > LABELS_SHOWN)
