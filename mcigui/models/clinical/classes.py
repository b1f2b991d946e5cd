"""Which rows are in which class, and who is who."""

import shlex
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field, replace

import numpy as np

from mcigui.core.errors import InputError
from mcigui.image.volume import Array
from mcigui.io.tables import cell_text, plain
from mcigui.models.clinical import cells, headings, later_visits, onset, outcomes
from mcigui.models.clinical.source import ClinicalTable
from mcigui.models.clinical.visits import OrderedVisits, order_visits
from mcigui.models.leakage import listed

LABELS_SHOWN = 12
MAX_SHARE_WITHOUT_FIRST_VISIT = 0.1


@dataclass(frozen=True, eq=False)
class LabelledRows:
    """The rows of two classes. The source's notes count those that were left out."""

    source: ClinicalTable
    label: str
    names: tuple[str, str]
    positive: Array
    elsewhere: dict[str, str] = field(default_factory=dict)
    """Columns that are filled only at a visit whose name gives no time, with that name."""
    later: dict[str, str] = field(default_factory=dict)
    """Columns that were not known at the first visit, with the reason."""

    def keep(self, rows: Array, reason: str) -> LabelledRows:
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
        return np.array([numbers.setdefault(spellings[0], len(numbers)) for spellings in keys], int)


def label_counts(source: ClinicalTable, heading: str) -> dict[str, int]:
    """Each label, in its commonest spelling, with its rows. The commonest comes first."""
    spellings: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for text, count in Counter(source.table.column(heading)).most_common():
        if key := cells.label(text):
            counts[spellings.setdefault(key, text)] += count
    return dict(counts.most_common())


def class_name(labels: object) -> str:
    """A class as text. It is one label of any type, or a list, tuple or set of labels."""
    if isinstance(labels, set | frozenset):
        return ",".join(sorted(map(cell_text, labels)))
    if isinstance(labels, list | tuple):
        return ",".join(map(cell_text, labels))
    return cell_text(labels)


def select(
    source: ClinicalTable, label: Hashable, positive: object, negative: object
) -> LabelledRows:
    """The rows to train or test on. A class may be several labels, such as EMCI,LMCI."""
    heading = source.table.require(cell_text(label))
    names = class_name(positive), class_name(negative)
    _refuse_suspect(source)
    counts = label_counts(source, heading)
    present = set(map(cells.label, counts))

    def members(name: str) -> set[str]:
        parts = [name] if cells.label(name) in present else name.split(",")
        if absent := [part for part in parts if cells.label(part) not in present]:
            raise InputError(
                f"{source.table.name}: no row has '{absent[0]}' under {heading}, whose labels "
                f"are {_tally(counts)}.{why_left_out(source)}"
            )
        return set(map(cells.label, parts))

    positive_labels, negative_labels = map(members, names)
    if positive_labels & negative_labels:
        raise InputError("The positive and the negative label must differ.")
    visits = order_visits(source)
    _refuse_groups_of_people(visits)
    keys = np.array([cells.label(text) for text in _row_labels(visits, heading)])
    outcome = outcomes.changing_outcome(visits, heading, positive_labels, negative_labels)
    if outcome:
        keys = outcome.labels
        noted = replace(visits.source, notes=(*visits.source.notes, outcome.note))
        visits = replace(visits, source=noted)
    is_positive = np.isin(keys, list(positive_labels))
    is_negative = np.isin(keys, list(negative_labels))

    unwanted: dict[str, Array] = {}
    is_used = np.ones(len(keys), bool)
    if source.visits == "first":
        unwanted["of people whose first visit is unknown, as a row has no time"] = (
            _without_first_visit(visits)
        )
        is_used = _first_rows(visits, keys, each_label=outcome is None)
        order = visits.ordered_by or "the table's order, as no column gives their time"
        unwanted[f"after the person's first visit, going by {order}"] = ~is_used
    unwanted[f"with nothing under {heading}"] = keys == ""
    used = Counter(keys[is_used])
    others = {
        text: used[key]
        for text in counts
        if (key := cells.label(text)) not in positive_labels | negative_labels and used[key]
    }
    unwanted[f"labelled {_tally(others)}"] = ~(is_positive | is_negative)
    reached = outcome.reached if outcome else None
    unwanted |= _too_late(visits, heading, keys, is_positive, is_negative, reached)

    first_visits = visits.source.table.take([rows[0] for rows in visits.people])
    later = later_visits.later_columns(first_visits)
    chosen = LabelledRows(visits.source, heading, names, is_positive, visits.elsewhere, later)
    kept = np.arange(len(keys))
    for reason, rows in unwanted.items():
        chosen = chosen.keep(~rows[kept], reason)
        kept = kept[~rows[kept]]
    return chosen


