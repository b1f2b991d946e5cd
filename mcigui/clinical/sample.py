"""The people and predictors that a model is trained on."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mcigui.clinical import folds, mri, presets, suggest
from mcigui.clinical.classes import Labelled
from mcigui.clinical.predictors import Predictor, Remark, describe, encode, owners
from mcigui.clinical.search import Problem
from mcigui.cohorts.cohort_file import too_few
from mcigui.errors import InputError, refuse_if_any
from mcigui.evaluation.leakage import listed

LEAST_PEOPLE = 3  # of a class: one for the outer fold, one for the inner, and one to learn from
FEW_PEOPLE = 10
MAX_ROWS = 20_000
MAX_PREDICTORS = 500
DEFINING = re.compile("cdr|mmse|clinical dementia rating", re.IGNORECASE)
DONE_WITH = {
    "missing": "missing, and imputed",
    "code": "-1 or -4, taken as missing and imputed",
    "censored": "censored, and taken at the limit",
}


@dataclass(frozen=True, eq=False)
class Sample:
    chosen: Labelled
    predictors: list[Predictor]
    problem: Problem
    notes: list[str]


def make_sample(chosen: Labelled, features: Sequence[str] | None) -> Sample:
    """Without `features`, every column to which `suggest` has no objection."""
    if (count := len(chosen.positive)) > MAX_ROWS:
        raise InputError(f"{count:,} rows are past the limit of {MAX_ROWS:,} for training.")
    names, notes = _features(chosen, features)
    chosen = with_mri_values(chosen, names)
    refuse_few(chosen, LEAST_PEOPLE)
    chosen.source.refuse_networks_people(names)
    predictors = [describe(chosen.source, name) for name in names]
    encoded = encode(chosen.source, predictors, refused=["invalid"])
    if empty := [p.name for p in predictors if not (p.seen or p.levels)]:
        raise InputError(f"No row of these two classes has a value under {', '.join(empty)}.")
    blank = np.asarray(np.isnan(encoded.values).all(1))
    # A misspelt level would otherwise pass unseen, as one of its own.
    notes += [f"{p.name} has the levels {', '.join(p.levels)}." for p in predictors if p.levels]
    notes += summary(chosen, encoded.remarks)
    lines = listed([str(line) for line in np.array(chosen.source.table.lines)[blank]])
    chosen = chosen.keep(~blank, f"with no value for any predictor (lines {lines})")
    refuse_few(chosen, LEAST_PEOPLE)

    problem = Problem(encoded.values[~blank], owners(predictors), chosen.positive, chosen.people())
    if not chosen.source.subject:
        notes.append("No column says who a row is, so each row counts as another person.")
    if min(folds.people_per_class(problem.positive, problem.people)) < FEW_PEOPLE:
        notes.append(f"A class has fewer than {FEW_PEOPLE} people, so every figure is very rough.")
    if defining := list(filter(DEFINING.search, names)):
        notes.append(
            f"CDR and MMSE help define the diagnosis, so telling diagnoses apart by "
            f"{', '.join(defining)} is partly circular; predicting later conversion is not."
        )
    return Sample(chosen, predictors, problem, [*chosen.source.notes, *notes])


def with_mri_values(chosen: Labelled, predictors: Sequence[str]) -> Labelled:
    """A whole scan is too much to impute, so where MRI predicts, those without it are left out."""
    if not (joined := chosen.source.joined) or not set(predictors) & set(mri.COLUMNS):
        return chosen
    return chosen.keep(
        np.isin(chosen.source.table.lines, list(joined.measured)), "without MRI values"
    )


def refuse_few(chosen: Labelled, least: int) -> None:
    high, low = folds.people_per_class(chosen.positive, chosen.people())
    refuse_if_any(too_few([True] * high + [False] * low, *chosen.names, least))


def summary(chosen: Labelled, remarks: Sequence[Remark]) -> list[str]:
    """A line for each predictor and finding. It gives lines, and no one's values."""
    lines: dict[tuple[str, str], list[str]] = defaultdict(list)
    for remark in remarks:
        done = DONE_WITH.get(remark.finding, "outside the model's range or levels")
        lines[remark.predictor, done].append(str(chosen.source.table.lines[remark.row]))
    return [
        f"{name}: {len(own)} {done} (line{'s' * (len(own) > 1)} {', '.join(own[:5])}"
        f"{' and others' * (len(own) > 5)})."
        for (name, done), own in lines.items()
    ]


def _features(chosen: Labelled, features: Sequence[str] | None) -> tuple[list[str], list[str]]:
    table, notes = chosen.source.table, []
    if features is None:
        objections = suggest.objections(chosen)
        features = [heading for heading, objection in objections.items() if not objection]
        by_reason = defaultdict(list)
        for heading, objection in objections.items():
            if objection and heading != chosen.label:
                by_reason[objection].append(heading)
        notes = [f"Not a predictor ({why}): {listed(own)}." for why, own in by_reason.items()]
    found = (table.find(*presets.spellings(name)) or table.require(name) for name in features)
    names = list(dict.fromkeys(found))
    for taken, role in ((chosen.label, "label"), (chosen.source.subject, "identifier")):
        if taken in names:
            raise InputError(f"{taken} is the {role}, so it cannot be a predictor too.")
    if not names:
        raise InputError("\n".join([f"{table.name}: no column is chosen as a predictor.", *notes]))
    if len(names) > MAX_PREDICTORS:
        raise InputError(f"{len(names)} predictors are past the limit of {MAX_PREDICTORS}.")
    return names, notes
