"""Compare one region between groups, or along a number: its volume, and its yearly rate."""

from dataclasses import dataclass, field

import numpy as np

from mcigui.image.volume import Array
from mcigui.stats.contrasts import Contrasts, fit_contrasts
from mcigui.stats.design import independent_columns, indicators, residuals_after
from mcigui.stats.mixed import Correlation, NotConverged, fit_correlation

MIN_GROUP = 2
# Random slopes are told from noise by the visits past each person's second. A judgement.
MIN_SPARE_VISITS = 5
# A residual under this share of the values' size is only rounding.
MIN_SCATTER = 1e-9

LEAST_SQUARES = "least squares"
RANDOM_SLOPES, RANDOM_INTERCEPTS = "random intercept and slope", "random intercept"
TOO_FEW_VISITS = "too few people have a third visit for random slopes"
SLOPES_FAILED = "the model with random slopes did not converge"
NOT_CONVERGED = "the model did not converge"
TOO_FEW_PEOPLE = "too few people have a figure"
ENTANGLED = "among the people with a figure, the effect cannot be told from the other terms"
NO_SCATTER = "the figures do not vary"


class NotEstimable(Exception):
    """Its text is the reason."""


@dataclass(frozen=True, eq=False)
class Design:
    """Each array has a row for each person."""

    compared: Array
    """Each person's group, of which 0 is the reference; or their number."""
    groups: int
    """How many there are, or 0 for a number."""
    nuisance: Array

    def of_interest(self, is_counted: Array) -> tuple[Array, Array, list[int]]:
        """Who can be compared, the columns to test, and each column's group."""
        if not self.groups:
            return is_counted, (self.compared - self.compared.mean())[:, None], [0]
        sizes = np.bincount(self.compared[is_counted], minlength=self.groups)
        enough = np.flatnonzero(sizes >= MIN_GROUP).tolist()
        if len(enough) < 2 or enough[0] != 0:
            raise NotEstimable(TOO_FEW_PEOPLE)
        return np.isin(self.compared, enough), indicators(self.compared, enough[1:]), enough[1:]


@dataclass(frozen=True)
class Effect:
    estimate: float
    low: float
    high: float
    p: float
    effect_size: float
    """In SDs of what the model leaves unexplained between people; for a number, per SD of it."""


@dataclass(frozen=True, eq=False)
class Comparison:
    effects: dict[int, Effect] = field(default_factory=dict)
    """By group, or under 0 for a number."""
    reference_mean: float | None = None
    """At the average covariates. For a number, it is at that number's mean."""
    model: str = ""
    note: str = ""
    adjusted: Array | None = None
    """Each person's volume at the average covariates, or their own rate without scanners' steps.
    It is NaN for one who is not used."""
    log_volumes: Array | None = None
    """Of each visit, without those steps."""


def compare_volumes(volumes: Array, design: Design) -> Comparison:
    """`volumes` and the nuisance are NaN where they are unknown."""
    is_known = ~np.isnan(volumes + design.nuisance.sum(1))
    try:
        is_compared, interest, groups = design.of_interest(is_known)
        people = np.flatnonzero(is_known & is_compared)
        nuisance = _centred(design.nuisance[people])
        matrix, _ = _matrix([np.ones(len(people)), nuisance], interest[people])
        found = _tested(volumes[people], matrix, people, len(groups))
    except NotEstimable as reason:
        return Comparison(note=str(reason))
    adjusted, terms = np.full(len(volumes), np.nan), slice(1, -len(groups))
    adjusted[people] = volumes[people] - matrix[:, terms] @ found.coefficients[terms]
    figures = np.array([found.estimate, found.low, found.high])
    sizes = found.estimate * _unit(design, people) / found.residual_sd
    effects = _effects(groups, figures, found.p, sizes)
    return Comparison(effects, float(found.coefficients[0]), LEAST_SQUARES, adjusted=adjusted)


@dataclass(frozen=True, eq=False)
class Visits:
    """Each array has a row for each visit, sorted by person."""

    people: Array
    years: Array
    """Since the person's baseline."""
    scanner_steps: Array
    """A column for each scanner: 1 after a change to it, and -1 after a change from it."""
    steps_are_time: bool = False
    """As when everyone changes scanner between two visits. The groups' difference then holds, but
    no rate can be freed of the step."""


def own_rates(logs: Array, visits: Visits, count: int) -> Array:
    """Each of `count` people's least-squares slope, or NaN for one with a single visit."""
    is_known = ~np.isnan(logs)
    people, years, logs = visits.people[is_known], visits.years[is_known], logs[is_known]

    def total(values: Array | None) -> Array:
        return np.bincount(people, values, count)

    centred = years - (total(years) / np.maximum(total(None), 1))[people]
    spread = total(centred**2)
    return np.divide(total(centred * logs), spread, np.full(count, np.nan), where=spread > 0)


