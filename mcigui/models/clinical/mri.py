"""Join a batch's results to a table, so that the MRI score, change and volumes can predict."""

import math
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mcigui.core.errors import InputError
from mcigui.datasets.identifiers import person_key
from mcigui.io.tables import Row, Table, TableSource, read_table
from mcigui.models.card import read_card
from mcigui.models.clinical.headings import words
from mcigui.models.leakage import are_known
from mcigui.morphometry.labels.table import INTRACRANIAL, MAIN_REGIONS
from mcigui.preprocess.artefacts import ARTEFACT_WORDS

SCORE, SINGLE_SCAN_SCORE = "mri_score", "mri_single_scan_score"
MAIN_PARTS = ("brain", "ventricles", "hippocampus")
CHANGES = tuple(
    f"{part}_change_percent{rate}"
    for rate in ("_per_year", "")
    for part in (*MAIN_PARTS, "left_hippocampus", "right_hippocampus")
)
# Only the baseline's, so none looks ahead. The prefix keeps them apart from a table's own volumes.
VOLUMES = {
    f"mri_{column}": column
    for region in MAIN_REGIONS
    for column in (f"{region}_ml", f"{region}_centile")
    if column != f"{INTRACRANIAL}_centile"
}
"""Each predictor's column in results.csv."""
# `mcigui features` adds these to results.csv, with the network that they are of.
FEATURES, FEATURES_OF = tuple(f"mri_feature_{n}" for n in range(1, 33)), "mri_features_of"
OF_THE_NETWORK = (SCORE, *FEATURES)
OF_FOLLOWUP = (*OF_THE_NETWORK, SINGLE_SCAN_SCORE, *CHANGES)
COLUMNS = (SCORE, SINGLE_SCAN_SCORE, *CHANGES, *VOLUMES, *FEATURES)
ROLES = (
    *("subject", "status", "score", "single_scan_score", "score_kind", "model", "starter_version"),
    *("interval_months", "scored_at_months", "visits_left_out", "in_training", "verdict"),
    *(*CHANGES, *VOLUMES.values(), *FEATURES, FEATURES_OF),
)
# `join` takes none of these. They are for a table into which a user has merged results.csv, perhaps
# with a prefix or a suffix. The patterns match `headings.words`.
_PARTS = "(brain|ventricles|hippocampus)"
NOT_PREDICTORS = {
    re.compile(rf"\b{_PARTS} rate (percent per year|low|high)\b"): "fitted over later visits too",
    re.compile(rf"\b{_PARTS} change (low|high)\b"): "the end of an interval",
    re.compile(
        rf"\bworst ({'|'.join(map(words, ARTEFACT_WORDS))})\b"
    ): "the quality of scans, later ones too",
    re.compile(
        r"\b(visits left out|scored at months)\b|\bmri visits$|^visits [xy]$"
    ): "bookkeeping",
}
# Results of mcigui 0.1.0 have this model's scores under `score`, among the pair starter's.
SINGLE_SCAN_MODEL = "Single-scan starter (simulated atrophy)"

Keys = Sequence[Sequence[str]]
"""For each row of a table, the spellings of its person's identifier."""


@dataclass(frozen=True)
class MriResults:
    """A batch's results.csv."""

    name: str
    by_key: Mapping[str, Row]

    def rows_for(self, keys: Keys) -> list[Row | None]:
        return [next((self.by_key[k] for k in key if k in self.by_key), None) for key in keys]

    def interval_months(self, keys: Keys) -> list[float]:
        """Until each person's follow-up scan: 0 if none is used, infinity if it is unknown."""
        has_pairs = any(map(_may_be_a_pair, self.by_key.values()))

        def months(row: Row | None) -> float:
            if row is None or _problem(row) or not has_pairs:
                return 0
            # Where the first visit was left out, the scored pair begins later.
            interval = row.number("scored_at_months")
            if interval is None and not row.number("visits_left_out"):
                interval = row.number("interval_months")
            return interval if interval and interval > 0 else math.inf

        return [months(row) for row in self.rows_for(keys)]


@dataclass(frozen=True)
class JoinedMri:
    """People are given by their lines in the clinical table."""

    score_kind: str
    usual: tuple[str, ...]
    """The predictors by default: yearly rates, since intervals differ between people."""
    in_network_training: frozenset[int]
    interval_months: Mapping[int, float]
    starter_version: int
    lone_scans: frozenset[int]
    """Those whose only scan is the baseline."""
    features_of: str = ""

    def starter_scores(self) -> set[str]:
        """The predictors that are on the scale of that version."""
        return {SINGLE_SCAN_SCORE, *([SCORE] if self.score_kind in ("", "atrophy_pattern") else [])}


def why_not_a_predictor(heading: str) -> str:
    """Why a column of results.csv that has no part in `join` is left out, or "" for any other."""
    found = (why for pattern, why in NOT_PREDICTORS.items() if pattern.search(words(heading)))
    return next(found, "")


def read_results(source: TableSource) -> MriResults:
    name = Path(source).name if isinstance(source, str | os.PathLike) else "The MRI DataFrame"
    rows = read_table(source, {role: [role] for role in ROLES}, [["subject"], ["score_kind"]])
    by_key: dict[str, Row] = {}
    for row in (replace(row, table=name) for row in rows):
        if (first := by_key.setdefault(person_key(row["subject"]), row)) is not row:
            raise row.refusal(f"subject {row['subject']} is also on line {first.line}")
    return MriResults(name, by_key)


