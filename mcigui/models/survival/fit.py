"""Fit a survival model, and estimate it on people whom it has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version

import numpy as np
from statsmodels.duration.survfunc import CumIncidenceRight

from mcigui.core.errors import InputError
from mcigui.core.progress import Progress, span
from mcigui.datasets.covariates import USUAL_NAMES
from mcigui.image.volume import Array
from mcigui.io.tables import plain
from mcigui.models.clinical import folds
from mcigui.models.clinical.card import READING_RULES, mri_fields
from mcigui.models.clinical.identity import TrainingPeople
from mcigui.models.clinical.training_set import TrainingSet
from mcigui.models.survival.card import RISK_GROUPS, HazardRatio, RiskGroup, SurvivalModel
from mcigui.models.survival.follow_up import CONVERTED, DIED, FollowUp
from mcigui.models.survival.hazards import Hazards
from mcigui.stats.concordance import concordance
from mcigui.stats.cox import PENALTIES, CoxFit, NoFit, proportional_hazards_p

FOLDS = 5
# A curve ends where fewer are still followed. A judgement: beyond that it rests on a handful.
MIN_AT_RISK = 10


@dataclass(frozen=True, eq=False)
class _Times:
    months: Array
    fates: Array
    ends: Array
    penalties: Sequence[float]

    def fit(self, values: Array, rows: Array) -> Hazards:
        converted, died = (self.fates[rows] == fate for fate in (CONVERTED, DIED))
        try:
            return Hazards.fit(
                values[rows], self.months[rows], converted, died, self.ends, self.penalties
            )
        except NoFit:
            raise InputError(
                "The model has no finite fit: a predictor is constant or collinear, or separates "
                "the converters. Raise the penalty, or leave it to be chosen."
            ) from None

    def held_out_risks(
        self, values: Array, step: int, parts: list[Array], progress: Progress
    ) -> Array:
        """Imputation, scaling and the choice of penalty see only each fold's training people."""
        risks, everyone = np.full(len(values), np.nan), np.arange(len(values))
        # statsmodels loops over the different times, so the folds have them in whole months.
        rounded = replace(self, months=_rounded_up(self.months, self.ends))
        for number, rows in enumerate(parts):
            progress(f"fold {number + 1} of {len(parts)}", number / len(parts))
            risks[rows] = rounded.fit(values, np.delete(everyone, rows)).curves(values[rows])[
                :, step
            ]
        return risks


@dataclass(frozen=True, eq=False)
class Fitted:
    """A model, with each training person's risk from a model that had not seen their fold."""

    model: SurvivalModel
    training_set: TrainingSet
    folds: Array
    risks: Array
    baseline_risks: Array | None
    times: _Times

    @property
    def predictor_of_column(self) -> Array:
        names = [p.name for p in self.model.predictors for _ in p.columns]
        return np.array(names)[self.model.used_columns]

    def risks_from(self, is_used: Array, progress: Progress) -> Array:
        """By some of the columns, in the same folds."""
        parts = [np.flatnonzero(self.folds == number) for number in np.unique(self.folds)]
        values = self._values[:, is_used]
        return self.times.held_out_risks(values, self.model.horizon_step, parts, progress)

    def risks_leaving_out(self, parts: list[Array], progress: Progress) -> Array:
        """NaN for a row that is in no part."""
        return self.times.held_out_risks(self._values, self.model.horizon_step, parts, progress)

    @property
    def _values(self) -> Array:
        return self.training_set.problem.values[:, self.model.used_columns]


