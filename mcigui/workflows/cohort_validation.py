"""A cohort's people and its models, as a validation report takes them."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from mcigui.datasets.cohort_file import HORIZON_COLUMN, Refused, weights_of
from mcigui.image.volume import Array
from mcigui.io.tables import cell_text
from mcigui.models.card import Card, Classes
from mcigui.models.clinical.personal import is_a_personal_site
from mcigui.models.networks.training.samples import Sample, labels_of
from mcigui.models.volumes.cohort import demographics_of
from mcigui.report.methods import network_words
from mcigui.results.validation import Methods
from mcigui.stats.predictions import People, Predictions, Scored
from mcigui.workflows.validation import with_outcomes

type CohortScores = tuple[Card, Mapping[int, float]]
"""A model's scores, by the people's lines in the cohort file."""


def people_of(samples: Sequence[Sample]) -> People:
    members, known = [sample.member for sample in samples], demographics_of(samples)
    sites = [cell_text(member.subject.covariates.get("site", "")) for member in members]
    people = People(
        names=np.array([sample.name for sample in samples]),
        numbers=np.arange(len(samples)),
        positive=labels_of(samples),
        weights=np.array(weights_of(members) or [1.0] * len(samples)),
        ages=np.array([person.age for person in known], float),
        sexes=np.array([person.sex or "" for person in known]),
        sites=np.array([""] * len(sites) if is_a_personal_site("site", sites) else sites),
    )
    return with_outcomes(people, [member.subject.outcome for member in members])


def by_line(samples: Sequence[Sample], scores: Array) -> dict[int, float]:
    return {s.member.line: score for s, score in zip(samples, scores.tolist(), strict=True)}


def predictions_of(
    samples: Sequence[Sample],
    models: Mapping[str, CohortScores],
    pairs: Sequence[tuple[str, str]] = (),
) -> Predictions:
    """Of those whom every model has scored."""
    scored = {
        name: Scored(
            np.array([scores.get(sample.member.line, np.nan) for sample in samples]),
            card.threshold or 0.5,
            is_probability=card.score_kind != "atrophy_pattern",
        )
        for name, (card, scores) in models.items()
    }
    return Predictions(people_of(samples), scored, pairs).complete()


def methods_of(
    card: Card,
    classes: Classes,
    samples: Sequence[Sample],
    partition: str,
    refused: Sequence[Refused],
    notes: Sequence[str] = (),
) -> Methods:
    horizon = samples[0].member.subject.covariates.get(HORIZON_COLUMN)
    when = f", by {cell_text(horizon)} years from baseline" if horizon else ""
    visits = " and ".join(card.architecture.inputs).replace("followup", "follow-up")
    settings = ", ".join(
        f"{name} {value}" for name, value in card.settings.items() if name != "run"
    )
    model = network_words(card.architecture)
    failed = Counter(f.code for p in refused for f in p.findings if f.level == "failed")
    reasons = ", ".join(f"{code} ({count})" for code, count in failed.items())
    return Methods(
        title=f"Validation of '{card.name}'",
        source="A cohort of T1 scans.",
        outcome=f"{classes.positive} is positive and {classes.negative} is negative{when}.",
        predictors=f"{', '.join(card.formula.names)}." if card.formula else f"The {visits} T1.",
        missing_values="Those whose scans failed their checks, or whom the model does not score, "
        "were left out.",
        partition=partition,
        building=f"Scans were preprocessed by mcigui, and scored by {model}. The score is from the "
        f"mean logit of {card.members}. Settings: {settings or 'none'}.",
        output=f"{card.score_kind}. {card.meaning}",
        specification="The model's folder is the whole of it, and `mcigui score` applies it.",
        training_people=card.training_data,
        notes=[
            *notes,
            *([f"Left out of the cohort: {len(refused)}, for {reasons}."] if refused else []),
        ],
    )