def visits_of_people(source: ClinicalTable) -> tuple[OrderedVisits, Array]:
    """With the checks of `select`, and the rows of people whose first visit is in doubt."""
    _refuse_suspect(source)
    visits = order_visits(source)
    _refuse_groups_of_people(visits)
    return visits, _without_first_visit(visits)


def _without_first_visit(visits: OrderedVisits) -> Array:
    """The rows of people whose first visit is in doubt. More than a few such people are refused."""
    table = visits.source.table
    rows = [row for person in visits.doubtful for row in person]
    if len(visits.doubtful) > MAX_SHARE_WITHOUT_FIRST_VISIT * len(visits.people):
        lines = listed([str(line) for line in sorted(table.lines[n] for n in visits.doubtful[0])])
        column = visits.ordered_by or "the visit's name"
        raise InputError(
            f"{table.name}: the first visit of {len(visits.doubtful)} people is unknown, since "
            f"{column} gives no time for a row that may be it (one person's are lines {lines}). "
            "Use --order-by to name a column that dates or numbers every row, or call the first "
            "visit 'baseline' in the table."
        )
    return np.isin(np.arange(len(table.rows)), rows)


def _too_late(
    visits: OrderedVisits,
    heading: str,
    keys: Array,
    is_positive: Array,
    is_negative: Array,
    reached: Array | None,
) -> dict[str, Array]:
    """The rows that are too late to predict from, under the reason for the report.

    Someone whose label changes is exempt: their label is each visit's diagnosis, not an outcome.
    """
    has_one_label = np.ones(len(keys), bool)
    for person in visits.people:
        has_one_label[person] = len(set(keys[person]) - {""}) <= 1
    positive, negative = is_positive & has_one_label, is_negative & has_one_label
    late = onset.rows_after_diagnosis(visits, heading, positive, negative, reached)
    taken = (
        "taken (or whose follow-up scan may have been taken)" if visits.source.joined else "taken"
    )
    return {
        f"{taken} at or after the diagnosis or last contact, by {column}": rows
        for column, rows in late.items()
    }


def _refuse_suspect(source: ClinicalTable) -> None:
    if not source.suspect:
        return
    suspect, otherwise = shlex.quote(source.suspect), shlex.quote(source.subject or "")
    raise InputError(
        f"{source.table.name}: rows with the same {source.suspect} are so alike that they seem to "
        "be one person's, who must not be split between training and testing. If they are, give "
        f"--subject {suspect}, and if not, --subject {otherwise} (Person, in the window)."
    )


def _refuse_groups_of_people(visits: OrderedVisits) -> None:
    """Refuse a subject column, such as hospital_id, whose values stand for groups of people.

    Keeping each value's first visit would drop all but one person of each group.
    """
    source, table = visits.source, visits.source.table
    is_certain = plain(source.subject or "") in map(plain, headings.SUBJECT)
    sex = next((h for h in table.headings if plain(h) in ("sex", "gender", "male", "female")), None)
    if source.visits == "all" or is_certain or not sex:
        return
    sexes = [cells.category(text) for text in table.column(sex)]
    mixed = [
        len({sexes[row] for row in rows} - {""}) > 1 for rows in visits.people if len(rows) > 1
    ]
    if sum(mixed) > max(2, 0.3 * len(mixed)):
        raise InputError(
            f"{table.name}: rows with the same {source.subject} differ in {sex}, so they are not "
            "one person's. Name the column that says who a row is with --subject, or give --visits "
            "all to keep each group whole (Person and Visits, in the window)."
        )


def why_left_out(source: ClinicalTable) -> str:
    """Lines to follow a refusal for too few people."""
    starts = ("Left out", "Without a derived label")
    return "".join(f"\n{note}" for note in source.notes if note.startswith(starts))


def _row_labels(visits: OrderedVisits, heading: str) -> list[str]:
    """A person's only label is also their first visit's, on whichever row it is written."""
    labels = visits.source.table.column(heading)
    for rows in visits.people:
        given = {cells.label(labels[row]): labels[row] for row in rows if cells.label(labels[row])}
        if len(given) == 1:
            (labels[rows[0]],) = given.values()
    return labels


def _first_rows(visits: OrderedVisits, keys: Array, each_label: bool) -> Array:
    """Each person's first row. With `each_label`, their first row with each of their labels."""
    is_first = np.zeros(len(keys), bool)
    for rows in visits.people:
        first_with = {keys[row]: row for row in reversed(rows) if keys[row] and each_label}
        is_first[list(first_with.values()) or rows[0]] = True
    return is_first


def _tally(counts: dict[str, int]) -> str:
    if not counts:
        return "all empty"
    shown = ", ".join(f"{text} ({count})" for text, count in list(counts.items())[:LABELS_SHOWN])
    return f"{shown} and others" if len(counts) > LABELS_SHOWN else shown
