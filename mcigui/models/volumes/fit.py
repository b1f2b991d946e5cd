"""Fit a logistic regression with a ridge penalty for each fold."""

from collections.abc import Mapping, Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold

from mcigui.core.errors import InputError
from mcigui.image.volume import Array
from mcigui.models.card import Formula, Term
from mcigui.models.volumes.measures import Measures
from mcigui.stats.metrics import log_loss

# Each is the precision of a normal prior on the log odds for one SD, from the strongest.
PENALTIES = (300.0, 100.0, 30.0, 10.0, 3.0, 1.0)
INNER_FOLDS = 5
PENALTY_FOR_FEW = 10.0  # where there are too few people to choose one


def fit_formula(people: Sequence[Measures], positive: Array, folds: Sequence[Array]) -> Formula:
    """`folds` are each fit's rows. Measures that most lack, or that never vary, are left out."""
    centres, spreads = {}, {}
    for name in dict.fromkeys(name for person in people for name in person):
        known = [person[name] for person in people if name in person]
        if 2 * len(known) > len(people) and np.ptp(known):
            centres[name], spreads[name] = float(np.median(known)), float(np.std(known))
    if not centres:
        raise InputError("No measure varies between these people.")
    values = np.array([_scaled(person, centres, spreads) for person in people])
    fits = [
        _fit(values[rows], positive[rows], _penalty(values[rows], positive[rows])) for rows in folds
    ]
    weights = np.array([fit.coef_[0] for fit in fits]) / list(spreads.values())
    return Formula(
        terms=tuple(
            Term(name=name, median=centres[name], sd=spreads[name], weights=tuple(column))
            for name, column in zip(centres, weights.T.tolist(), strict=True)
        ),
        intercepts=tuple(float(fit.intercept_[0]) for fit in fits),
    )


def _scaled(
    person: Measures, centres: Mapping[str, float], spreads: Mapping[str, float]
) -> list[float]:
    return [(person.get(name, centre) - centre) / spreads[name] for name, centre in centres.items()]


def _fit(values: Array, positive: Array, penalty: float) -> LogisticRegression:
    return LogisticRegression(alpha=penalty, solver="newton-cholesky").fit(values, positive)


def _penalty(values: Array, positive: Array) -> float:
    """By the log loss in inner folds."""
    if np.bincount(positive).min() < INNER_FOLDS:
        return PENALTY_FOR_FEW

    def loss(penalty: float) -> float:
        logits = np.empty(len(positive))
        for training, held_out in StratifiedKFold(INNER_FOLDS).split(values, positive):
            fitted = _fit(values[training], positive[training], penalty)
            logits[held_out] = fitted.decision_function(values[held_out])
        return log_loss(positive, logits)

    return min(PENALTIES, key=loss)