def compare_rates(logs: Array, visits: Visits, design: Design) -> Comparison:
    """In percent a year, from each visit's log volume, which is NaN where it is unknown.

    Someone with one visit has no rate, but tells the model who went without a follow-up.
    """
    slopes = own_rates(logs, visits, len(design.compared))
    try:
        is_compared, interest, groups = design.of_interest(~np.isnan(slopes))
        followed = np.flatnonzero(is_compared & ~np.isnan(slopes))
        if len(followed) <= len(groups) + 1:
            raise NotEstimable(TOO_FEW_PEOPLE)
        rows = ~np.isnan(logs) & is_compared[visits.people]
        people, years = visits.people[rows], visits.years[rows, None]
        nuisance = (design.nuisance - design.nuisance[followed].mean(0))[people]
        levels = [np.ones(len(people)), nuisance, interest[people]]
        changes = [nuisance * years, visits.scanner_steps[rows]]
        matrix, is_kept = _matrix([years, *levels, *changes], interest[people] * years)
        if np.ptp(slopes[followed]) < MIN_SCATTER:
            raise NotEstimable(NO_SCATTER)
        if len(followed) <= matrix.shape[1] / 2:  # each term has a level and a slope
            raise NotEstimable(TOO_FEW_PEOPLE)
        correlation, model, note = _correlation(logs[rows], matrix, years[:, 0], people)
        independent = correlation.decorrelated(np.column_stack([logs[rows], matrix]))
        found = _tested(independent[:, 0], independent[:, 1:], people, len(groups))
    except NotEstimable as reason:
        return Comparison(note=str(reason))

    reference, differences = found.coefficients[0], [found.estimate, found.low, found.high]
    coefficients = np.zeros(len(is_kept))
    coefficients[is_kept] = found.coefficients
    sizes = coefficients[-len(groups) - visits.scanner_steps.shape[1] : -len(groups)]
    freed = logs - visits.scanner_steps @ sizes
    if visits.steps_are_time:
        reference += np.mean((slopes - own_rates(freed, visits, len(slopes)))[followed])
    else:
        logs, slopes = freed, own_rates(freed, visits, len(slopes))
    # A number's unit may be large, so its effect is the tangent at its mean.
    figures = 100 * np.exp(reference) * (np.expm1 if design.groups else np.array)(differences)
    terms = np.column_stack([np.ones(len(slopes)), design.nuisance, interest])[followed]
    scatter = residuals_after(terms, slopes[followed])
    sd = np.sqrt(scatter @ scatter / max(len(followed) - independent_columns(terms).sum(), 1))
    effects = _effects(groups, figures, found.p, found.estimate * _unit(design, followed) / sd)
    own = np.where(is_compared, 100 * np.expm1(slopes), np.nan)
    return Comparison(effects, 100 * float(np.expm1(reference)), model, note, own, logs)


def _correlation(
    logs: Array, matrix: Array, years: Array, people: Array
) -> tuple[Correlation, str, str]:
    """The fullest model that can be fitted, with its name and the reason for any fall-back."""
    random = np.column_stack([np.ones(len(years)), (years - years.mean()) / years.std()])
    note = TOO_FEW_VISITS
    if np.maximum(np.bincount(people) - 2, 0).sum() >= MIN_SPARE_VISITS:
        try:
            return fit_correlation(logs, matrix, random, people), RANDOM_SLOPES, ""
        except NotConverged:
            note = SLOPES_FAILED
    try:
        return fit_correlation(logs, matrix, random[:, :1], people), RANDOM_INTERCEPTS, note
    except NotConverged:
        raise NotEstimable(NOT_CONVERGED) from None


def _matrix(nuisance: list[Array], interest: Array) -> tuple[Array, Array]:
    """Without redundant nuisance, such as a site that lacks this region; and what is kept."""
    matrix = np.column_stack([*nuisance, interest])
    if len(matrix) <= interest.shape[1] + 1:
        raise NotEstimable(TOO_FEW_PEOPLE)
    is_kept = independent_columns(matrix)
    if len(matrix) <= is_kept.sum():
        raise NotEstimable(TOO_FEW_PEOPLE)
    if not is_kept[-interest.shape[1] :].all():
        raise NotEstimable(ENTANGLED)
    return matrix[:, is_kept], is_kept


def _tested(values: Array, matrix: Array, people: Array, count: int) -> Contrasts:
    with np.errstate(divide="ignore", invalid="ignore"):
        found = fit_contrasts(values, matrix, people, count)
    if not found.residual_sd > MIN_SCATTER * np.abs(values).max():
        raise NotEstimable(NO_SCATTER)
    return found


def _centred(columns: Array) -> Array:
    return columns - columns.mean(0) if len(columns) else columns


def _unit(design: Design, people: Array) -> float:
    return 1.0 if design.groups else float(design.compared[people].std(ddof=1))


def _effects(groups: list[int], figures: Array, p: Array, sizes: Array) -> dict[int, Effect]:
    rows = np.vstack([figures, p, sizes]).T.tolist()
    return {group: Effect(*row) for group, row in zip(groups, rows, strict=True)}