def fit_survival(
    training_set: TrainingSet,
    follow_up: FollowUp,
    horizon_years: float,
    from_later_scan: bool,
    penalty: float | None,
    seed: int,
    progress: Progress,
) -> Fitted:
    source, predictors = training_set.chosen.source, training_set.predictors
    months, fates = follow_up.of(training_set.chosen)
    ends = _step_ends(months, horizon_years)
    times = _Times(months, fates, ends, PENALTIES if penalty is None else [penalty])
    encoded = [(p, level) for p in predictors for level in p.columns]
    used = [n for n, (p, level) in enumerate(encoded) if level not in p.levels[:1]]
    values, converted = training_set.problem.values[:, used], fates == CONVERTED
    step = int(np.searchsorted(ends, 12 * horizon_years))

    if not used:
        raise InputError("No predictor varies between these people.")
    parts = folds.stratified(converted, np.arange(len(months)), FOLDS, seed)
    fold_of = np.empty(len(months), int)
    for number, rows in enumerate(parts):
        fold_of[rows] = number

    risks = times.held_out_risks(values, step, parts, span(progress, 0, 0.6))
    found, baseline, simple = concordance(months, converted, risks, fold_of), None, None
    usual = {*USUAL_NAMES["age"], *USUAL_NAMES["sex"], "male", "female"}
    is_usual = np.array([plain(encoded[n][0].name) in usual for n in used])
    if is_usual.any() and not is_usual.all():
        part = span(progress, 0.6, 0.85, "age and sex, ")
        simple = times.held_out_risks(values[:, is_usual], step, parts, part)
        baseline = concordance(months, converted, simple, fold_of)
    progress("Fitting everyone", 0.85)
    hazards = times.fit(values, np.arange(len(values)))
    names = [
        f"{p.name}: {level} against {p.levels[0]}" if level else p.name for p, level in encoded
    ]
    cuts = np.quantile(risks, [1 / 3, 2 / 3])
    model = SurvivalModel(
        reading_rules=READING_RULES,
        simulated=source.simulated,
        table=source.table.name,
        subject=source.subject,
        predictors=predictors,
        **mri_fields(source, predictors),
        notes=training_set.notes,
        software={name: version(name) for name in ("mcigui", "statsmodels", "numpy", "scipy")},
        trained=TrainingPeople.of(source, training_set.problem.values),
        horizon_years=horizon_years,
        from_later_scan=from_later_scan,
        people=len(months),
        conversions=int(converted.sum()),
        deaths=int(np.sum(fates == DIED)),
        used_columns=used,
        hazards=hazards,
        ratios=_ratios(hazards, [names[n] for n in used], values, months, converted),
        c_index=found.estimate(),
        baseline_c_index=baseline.estimate() if baseline else None,
        gain=(found - baseline).estimate((-1, 1)) if baseline else None,
        groups=_groups(times, risks, cuts),
        cuts=cuts.tolist(),
    )
    return Fitted(model, training_set, fold_of, risks, simple, times)


def _rounded_up(months: Array, ends: Array) -> Array:
    steps = np.union1d(ends, np.ceil(months))
    return steps[np.searchsorted(steps, months)]


def _step_ends(months: Array, horizon_years: float) -> Array:
    """Every month for as long as enough people are followed, and the horizon."""
    longest = np.sort(months)[-min(MIN_AT_RISK, len(months))]
    if 12 * horizon_years > longest:
        raise InputError(
            f"The horizon of {horizon_years:g} years is too far: {MIN_AT_RISK} people are followed "
            f"for only {longest:.1f} months. Shorten it, or give the times' unit (--time-unit)."
        )
    return np.union1d(np.arange(1.0, int(longest) + 1), [12 * horizon_years])


def _ratios(
    hazards: Hazards, names: Sequence[str], values: Array, months: Array, converted: Array
) -> list[HazardRatio]:
    cause = hazards.conversion
    fit = CoxFit(np.array(cause.coefficients), np.array(cause.covariance), cause.penalty, 0)
    drifts = proportional_hazards_p(months, converted, hazards.scaled(values), fit)
    margins = 1.96 * np.sqrt(fit.covariance.diagonal())
    logs = (fit.coefficients + np.outer([0, -1, 1], margins)) / hazards.sd
    figures = np.vstack([np.exp(np.clip([*logs, fit.coefficients], -700, 700)), drifts]).T.tolist()
    return [
        HazardRatio(name=name, ratio=ratio, low=low, high=high, per_sd=per_sd, proportional_p=p)
        for name, (ratio, low, high, per_sd, p) in zip(names, figures, strict=True)
    ]


def _groups(times: _Times, risks: Array, cuts: Array) -> list[RiskGroup]:
    """Aalen and Johansen's estimate, which is Kaplan and Meier's where nobody dies."""
    groups, places = [], np.searchsorted(cuts, risks, side="right")
    for place in np.unique(places):
        months, fates = times.months[places == place], times.fates[places == place]
        ends = times.ends[times.ends <= months.max()] if (fates != CONVERTED).any() else times.ends
        observed = np.zeros(len(ends))
        if (fates == CONVERTED).any():
            with np.errstate(all="ignore"):  # of its standard errors, which are not used
                curve = CumIncidenceRight(months, fates)
            observed = np.append(0, curve.cinc[0])[np.searchsorted(curve.times, ends, side="right")]
        predicted = float(risks[places == place].mean())
        groups.append(
            RiskGroup(
                name=RISK_GROUPS[place],
                people=len(months),
                predicted=predicted,
                observed=observed.tolist(),
            )
        )
    return groups
