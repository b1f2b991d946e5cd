"""Everyone who entered a study: what became of them, and their covariates."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mcigui.core.errors import InputError
from mcigui.core.output_names import BATCH_FILE
from mcigui.datasets.covariates import USUAL_NAMES
from mcigui.datasets.identifiers import natural_order, person_key
from mcigui.io.tables import Table, TableSource, cell_text, open_table, plain, rows_by_role
from mcigui.io.tables.table import MISSING
from mcigui.results.analysis import FAILED, NO_RESULT, NOT_SCORED, REJECTED, Loss
from mcigui.results.batch_folder import RESULTS, BatchFile
from mcigui.results.batch_rows import HEADINGS
from mcigui.workflows.people_table import COLUMNS

MONTHS = (*COLUMNS["months"], "Month", "M")
# A table's months are often the protocol's, and the scan's are by the calendar. A judgement.
WITHIN_MONTHS = 3


@dataclass(frozen=True, eq=False)
class Source:
    """A table, with each person's rows in time order."""

    table: Table
    rows: dict[str, list[int]]
    """By `person_key`."""
    months: Sequence[float | None]
    """Of each row."""

    def find(self, name: str) -> str | None:
        """In results.csv, the user's own `label` or `score` has `covariate_` in front."""
        return self.table.find(f"covariate_{name}", name, *USUAL_NAMES.get(plain(name), ()))

    def rows_of(self, subject: str) -> list[int]:
        return self.rows.get(person_key(subject), [])


@dataclass(frozen=True, eq=False)
class Roster:
    subjects: list[str]
    losses: dict[str, Loss]
    """Of those who have no result to analyse."""
    batch: Source
    joined: Source | None

    @property
    def sources(self) -> list[Source]:
        """The user's table comes first."""
        return [self.joined, self.batch] if self.joined else [self.batch]

    def find(self, name: str) -> tuple[Source, str] | None:
        found = ((source, source.find(name)) for source in self.sources)
        return next(((source, heading) for source, heading in found if heading), None)

    def require(self, name: str) -> tuple[Source, str]:
        if found := self.find(name):
            return found
        known = ", ".join(self.covariates()) or "none"
        advice = "" if self.joined else " Join a table that has it."
        raise InputError(f"There is no column '{name}'. The study's columns are: {known}.{advice}")

    def covariates(self) -> list[str]:
        """The headings that say something of the people, and are no result."""
        roles = (*COLUMNS["subject"], *COLUMNS["visit"], *MONTHS)
        usual = {spelling: name for name in USUAL_NAMES for spelling in USUAL_NAMES[name]}
        names: dict[str, str] = {}
        for source in self.sources:
            results = set(HEADINGS) - {"age", "sex"} if source is self.batch else ()
            hidden = {"", *map(plain, (*roles, *results))}
            for heading in source.table.headings:
                if plain(heading) not in hidden and any(source.table.column(heading)):
                    name = heading.removeprefix("covariate_")
                    if plain(name) in usual and source.find(usual[plain(name)]) == heading:
                        name = usual[plain(name)]
                    names.setdefault(plain(name), name)
        return list(names.values())


def read_roster(folder: Path, table: TableSource | None, measured: Sequence[str] = ()) -> Roster:
    """`measured` are the subjects of volumes.csv. FreeSurfer's folder has no other list of them."""
    results = Table(RESULTS, ["subject"], [[name] for name in measured], range(len(measured)))
    if (folder / RESULTS).is_file():
        results = open_table(folder / RESULTS, HEADINGS)
        results.require("subject")
    losses, known = {}, set(measured)
    roles = {role: [role] for role in ("status", "verdict", "reasons")}
    subjects = results.column(results.require("subject"))
    for subject, row in zip(subjects, rows_by_role(results, roles), strict=True):
        if row["status"] == "failed":
            losses[subject] = Loss(FAILED, row["reasons"])
        elif row["verdict"] == "rejected":
            losses[subject] = Loss(REJECTED)
        elif subject not in known:
            losses[subject] = Loss(NO_RESULT)
    expected, listed = list(measured), set(subjects)
    if (folder / BATCH_FILE).is_file():
        settings = BatchFile.read(folder / BATCH_FILE)
        expected += settings.subjects
        left_out = {name: one for name, one in settings.left_out.items() if name not in listed}
        losses |= {name: Loss(NOT_SCORED, one.reason) for name, one in left_out.items()}
        results = _with_rows(results, [{**o.covariates, "subject": n} for n, o in left_out.items()])
    losses |= {name: Loss(NO_RESULT) for name in expected if name not in listed}
    joined = None
    if table is not None:
        joined = _source(open_table(table, [n for names in COLUMNS.values() for n in names]))
    everyone = sorted({*subjects, *losses}, key=lambda name: (natural_order(name), name))
    joined = _with_zeros_restored(joined, everyone) if joined else None
    return Roster(everyone, losses, _source(results), joined)


def _with_zeros_restored(source: Source, subjects: Sequence[str]) -> Source:
    """A spreadsheet makes 7 of subject 007. That will do, unless two subjects would both be 7."""
    keys = [key for key in map(person_key, subjects) if key.isdecimal()]
    counts = Counter(key.lstrip("0") for key in keys)
    restored = {
        key: rows
        for key in keys
        if counts[key.lstrip("0")] == 1 and (rows := source.rows.get(key.lstrip("0")))
    }
    return replace(source, rows=restored | source.rows)


def _with_rows(table: Table, rows: Iterable[dict[str, float | str]]) -> Table:
    """Covariates go under their headings in results.csv."""
    names = [heading.removeprefix("covariate_") for heading in table.headings]
    cells = [[cell_text(row.get(name, "")) for name in names] for row in rows]
    return replace(table, rows=[*table.rows, *cells], lines=[*table.lines, *[0] * len(cells)])


def _source(table: Table) -> Source:
    """A subject may have several rows only if their months or their visits tell them apart."""
    subjects = table.column(table.find(*COLUMNS["subject"]) or table.require("subject"))
    is_repeated = len(set(subjects)) < len(subjects)
    rows = rows_by_role(table, {"visit": COLUMNS["visit"], "months": MONTHS if is_repeated else ()})
    months = [row.number("months") for row in rows]
    people: dict[str, list[int]] = defaultdict(list)
    first_lines: dict[tuple[object, ...], int] = {}
    for number, (subject, row) in enumerate(zip(subjects, rows, strict=True)):
        if subject.casefold() in MISSING:
            continue
        visit = person_key(subject), months[number], row["visit"]
        if (first := first_lines.setdefault(visit, row.line)) != row.line:
            raise row.refusal(f"subject {subject} is a duplicate of the one on line {first}")
        people[person_key(subject)].append(number)
    for numbers in people.values():
        numbers.sort(key=lambda n: (months[n] is None, months[n]))
    return Source(table, dict(people), months)
