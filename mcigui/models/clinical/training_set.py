"""The people and predictors that a model is trained on."""

import logging
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mcigui.core.errors import InputError
from mcigui.datasets.cohort_file import too_few
from mcigui.io.tables import cell_text
from mcigui.models.clinical import folds, mri, personal, presets, suggest
from mcigui.models.clinical.classes import LabelledRows, select, why_left_out
from mcigui.models.clinical.hold_out import hold_out
from mcigui.models.clinical.options import SearchOptions
from mcigui.models.clinical.predictors import (
    Predictor,
    Remark,
    describe,
    encode,
    how_to_leave_out,
    predictor_numbers,
)
from mcigui.models.clinical.search import Problem
from mcigui.models.clinical.sites import find_sites
from mcigui.models.clinical.source import ClinicalTable
from mcigui.models.leakage import listed

MIN_PEOPLE = 3  # of a class: one for the outer fold, one for the inner, and one to learn from
FEW_PEOPLE = 10
MAX_ROWS = 20_000
MAX_PREDICTORS = 500
DEFINING = re.compile("cdr|mmse|clinical dementia rating", re.IGNORECASE)
TREATMENTS = {
    "missing": "missing, and imputed",
    "code": "with a missing-value code, and imputed",
    "censored": "censored, and taken at the limit",
}
MAX_LINES_SHOWN = 5

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class TrainingSet:
    chosen: LabelledRows
    predictors: list[Predictor]
    problem: Problem
    notes: list[str]


def column_names(names: Iterable[Hashable]) -> list[str]:
    """As text. A string alone is one name."""
    return [names] if isinstance(names, str) else [cell_text(name) for name in names]


def read_training_set(
    source: ClinicalTable,
    label: Hashable,
    positive: object,
    negative: object,
    search: SearchOptions,
    test_share: float = 0,
) -> tuple[TrainingSet, LabelledRows | None]:
    """With any rows that are held out."""
    chosen, test = hold_out(select(source, label, positive, negative), test_share, search.seed)
    training_set = make_training_set(chosen, search.features, search.exclude, search.harmonise)
    logger.info(
        "Training on %d of %d rows, with %d predictors.",
        len(training_set.problem.values),
        len(source.table.rows),
        len(training_set.predictors),
    )
    return training_set, test


def make_training_set(
    chosen: LabelledRows,
    features: Sequence[str] | None,
    exclude: Sequence[str] = (),
    harmonise: str | None = None,
) -> TrainingSet:
    """The predictors are `features`, or else the columns that `suggest` offers, less `exclude`."""
    if (count := len(chosen.positive)) > MAX_ROWS:
        raise InputError(f"{count:,} rows are past the limit of {MAX_ROWS:,} for training.")
    refuse_few(chosen, MIN_PEOPLE)
    names, notes = _features(chosen, features, [*exclude, *filter(None, [harmonise])])
    chosen = with_mri_values(chosen, names)
    refuse_few(chosen, MIN_PEOPLE)
    chosen.source.refuse_networks_people(names)
    predictors = [describe(chosen.source, name) for name in names]
    encoded = encode(chosen.source, predictors, refused=["invalid"], training=True)
    if empty := [p.name for p in predictors if not (p.seen or p.levels)]:
        raise InputError(f"No row of these two classes has a value under {', '.join(empty)}.")
    blank = np.asarray(np.isnan(encoded.values).all(1))
    # A misspelt level would otherwise pass unseen, as a separate level.
    notes += [f"{p.name} has the levels {', '.join(p.levels)}." for p in predictors if p.levels]
    notes += summary(chosen, encoded.remarks)
    lines = listed([str(line) for line in np.array(chosen.source.table.lines)[blank]])
    chosen = chosen.keep(~blank, f"with no value for any predictor (lines {lines})")
    refuse_few(chosen, MIN_PEOPLE)

    problem = Problem(
        encoded.values[~blank], predictor_numbers(predictors), chosen.positive, chosen.people()
    )
    if harmonise:
        sites = find_sites(
            chosen.source.table, harmonise, predictors, problem.values, chosen.positive
        )
        problem = replace(problem, sites=sites)
        volumes = [names[number] for number in problem.predictor_of_column[sites.columns]]
        notes.append(
            f"Harmonised over {sites.heading} by ComBat, which was fitted inside each fold: "
            f"{', '.join(volumes)}."
        )
    if not chosen.source.subject:
        notes.append("No subject column was found, so each row counts as a different person.")
    if min(folds.people_per_class(problem.positive, problem.people)) < FEW_PEOPLE:
        notes.append(f"A class has fewer than {FEW_PEOPLE} people, so every figure is very rough.")
    later = {*chosen.later, *filter(mri.why_not_a_predictor, names)} - set(mri.COLUMNS)
    if too_late := [name for name in names if name in later]:
        notes.append(
            f"You chose {', '.join(too_late)}, which seem to come from a later visit. If so, these "
            "figures are circular and say nothing about prediction."
        )
    elif defining := list(filter(DEFINING.search, names)):
        notes.append(
            f"CDR and MMSE help define the diagnosis, so telling diagnoses apart by "
            f"{', '.join(defining)} is partly circular. Predicting later conversion is not, if "
            "they were taken before it."
        )
    return TrainingSet(chosen, predictors, problem, [*chosen.source.notes, *notes])


