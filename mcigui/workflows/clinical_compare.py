"""Clinical, MRI and combined models, on the same people and the same folds."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mcigui.core.errors import InputError
from mcigui.core.progress import Progress, silent, span
from mcigui.io.tables import aligned_text
from mcigui.models.clinical import estimates, folds, mri
from mcigui.models.clinical.card import SIMULATED_NOTE, Scored
from mcigui.models.clinical.options import Location
from mcigui.models.clinical.source import Source
from mcigui.models.clinical.train import prepare
from mcigui.stats.performance import Estimate


@dataclass(frozen=True)
class Contender:
    predictors: list[str]
    auc: Estimate
    gain: Estimate | None
    """Over the clinical model."""
    scored: Scored


@dataclass(frozen=True)
class Comparison:
    classes: tuple[str, str]
    people: tuple[int, int]
    models: dict[str, Contender]
    simulated: bool
    notes: list[str]

    def __str__(self) -> str:
        rows = [(name, str(m.auc), str(m.gain or "")) for name, m in self.models.items()]
        lines = [
            *[SIMULATED_NOTE] * self.simulated,
            f"The same {self.people[0]} {self.classes[0]} and {self.people[1]} {self.classes[1]}, "
            "in the same folds:",
            "",
            aligned_text(("model", "nested AUC (95% BCa interval)", "gain over clinical"), rows),
            "",
            *(
                f"{name}: {', '.join(self.models[name].predictors)}."
                for name in ("clinical", "MRI")
            ),
            *self.notes,
        ]
        return "\n".join(lines)


def compare_clinical(
    table: Location | Source,
    label: str,
    positive: str,
    negative: str,
    *,
    progress: Progress = silent,
    **options: Any,
) -> Comparison:
    """`options` are those of `train_clinical`, with `mri` unless the table is joined already."""
    progress("Reading the table", 0)
    sample, search = prepare(table, label, positive, negative, options)
    problem, names = sample.problem, np.array([p.name for p in sample.predictors])
    from_mri = np.isin(names, mri.COLUMNS)
    if from_mri.all() or not from_mri.any():
        raise InputError(
            "A comparison needs clinical predictors, and MRI ones such as mri_score from a "
            "batch's results.csv (--mri)."
        )
    sets = {"clinical": ~from_mri, "MRI": from_mri, "combined": np.ones_like(from_mri)}
    models, scores = {}, {}
    for number, (name, used) in enumerate(sets.items()):
        columns = used[problem.owners]
        own = replace(problem, values=problem.values[:, columns], owners=problem.owners[columns])
        part = span(progress, number / len(sets), (number + 1) / len(sets), f"{name}: ")
        scores[name] = estimates.nested_scores(own, search, part)
        gain = None
        if name != "clinical":
            gain = estimates.auc_gain(own.positive, scores[name], scores["clinical"], own.people)
        auc = estimates.auc_estimate(own.positive, scores[name], own.people)
        scored = Scored.of(own.positive, scores[name])
        models[name] = Contender(names[used].tolist(), auc, gain, scored)
    people = folds.people_per_class(problem.positive, problem.people)
    chosen = sample.chosen
    return Comparison(chosen.names, people, models, chosen.source.simulated, sample.notes)
