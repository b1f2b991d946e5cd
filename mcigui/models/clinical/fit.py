"""Train the paper's SVM on a table."""

import time
from dataclasses import fields
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from mcigui.core.outputs import claimed
from mcigui.core.progress import Progress, silent, span
from mcigui.models.card import Classes
from mcigui.models.clinical import estimates, explain, folds, mri
from mcigui.models.clinical.card import READING_RULES, ClinicalCard, Scored, Tuning
from mcigui.models.clinical.classes import select
from mcigui.models.clinical.identity import Trained
from mcigui.models.clinical.model import ClinicalModel, model_files, model_folder
from mcigui.models.clinical.options import Location, SearchOptions, TableOptions
from mcigui.models.clinical.sample import Sample, make_sample
from mcigui.models.clinical.source import Source, open_clinical_table
from mcigui.stats.operating import Roc

SEARCH_SHARE = 0.7


def train_clinical(
    table: Location | Source,
    label: str,
    positive: str,
    negative: str,
    out: Location | None = None,
    *,
    overwrite: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> ClinicalModel:
    """Search, estimate and refit; and save in `out` if it is given.

    `options` are the fields of `TableOptions` and `SearchOptions`.
    """
    progress("Reading the table", 0)
    sample, search = prepare(table, label, positive, negative, options)
    if out is None:
        return _fit(sample, search, _with_time_left(progress))
    with claimed(Path(out)):
        folder = model_folder(Path(out), overwrite)
        model = _fit(sample, search, _with_time_left(progress))
        folder.write(model_files(model))
    return model


def prepare(
    table: Location | Source, label: str, positive: str, negative: str, options: dict[str, Any]
) -> tuple[Sample, SearchOptions]:
    of_table = {field.name for field in fields(TableOptions)}
    search = SearchOptions(**{k: v for k, v in options.items() if k not in of_table})
    if not isinstance(table, Source):
        reading = TableOptions(**{k: v for k, v in options.items() if k in of_table})
        table = open_clinical_table(table, reading, [label, *(search.features or ())])
    return make_sample(
        select(table, label, positive, negative), search.features, search.exclude
    ), search


def _with_time_left(progress: Progress) -> Progress:
    """Thousands of overlapping rows take many minutes, which is better known early."""
    start = time.monotonic()

    def report(stage: str, fraction: float) -> None:
        minutes = (
            (time.monotonic() - start) * (1 - fraction) / fraction / 60 if fraction > 0.03 else 0
        )
        progress(f"{stage}; about {minutes:.0f} min left" if minutes >= 2 else stage, fraction)

    return report


def _fit(sample: Sample, options: SearchOptions, progress: Progress) -> ClinicalModel:
    problem, source = sample.problem, sample.chosen.source
    searching = span(progress, 0, SEARCH_SHARE, "Searching: ")
    tuned, optimistic = estimates.tune_as_the_paper(problem, options, searching)
    nesting = span(progress, SEARCH_SHARE, 0.97, "Nested estimate: ")
    nested = estimates.nested_scores(problem, options, nesting)
    progress("Intervals and importance", 0.97)
    values, owners = problem.values[:, tuned.columns], problem.owners[tuned.columns]
    predictors = [sample.predictors[number] for number in np.unique(owners)]
    names = [predictor.name for predictor in predictors]
    sizes = tuned.sigmoid.slope * explain.importance(tuned.machine, owners, values, options.seed)
    card = ClinicalCard(
        reading_rules=READING_RULES,
        simulated=source.simulated,
        table=source.table.name,
        label=sample.chosen.label,
        subject=source.subject,
        classes=Classes(positive=sample.chosen.names[0], negative=sample.chosen.names[1]),
        people=folds.people_per_class(problem.positive, problem.people),
        rows=len(values),
        predictors=predictors,
        mri_score_kind=source.joined.score_kind if source.joined and mri.SCORE in names else "",
        tuning=Tuning(
            validation=options.validation,
            folds=len(tuned.fold_aucs),
            configurations=options.configurations,
            tied=tuned.tied,
            eliminated=[p.name for p in sample.predictors if p.name not in names],
            seed=options.seed,
            cost=tuned.configuration.cost,
            gamma=tuned.machine.gamma,
        ),
        bias=tuned.machine.bias,
        sigmoid=tuned.sigmoid,
        threshold=Roc(problem.positive, tuned.out_of_fold).best().threshold,
        cross_validated_auc=optimistic,
        nested_auc=estimates.auc_estimate(problem.positive, nested, problem.people),
        nested=Scored.of(problem.positive, nested),
        importance={names[n]: float(sizes[n]) for n in np.argsort(-sizes)},
        notes=sample.notes,
        software={name: version(name) for name in ("mcigui", "scikit-learn", "numpy", "scipy")},
        trained=Trained.of(source, values),
    )
    return ClinicalModel(card, tuned.machine)