def with_mri_values(chosen: LabelledRows, predictors: Sequence[str]) -> LabelledRows:
    """A whole scan is too much to impute, so where MRI predicts, those without it are left out."""
    table = chosen.source.table
    from_mri = [name for name in predictors if name in mri.COLUMNS and name in table.headings]
    if not (chosen.source.joined and from_mri):
        return chosen
    is_filled = np.array([table.column(name) for name in from_mri], str) != ""
    return chosen.keep(is_filled.any(0), "without MRI values")


def refuse_few(chosen: LabelledRows, min_people: int) -> None:
    positives, negatives = folds.people_per_class(chosen.positive, chosen.people())
    is_positive = [True] * positives + [False] * negatives
    if problems := too_few(is_positive, *chosen.names, min_people):
        raise InputError("\n".join(problems) + why_left_out(chosen.source))


def summary(chosen: LabelledRows, remarks: Sequence[Remark]) -> list[str]:
    """A line for each predictor and kind of remark. It gives line numbers, and no one's values."""
    lines: dict[tuple[str, str], list[str]] = defaultdict(list)
    for remark in remarks:
        treatment = TREATMENTS.get(remark.kind, "outside the model's range or levels")
        lines[remark.predictor, treatment].append(str(chosen.source.table.lines[remark.row]))
    return [
        f"{name}: {len(numbers)} {treatment} ({_line_list(numbers)})."
        for (name, treatment), numbers in lines.items()
    ]


def _line_list(numbers: Sequence[str]) -> str:
    if len(numbers) == 1:
        return f"line {numbers[0]}"
    shown = f"lines {', '.join(numbers[:MAX_LINES_SHOWN])}"
    return f"{shown} and others" if len(numbers) > MAX_LINES_SHOWN else shown


def _features(
    chosen: LabelledRows, features: Sequence[str] | None, exclude: Sequence[str]
) -> tuple[list[str], list[str]]:
    table, notes = chosen.source.table, []

    def heading_of(name: str) -> str:
        return table.find(*presets.spellings(name)) or table.require(name)

    excluded = [heading_of(name) for name in exclude]
    if features is None:
        objections = suggest.objections(chosen)
        objections |= {heading: objections[heading] or "as you asked" for heading in excluded}
        _refuse_untimed(chosen, objections, excluded)
        features = [heading for heading, objection in objections.items() if not objection]
        by_reason = defaultdict(list)
        for heading, objection in objections.items():
            if objection and heading != chosen.label:
                by_reason[objection].append(heading)
        notes = [
            f"Not a predictor ({why}): {listed(columns)}." for why, columns in by_reason.items()
        ]
    names = [name for name in dict.fromkeys(map(heading_of, features)) if name not in excluded]
    for taken, role in ((chosen.label, "label"), (chosen.source.subject, "identifier")):
        if taken in names:
            raise InputError(f"{taken} is the {role}, so it cannot be a predictor too.")
    if private := [name for name in names if personal.is_personal(name, table.column(name))]:
        raise InputError(
            f"{', '.join(private)}: a date or a personal detail cannot be a predictor, since a "
            "saved model holds its predictors' values. Use an age or a neutral code, under a "
            "heading that says so."
        )
    if not names:
        raise InputError("\n".join([f"{table.name}: no column is chosen as a predictor.", *notes]))
    if len(names) > MAX_PREDICTORS:
        raise InputError(f"{len(names)} predictors are past the limit of {MAX_PREDICTORS}.")
    return names, notes


def _refuse_untimed(
    chosen: LabelledRows, objections: dict[str, str], excluded: Sequence[str]
) -> None:
    """Refuse predictors that are filled only at an event whose name does not say when it was."""
    untimed = [
        h
        for h, event in chosen.elsewhere.items()
        if objections[h] == suggest.only_at(event) and h not in excluded
    ]
    if untimed:
        events = ", ".join(dict.fromkeys(chosen.elsewhere[heading] for heading in untimed))
        raise InputError(
            f"{chosen.source.table.name}: the values of {listed(untimed)} are only on rows of "
            f"{events}, which may be later than the first visit. If it is part of the first visit, "
            f"put 'baseline' in its name. {how_to_leave_out(untimed)}"
        )
