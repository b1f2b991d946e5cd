"""Test a model on other people: in the paper, MCI converters against non-converters."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mcigui.core.errors import LeakageError
from mcigui.io.tables import aligned_text
from mcigui.models.clinical import estimates, folds
from mcigui.models.clinical.card import SIMULATED_NOTE, Scored
from mcigui.models.clinical.classes import select
from mcigui.models.clinical.model import ClinicalModel, load_clinical_model
from mcigui.models.clinical.options import Location, TableOptions
from mcigui.models.clinical.sample import refuse_few, summary, with_mri_values
from mcigui.models.clinical.score import encode_for, open_for
from mcigui.models.clinical.source import Source
from mcigui.models.leakage import listed
from mcigui.stats.operating import Point
from mcigui.stats.performance import Estimate

SENSITIVITIES = (0.95, 0.90, 0.85, 0.80, 0.75)  # the paper's Table 2


@dataclass(frozen=True)
class Evaluation:
    classes: tuple[str, str]
    people: tuple[int, int]
    auc: Estimate
    scored: Scored
    at_threshold: Point
    """At the model's own threshold, which came from its training data."""
    at_sensitivities: dict[float, Point]
    best: Point
    """Chosen on these very people, as the paper does, and so optimistic."""
    simulated: bool
    notes: list[str]

    def __str__(self) -> str:
        points = {
            "the model's, from its training data": self.at_threshold,
            **{f"sensitivity of {s:.2f} *": p for s, p in self.at_sensitivities.items()},
            "best balanced accuracy *": self.best,
        }
        rows = [
            [
                name,
                *(
                    f"{n:.3f}"
                    for n in (p.threshold, p.sensitivity, p.specificity, p.balanced_accuracy)
                ),
            ]
            for name, p in points.items()
        ]
        lines = [
            *[SIMULATED_NOTE] * self.simulated,
            f"Tested on {self.people[0]} {self.classes[0]} and {self.people[1]} {self.classes[1]}: "
            f"AUC {self.auc}, with its 95% BCa interval.",
            "",
            aligned_text(
                ("threshold", "at", "sensitivity", "specificity", "balanced accuracy"), rows
            ),
            "",
            "* Chosen on the test data, as in the paper's Table 2, and so optimistic.",
            *self.notes,
        ]
        return "\n".join(lines)


def evaluate_clinical(
    table: Location | Source,
    model: Location | ClinicalModel,
    label: str,
    positive: str,
    negative: str,
    **options: Any,
) -> Evaluation:
    """Refuses anyone who was in training. `options` are the fields of `TableOptions`."""
    loaded = load_clinical_model(model)
    card = loaded.card
    chosen = select(
        open_for(card, table, TableOptions(**options), label), label, positive, negative
    )
    chosen = with_mri_values(chosen, [predictor.name for predictor in card.predictors])
    refuse_few(chosen, 1)
    encoded = encode_for(card, chosen.source)
    in_training = card.trained.among(chosen.source, encoded.values)
    if names := chosen.source.names(np.flatnonzero(in_training == "yes")):
        raise LeakageError(
            f"The model was trained on {len(names)} of these people, going by their identifier or "
            f"their values, so it cannot be tested on them: {listed(names)}."
        )
    notes = summary(chosen, encoded.remarks)
    is_sure = card.trained.rows_are_telling or (card.subject and chosen.source.subject)
    if not is_sure or "possibly" in in_training:
        notes.append(
            "Without identifiers in both tables, a few training people could go unnoticed."
        )
    scores = loaded.scores(encoded.values)
    chosen = chosen.keep(usable := ~np.isnan(scores), "with no value for any predictor")
    refuse_few(chosen, 1)
    scores, people = scores[usable], chosen.people()
    scored = Scored.of(chosen.positive, scores)
    roc = scored.roc()
    return Evaluation(
        chosen.names,
        folds.people_per_class(chosen.positive, people),
        estimates.auc_estimate(chosen.positive, scores, people),
        scored,
        roc.at(card.threshold),
        {wanted: roc.at_sensitivity(wanted) for wanted in SENSITIVITIES},
        roc.best(),
        card.simulated or chosen.source.simulated,
        [*chosen.source.notes, *notes],
    )
