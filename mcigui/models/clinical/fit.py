"""Tune and fit the paper's SVM, and write its card."""

import logging
from importlib.metadata import version

import numpy as np

from mcigui.core.progress import Progress, span
from mcigui.image.volume import Array
from mcigui.models.card import Classes
from mcigui.models.clinical import estimates, explain, folds
from mcigui.models.clinical.card import (
    HARMONISED_FORMAT,
    PLAIN_FORMAT,
    READING_RULES,
    ClinicalCard,
    ScoredPeople,
    Tuning,
    mri_fields,
)
from mcigui.models.clinical.identity import TrainingPeople
from mcigui.models.clinical.label_types import NumericLabel
from mcigui.models.clinical.model import ClinicalModel
from mcigui.models.clinical.options import SearchOptions
from mcigui.models.clinical.sites import Harmonisation
from mcigui.models.clinical.training_set import TrainingSet
from mcigui.stats.operating import Roc

SEARCH_SHARE = 0.7  # of the time, for the progress bar

logger = logging.getLogger(__name__)


def fit_model(
    training_set: TrainingSet,
    options: SearchOptions,
    class_values: tuple[NumericLabel, NumericLabel] | None,
    progress: Progress,
) -> tuple[ClinicalModel, Array]:
    """With each row's nested score."""
    problem, source = training_set.problem, training_set.chosen.source
    logger.info("Searching %d configurations.", options.configurations)
    searching = span(progress, 0, SEARCH_SHARE, "Searching: ")
    tuned, optimistic = estimates.tune_as_the_paper(problem, options, searching)
    logger.info("Repeating the search for the nested estimate.")
    nesting = span(progress, SEARCH_SHARE, 0.97, "Nested estimate: ")
    nested = estimates.nested_scores(problem, options, nesting)
    progress("Intervals and importance", 0.97)
    values, (harmonised, lines) = problem.values[:, tuned.columns], problem.harmonised()
    harmonisation = None
    if problem.sites and lines:
        harmonisation = Harmonisation.of(problem.sites, lines, training_set.predictors)
    predictor_of_column = problem.predictor_of_column[tuned.columns]
    predictors = [training_set.predictors[number] for number in np.unique(predictor_of_column)]
    names = [predictor.name for predictor in predictors]
    sizes = tuned.sigmoid.slope * explain.importance(
        tuned.machine, predictor_of_column, harmonised[:, tuned.columns], options.seed
    )
    card = ClinicalCard(
        format_version=HARMONISED_FORMAT if harmonisation else PLAIN_FORMAT,
        harmonisation=harmonisation,
        reading_rules=READING_RULES,
        simulated=source.simulated,
        table=source.table.name,
        label=training_set.chosen.label,
        subject=source.subject,
        classes=Classes(
            positive=training_set.chosen.names[0], negative=training_set.chosen.names[1]
        ),
        class_values=class_values,
        people=folds.people_per_class(problem.positive, problem.people),
        rows=len(values),
        predictors=predictors,
        **mri_fields(source, predictors),
        tuning=Tuning(
            validation=options.validation,
            folds=len(tuned.fold_aucs),
            configurations=options.configurations,
            tied=tuned.tied,
            eliminated=[p.name for p in training_set.predictors if p.name not in names],
            seed=options.seed,
            cost=tuned.configuration.cost,
            gamma=tuned.machine.gamma,
        ),
        bias=tuned.machine.bias,
        sigmoid=tuned.sigmoid,
        threshold=Roc(problem.positive, tuned.out_of_fold).best().threshold,
        cross_validated_auc=optimistic,
        nested_auc=estimates.auc_estimate(problem.positive, nested, problem.people),
        nested=ScoredPeople.of(problem.positive, nested),
        importance={names[n]: float(sizes[n]) for n in np.argsort(-sizes)},
        notes=training_set.notes,
        software={name: version(name) for name in ("mcigui", "scikit-learn", "numpy", "scipy")},
        trained=TrainingPeople.of(source, values),
    )
    return ClinicalModel(card, tuned.machine), nested