def join(
    table: Table, keys: Keys, results: MriResults, network: Path | None
) -> tuple[Table, JoinedMri, list[str]]:
    found = results.rows_for(keys)
    if not any(found):
        raise InputError(f"{results.name}: none of its subjects is in {table.name}.")
    problems = [_problem(row) for row in found]
    usable = {
        line: row
        for line, row, problem in zip(table.lines, found, problems, strict=True)
        if row and not problem
    }
    kind = _only_score_kind(results.name, usable.values())
    columns = {}
    for name in COLUMNS:
        cells = [_cell(_value(usable[n], name)) if n in usable else "" for n in table.lines]
        if any(cells):
            columns[name] = cells
    if not columns:
        raise InputError(f"{results.name}: it has no usable result for anyone in {table.name}.")
    joined = JoinedMri(
        kind,
        usual=(*_usual_predictors(columns), *(name for name in FEATURES if name in columns)),
        features_of=_only_network(results.name, usable.values()),
        in_network_training=_in_network_training(usable, network),
        interval_months=dict(zip(table.lines, results.interval_months(keys), strict=True)),
        starter_version=_only_starter_version(results.name, usable.values()),
        lone_scans=frozenset(n for n, row in usable.items() if row.number("scored_at_months") == 0),
    )
    counts = Counter(filter(None, problems))
    matched = {row.line for row in found if row}
    counts["results of people not in the table"] = len(results.by_key) - len(matched)
    rest = "".join(f"; {what}: {count}" for what, count in counts.items() if count)
    note = f"{results.name} gives MRI values to {len(usable)} rows{rest}."
    if kind:
        note += f" Its score is of the kind {kind}."
    if volumes := [name for name in VOLUMES if name in columns]:
        note += f" Baseline volumes and centiles, such as {volumes[0]}, predict if you choose them."
    return table.with_columns(columns), joined, [note]


def _usual_predictors(columns: Mapping[str, Sequence[str]]) -> tuple[str, ...]:
    rates, changes = (
        [name for part in MAIN_PARTS if (name := f"{part}_change_percent{rate}") in columns]
        for rate in ("_per_year", "")
    )
    of_pairs = [name for name in (SCORE, *(rates or changes)) if name in columns]
    counts = {name: sum(map(bool, cells)) for name, cells in columns.items()}
    pair_count = max((counts[name] for name in of_pairs), default=0)
    if counts.get(SINGLE_SCAN_SCORE, 0) > 2 * pair_count:  # most people have one scan
        return (SINGLE_SCAN_SCORE,)
    return tuple(of_pairs)


def _is_single_scan(row: Row) -> bool:
    return row["model"] == SINGLE_SCAN_MODEL


def _may_be_a_pair(row: Row) -> bool:
    is_later = row["interval_months"] or row.number("scored_at_months")
    if is_later or any(row[change] for change in CHANGES):
        return True
    # Results that a batch did not write may lack the column, and then a pair cannot be ruled out.
    return "interval_months" not in row.cells


def _value(row: Row, predictor: str) -> float | None:
    if predictor == SCORE:
        return None if _is_single_scan(row) else row.number("score")
    if predictor == SINGLE_SCAN_SCORE:
        under_score = _is_single_scan(row) and not row["single_scan_score"]
        return row.number("score" if under_score else "single_scan_score")
    return row.number(VOLUMES.get(predictor, predictor))


def _cell(value: float | None) -> str:
    if value is None:
        return ""
    # The exponent keeps 1.234 from being taken for thousands in a table with decimal commas.
    return f"{value!r}e0" if f"{value:.3f}" == repr(value) else repr(value)


def _only_score_kind(name: str, rows: Iterable[Row]) -> str:
    """One predictor holds one model's scores."""
    scored = [row for row in rows if row["score"]]
    kinds = sorted({row["score_kind"] for row in scored})
    if len(kinds) > 1:
        raise InputError(f"{name}: it mixes scores of two kinds, {' and '.join(kinds)}.")
    models = sorted({row["model"] for row in scored} - {"", SINGLE_SCAN_MODEL})
    if len(models) > 1:
        raise InputError(
            f"{name}: it mixes the scores of {' and '.join(models)}. Score everyone with one model."
        )
    return "".join(kinds)


def _only_network(name: str, rows: Iterable[Row]) -> str:
    if len(networks := {row[FEATURES_OF] for row in rows} - {""}) > 1:
        raise InputError(f"{name}: it mixes the features of two networks.")
    return "".join(networks)


def _only_starter_version(name: str, rows: Iterable[Row]) -> int:
    scored = [row for row in rows if row["score"] or row["single_scan_score"]]
    versions = {int(row.number("starter_version") or 1) for row in scored}
    if len(versions) > 1:
        raise InputError(
            f"{name}: it mixes the scores of two releases' starters. Score everyone with one."
        )
    return max(versions, default=1)


def _problem(row: Row | None) -> str:
    if row is None:
        return "without a result"
    if row["status"].casefold() == "failed":
        return "failed"
    return "rejected" if row["verdict"].casefold() == "rejected" else ""


def _in_network_training(usable: dict[int, Row], network: Path | None) -> frozenset[int]:
    scored = {line: row for line, row in usable.items() if row["score"]}
    people = read_card(network).people if network else []
    known = are_known(people, ([person_key(row["subject"])] for row in scored.values()))
    lines = set()
    for (line, row), on_card in zip(scored.items(), known, strict=True):
        stated = row["in_training"].casefold()
        if on_card or stated in ("yes", "true"):
            lines.add(line)
        elif (
            stated not in ("no", "false") and row["score_kind"] != "atrophy_pattern" and not network
        ):
            raise row.refusal(
                "it does not say under in_training whether the network learnt from this person, "
                "so the network's model folder is needed (--network)"
            )
    return frozenset(lines)
