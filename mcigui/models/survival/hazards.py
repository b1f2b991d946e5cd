"""A fitted survival model as plain numbers. It holds no training person's values or time."""

from collections.abc import Sequence

import numpy as np

from mcigui.image.volume import Array
from mcigui.models.card import Record
from mcigui.models.clinical.svm import Scaling
from mcigui.stats.cox import PENALTIES, CoxFit, fit_cox, risk_sets

DRAWS = 1000
MIN_DEATHS_FOR_EFFECTS = 5  # with fewer, everyone has the same hazard of death


class Cause(Record):
    """The hazard of one event. The lists by step go with `Hazards.months`."""

    coefficients: list[float]
    covariance: list[list[float]]
    penalty: float
    events: list[int]
    hazard: list[float]
    """In each step, for a person of mean values."""
    at_risk: list[list[float]]
    """The weighted mean values of those at risk in each step, by which the hazard follows the
    coefficients."""

    @staticmethod
    def of(fit: CoxFit, months: Array, events: Array, values: Array, ends: Array) -> Cause:
        totals, means = risk_sets(months, values, fit.coefficients)
        is_counted = events & (months <= ends[-1])
        steps = np.searchsorted(ends, months[is_counted])
        ratios = np.exp(values[is_counted] @ fit.coefficients)
        jumps = 1 / (totals[is_counted] - _already_gone(months[is_counted], ratios))
        hazard, at_risk = (
            np.bincount(steps, jumps, len(ends)),
            np.zeros((len(ends), values.shape[1])),
        )
        np.add.at(at_risk, steps, means[is_counted] * (jumps / hazard[steps])[:, None])
        return Cause(
            coefficients=fit.coefficients.tolist(),
            covariance=fit.covariance.tolist(),
            penalty=fit.penalty,
            events=np.bincount(steps, minlength=len(ends)).tolist(),
            # Both are rounded, since two steps differ by the few people who left between them.
            hazard=[float(f"{value:.2g}") for value in hazard],
            at_risk=at_risk.round(1).tolist(),
        )

    def of_people(self, scaled: Array) -> Array:
        return np.exp(np.minimum(scaled @ self.coefficients, 50))[:, None] * self.hazard

    def drawn(self, person: Array, rng: np.random.Generator) -> Array:
        """One person's hazards, as the sampling error of the whole model might have made them."""
        errors = rng.multivariate_normal(
            np.zeros(len(person)), self.covariance, DRAWS, method="eigh"
        )
        counts = rng.gamma(self.events, size=(DRAWS, len(self.events))) / np.maximum(self.events, 1)
        shifts = np.minimum(errors @ (person - np.array(self.at_risk)).T, 50)
        return self.of_people(person[None]) * counts * np.exp(shifts)


class Hazards(Record):
    """A Cox model of conversion and, where it is known, another of death before conversion."""

    median: list[float]
    mean: list[float]
    sd: list[float]
    months: list[float]
    """The end of each step."""
    conversion: Cause
    death: Cause | None

    @staticmethod
    def fit(
        values: Array,
        months: Array,
        converted: Array,
        died: Array,
        ends: Array,
        penalties: Sequence[float],
    ) -> Hazards:
        scaling = Scaling.fit(values)
        scaled, death = scaling.apply(values), None
        fit = fit_cox(months, converted, scaled, penalties)
        if died.any():
            of_death = CoxFit(0 * fit.coefficients, 0 * fit.covariance, 0, 0)
            if died.sum() >= MIN_DEATHS_FOR_EFFECTS:
                of_death = fit_cox(months, died, scaled, PENALTIES)
            death = Cause.of(of_death, months, died, scaled, ends)
        return Hazards(
            **{name: part.tolist() for name, part in vars(scaling).items()},
            months=ends.tolist(),
            conversion=Cause.of(fit, months, converted, scaled, ends),
            death=death,
        )

    def scaled(self, values: Array) -> Array:
        """A missing value is the median."""
        return Scaling(*map(np.array, (self.median, self.mean, self.sd))).apply(values)

    def curves(self, values: Array) -> Array:
        """Each row's risk of converting by each of `months`."""
        scaled = self.scaled(values)
        return _incidence(
            self.conversion.of_people(scaled), self.death.of_people(scaled) if self.death else 0
        )

    def interval(self, values: Array) -> Array:
        """The two ends of the 95% interval round one row's curve."""
        person, rng = self.scaled(values), np.random.default_rng(0)
        death = self.death.drawn(person, rng) if self.death else 0
        return np.percentile(_incidence(self.conversion.drawn(person, rng), death), [2.5, 97.5], 0)


def _already_gone(months: Array, ratios: Array) -> Array:
    """Efron's allowance for events at one time, as at a yearly visit: they leave one by one."""
    _, times, counts = np.unique(months, return_inverse=True, return_counts=True)
    places = np.argsort(np.argsort(times, kind="stable")) - (np.cumsum(counts) - counts)[times]
    return places / counts[times] * np.bincount(times, ratios)[times]


def _incidence(conversion: Array, death: Array | float) -> Array:
    """Of those who leave in each step, conversion takes its share of the two hazards."""
    either = conversion + death
    leaving = -np.diff(np.exp(-np.cumsum(either, axis=1)), axis=1, prepend=1)
    return np.cumsum(leaving * conversion / np.maximum(either, 1e-300), axis=1) + 0.0
