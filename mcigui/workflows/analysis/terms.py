"""The models' terms, and the refusal of those that the data cannot tell apart."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mcigui.core.errors import InputError
from mcigui.image.volume import Array
from mcigui.results.analysis import Variable
from mcigui.stats.comparison import Design, Visits
from mcigui.stats.design import MAX_EXPLAINED, indicators, is_confounded, residuals_after
from mcigui.workflows.analysis.sample import Sample
from mcigui.workflows.analysis.scanners import steps_between

# A covariate is collinear if the earlier terms explain more of it, as an age that was rounded.
MAX_COLLINEARITY = 0.999


@dataclass(frozen=True, eq=False)
class Terms:
    volumes: Design
    rates: Design
    visits: Visits
    scanners: Array
    """Of each visit."""
    covariates: Array
    has_head_size: bool

    @property
    def scanner_changes(self) -> int:
        """How many people changed scanner."""
        return len(np.unique(self.visits.people[self.visits.scanner_steps.any(1)]))


def make_terms(sample: Sample, scanners: Array) -> Terms:
    measured, count = sample.measured, len(sample.measured.subjects)
    compared = sample.by.values
    interest = compared[:, None]
    if sample.groups:
        compared = np.array([sample.groups.index(group) for group in sample.by.values])
        interest = indicators(compared)
    sites = sample.site.values if sample.site else np.full(count, "", object)
    first_scanners = scanners[measured.is_baseline]
    _refuse_confounded(sample, interest, sites, "site")
    _refuse_confounded(sample, interest, first_scanners, "scanner")
    batches = sites + "\n" + first_scanners
    _refuse_confounded(sample, interest, batches, "site and scanner")
    covariates = _covariate_columns(sample, interest, indicators(batches))

    head_ml = measured.head_ml
    has_head_size = not np.isnan(head_ml).all()
    heads = [head_ml - np.nanmean(head_ml)] if has_head_size else []
    return Terms(
        Design(
            compared, len(sample.groups), np.column_stack([*heads, covariates, indicators(batches)])
        ),
        Design(compared, len(sample.groups), np.column_stack([covariates, indicators(sites)])),
        _visits(sample, interest, scanners),
        scanners,
        covariates,
        has_head_size,
    )


def _visits(sample: Sample, interest: Array, scanners: Array) -> Visits:
    """Refuses changes of scanner that would account for a group's whole change."""
    measured, steps = sample.measured, steps_between(scanners, sample.measured)
    rows = measured.is_used & ~np.isnan(measured.years)
    people, years = measured.people[rows], measured.years[rows, None]

    def within_people(columns: Array) -> Array:
        return columns - pd.DataFrame(columns).groupby(people).transform("mean").to_numpy()

    def is_taken_by_steps(column: Array, others: Array) -> bool:
        whole, left = (
            np.square(residuals_after(terms, column)).sum()
            for terms in (others, np.column_stack([others, within_people(steps[rows])]))
        )
        return bool(left < (1 - MAX_EXPLAINED) * whole)

    if not steps.size:
        return Visits(measured.people, measured.years, steps)
    slopes = within_people(np.column_stack([years, interest[people] * years]))
    if any(
        is_taken_by_steps(slopes[:, n], np.delete(slopes, n, 1)) for n in range(1, slopes.shape[1])
    ):
        raise InputError(
            f"The effects of a change of scanner and of {sample.by.name} cannot be told apart: "
            "the one follows the other, and too few people have two visits on one scanner. To "
            "compare all the same, set the scanner to none (--scanner none), and say so in the "
            "paper."
        )
    is_time = is_taken_by_steps(slopes[:, 0], slopes[:, 1:])
    return Visits(measured.people, measured.years, steps, is_time)


def _refuse_confounded(sample: Sample, interest: Array, batches: Array, kind: str) -> None:
    """Each group must be told from the sites, with the other groups allowed for."""
    if len(np.unique(batches)) < 2:
        return
    for n, column in enumerate(interest.T):
        a_persons_worth = 1 / 4 if sample.groups else column.var()
        if is_confounded(column, batches, a_persons_worth, np.delete(interest, n, 1)):
            what = f"{sample.groups[n + 1]} and {sample.groups[0]}" if sample.groups else ""
            reason = (
                f"{what} were hardly ever scanned with the same {kind}"
                if sample.groups
                else f"it hardly varies within a {kind}"
            )
            option = kind.split()[-1]
            raise InputError(
                f"The effects of {kind} and of {sample.by.name} cannot be told apart: {reason}, so "
                f"any difference could be the scanner's. To compare all the same, set the {option} "
                f"to none (--{option} none), and say so in the paper."
            )


def _covariate_columns(sample: Sample, interest: Array, batches: Array) -> Array:
    earlier = {sample.by.name: interest, "the site or scanner": batches}
    columns = [np.empty((len(interest), 0))]
    for covariate in sample.covariates:
        if len(covariate.levels) < 2:
            raise InputError(
                f"The covariate {covariate.name} is constant among the people who are analysed, "
                "so leave it out."
            )
        columns.append(_columns(covariate))
        if len(interest) <= 1 + interest.shape[1] + sum(part.shape[1] for part in columns):
            raise InputError(
                f"{len(interest)} people are too few to adjust for {covariate.name} as well. "
                "Choose fewer covariates, or none (--adjust none)."
            )
        if _is_explained(columns[-1], list(earlier.values())):
            culprits = _culprits(columns[-1], earlier)
            raise InputError(
                f"The covariate {covariate.name} is collinear with "
                f"{' and '.join(culprits)}, so their effects cannot be told apart. "
                "Leave it out of the covariates."
            )
        earlier[covariate.name] = columns[-1]
    return np.column_stack(columns)


def _culprits(columns: Array, terms: Mapping[str, Array]) -> list[str]:
    """Those that explain the columns alone or, failing that, those that are needed to."""
    alone = [name for name in terms if _is_explained(columns, [terms[name]])]
    needed = [
        name
        for name in terms
        if not _is_explained(columns, [terms[other] for other in terms if other != name])
    ]
    return alone or needed or list(terms)


def _columns(covariate: Variable) -> Array:
    values = covariate.values
    if covariate.is_number:
        return ((values - values.mean()) / values.std())[:, None]
    return indicators(values)


def _is_explained(columns: Array, others: Sequence[Array]) -> bool:
    """Whether some mixture of the columns is."""
    basis = np.linalg.qr(columns - columns.mean(0))[0]
    left = residuals_after(np.column_stack(others), basis)
    return bool(np.linalg.svdvals(left).min() ** 2 < 1 - MAX_COLLINEARITY)
