"""Join a batch's results to a table, so that the MRI score and measured change can predict."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mcigui.cohorts.cohort_file import person_key
from mcigui.errors import InputError
from mcigui.evaluation.leakage import are_known
from mcigui.networks.card import read_card
from mcigui.tables import Row, Table, read_table

SCORE = "mri_score"
MAIN_PARTS = ("brain", "ventricles", "hippocampus")
CHANGES = tuple(
    f"{part}_change_percent{rate}"
    for rate in ("_per_year", "")
    for part in (*MAIN_PARTS, "left_hippocampus", "right_hippocampus")
)
COLUMNS = (SCORE, *CHANGES)
ROLES = ("subject", "status", "score", "score_kind", "in_training", "verdict", *CHANGES)


@dataclass(frozen=True)
class Joined:
    """People are given by their lines in the clinical table."""

    score_kind: str
    usual: tuple[str, ...]
    """The predictors by default: yearly rates, since intervals differ between people."""
    measured: frozenset[int]
    learnt: frozenset[int]
    """Those whom the network was trained on."""


def join(
    table: Table, keys: Sequence[Sequence[str]], results: Path, network: Path | None
) -> tuple[Table, Joined, list[str]]:
    """`keys` has, for each row, the spellings of its person's identifier."""
    rows = read_table(results, {role: [role] for role in ROLES}, [["subject"], ["score_kind"]])
    by_key: dict[str, Row] = {}
    for row in rows:
        if (first := by_key.setdefault(person_key(row["subject"]), row)) is not row:
            raise row.refusal(f"subject {row['subject']} is also on line {first.line}")
    found = [next((by_key[key] for key in own if key in by_key), None) for own in keys]
    if not any(found):
        raise InputError(f"{results.name}: none of its subjects is in {table.name}.")
    problems = [_problem(row) for row in found]
    usable = {
        line: row
        for line, row, problem in zip(table.lines, found, problems, strict=True)
        if row and not problem
    }
    kinds = sorted({row["score_kind"] for row in usable.values() if row["score"]})
    if len(kinds) > 1:
        raise InputError(f"{results.name}: it mixes scores of two kinds, {' and '.join(kinds)}.")

    def cells(role: str) -> list[str]:
        numbers = (usable[line].number(role) if line in usable else None for line in table.lines)
        # The exponent keeps 1.234 from being taken for thousands in a table with decimal commas.
        return [
            "" if n is None else f"{n!r}e0" if f"{n:.3f}" == repr(n) else repr(n) for n in numbers
        ]

    columns = {name: cells("score" if name == SCORE else name) for name in COLUMNS}
    columns = {name: own for name, own in columns.items() if any(own)}
    if not columns:
        raise InputError(f"{results.name}: it has no usable result for anyone in {table.name}.")
    rates, changes = (
        [name for part in MAIN_PARTS if (name := f"{part}_change_percent{rate}") in columns]
        for rate in ("_per_year", "")
    )
    usual = (*[SCORE] * (SCORE in columns), *(rates or changes))
    joined = Joined("".join(kinds), usual, frozenset(usable), _learnt(usable, network))
    counts = Counter(filter(None, problems))
    counts["results of people not in the table"] = len(rows) - len({r.line for r in found if r})
    rest = "".join(f"; {what}: {count}" for what, count in counts.items() if count)
    kind = f" Its score is of the kind {joined.score_kind}." * bool(kinds)
    note = f"{results.name} gives MRI values to {len(usable)} rows{rest}.{kind}"
    return table.with_columns(columns), joined, [note]


def _problem(row: Row | None) -> str:
    if row is None:
        return "without a result"
    if row["status"].casefold() == "failed":
        return "failed"
    return "rejected" if row["verdict"].casefold() == "rejected" else ""


def _learnt(usable: dict[int, Row], network: Path | None) -> frozenset[int]:
    scored = {line: row for line, row in usable.items() if row["score"]}
    people = read_card(network).people if network else []
    known = are_known(people, ([person_key(row["subject"])] for row in scored.values()))
    learnt = set()
    for (line, row), on_card in zip(scored.items(), known, strict=True):
        stated = row["in_training"].casefold()
        if on_card or stated == "yes":
            learnt.add(line)
        elif stated != "no" and row["score_kind"] != "atrophy_pattern" and not network:
            raise row.refusal(
                "it does not say under in_training whether the network learnt from this person, "
                "so the network's model folder is needed (--network)"
            )
    return frozenset(learnt)
