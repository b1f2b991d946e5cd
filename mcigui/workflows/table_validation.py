"""A table's people and its models, as a validation report takes them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mcigui.core.progress import Progress, span
from mcigui.datasets.cohort_file import WEIGHT_COLUMN
from mcigui.datasets.covariates import SEXES, USUAL_NAMES, covariates_in, outcome_in
from mcigui.datasets.demographics import from_covariates
from mcigui.datasets.manifest_headings import EVENT_HEADINGS
from mcigui.io.tables import Table, plain
from mcigui.models.clinical import cells, mri, personal
from mcigui.models.clinical.card import ClinicalCard
from mcigui.models.clinical.classes import LabelledRows
from mcigui.models.clinical.estimates import OUTER_FOLDS, nested_scores
from mcigui.models.clinical.options import SearchOptions
from mcigui.models.clinical.predictors import Predictor
from mcigui.models.clinical.search import Problem
from mcigui.models.clinical.visits import numbers
from mcigui.results.validation import Methods
from mcigui.stats.predictions import People, Predictions, site_parts
from mcigui.workflows.validation import with_outcomes

MAX_SITE_PARTS = 60  # ADNI has about as many sites
MISSING_VALUES = (
    "A missing value took the training people's median. Those without any MRI value were left out "
    "of a model that uses MRI."
)
NESTED = (
    f"Each person was scored by a model that was tuned and fitted without their fold, of "
    f"{OUTER_FOLDS}."
)
HELD_OUT = "These people were set aside at random before anything was chosen or fitted."
EXTERNAL = "The model was fixed beforehand, and none of these people was found among its own."
SVM = (
    "Predictors were standardised. A support vector machine with an RBF kernel (Grassi and others "
    "2019) was tuned by a random search, and its decisions were turned into probabilities by "
    "Platt's method."
)


def people_of(chosen: LabelledRows) -> People:
    """With the ages, sexes, sites, dropout weights and times that the table has."""
    table, persons = chosen.source.table, chosen.people()
    weights = numbers(table, table.find(WEIGHT_COLUMN))
    site, sites = _column(table, USUAL_NAMES["site"])
    sex, sexes = _column(table, (*USUAL_NAMES["sex"], "male", "female"))
    ages = [from_covariates({"age": t}).age for t in _column(table, USUAL_NAMES["age"])[1]]
    people = People(
        names=np.array(
            [
                name or f"line {line}"
                for name, line in zip(chosen.source.subjects, table.lines, strict=True)
            ]
        ),
        numbers=persons,
        positive=chosen.positive,
        weights=weights if (weights > 0).all() else np.ones(len(persons)),
        ages=np.array(ages, float),
        sexes=np.array(
            [SEXES.get(text.casefold(), text and f"{sex} {cells.label(text)}") for text in sexes]
        ),
        sites=np.array([""] * len(sites) if personal.is_a_personal_site(site, sites) else sites),
    )
    events = zip(*(_column(table, [plain(name)])[1] for name in EVENT_HEADINGS), strict=True)
    outcomes = [
        outcome_in(covariates_in(dict(zip(EVENT_HEADINGS, e, strict=True)))) for e in events
    ]
    return with_outcomes(people, outcomes)


def _column(table: Table, spellings: Sequence[str]) -> tuple[str, list[str]]:
    """The first with one of these headings, with nothing in a cell whose value is missing."""
    by_spelling = {plain(heading): heading for heading in table.headings}
    heading = next((by_spelling[name] for name in spellings if name in by_spelling), "")
    texts = table.column(heading) if heading else [""] * len(table.rows)
    return heading, [text if cells.category(text) else "" for text in texts]


def sites_left_out(
    predictions: Predictions, problem: Problem, search: SearchOptions, progress: Progress
) -> Predictions | None:
    """The first model's scores, from an SVM that was tuned and fitted without each site."""
    if not (parts := site_parts(predictions.people, MAX_SITE_PARTS)):
        return None
    name, model = next(iter(predictions.models.items()))
    scores = nested_scores(problem, search, span(progress, 0, 1, "Leaving out sites: "), parts)
    return Predictions(predictions.people, {name: replace(model, scores=scores)}).complete()


def predictors_text(predictors: Sequence[Predictor]) -> str:
    names = [predictor.name for predictor in predictors]
    later = [name for name in names if name in mri.OF_FOLLOWUP]
    when = f" Of these, {', '.join(later)} may rest on a follow-up scan." if later else ""
    return f"{', '.join(names)}.{when}"


def outcome_text(chosen: LabelledRows) -> str:
    positive, negative = chosen.names
    return f"Under {chosen.label}, {positive} is positive and {negative} is negative."


def svm_methods(
    card: ClinicalCard, chosen: LabelledRows, partition: str, notes: Sequence[str]
) -> Methods:
    tuning = card.tuning
    return Methods(
        title=f"Validation of an SVM of {card.classes.positive} against {card.classes.negative}",
        source=f"The model learnt from {card.table}, and these people are of "
        f"{chosen.source.table.name}.",
        outcome=outcome_text(chosen),
        predictors=predictors_text(card.predictors),
        missing_values=MISSING_VALUES,
        partition=partition,
        building=f"{SVM} Of {tuning.configurations} configurations, C {tuning.cost:.3g} and gamma "
        f"{tuning.gamma:.3g} were chosen.",
        output=f"{card.meaning} Its threshold gave the best balanced accuracy in cross-validation "
        "on the training people.",
        specification="It is the model's folder, which `mcigui clinical score` applies.",
        training_people=f"{card.people[0]} {card.classes.positive} and {card.people[1]} "
        f"{card.classes.negative}.",
        notes=notes,
        simulated=card.simulated or chosen.source.simulated,
    )
