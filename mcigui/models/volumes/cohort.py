"""A cohort's measures."""

from collections.abc import Sequence
from dataclasses import replace

from mcigui.core.progress import Progress, silent
from mcigui.datasets.baseline_covariates import BidsDemographics
from mcigui.datasets.cohort_file import Refused
from mcigui.datasets.demographics import Demographics, from_covariates
from mcigui.models.card import Architecture
from mcigui.models.networks.training.samples import Sample
from mcigui.models.volumes.measures import (
    AGE,
    MALE,
    Measures,
    measures_of,
    reason_for_unknown_person,
)
from mcigui.morphometry.labels.volumes import Volumes
from mcigui.runtime.parallel import each


def demographics_of(samples: Sequence[Sample]) -> list[Demographics]:
    """From the cohort's columns, or else from the tables of a BIDS data set."""
    tables, subjects = BidsDemographics(), [sample.member.subject for sample in samples]
    return [tables.complete(from_covariates(s.covariates), s.visits[0].scan) for s in subjects]


def measure_cohort(
    architecture: Architecture, samples: Sequence[Sample], progress: Progress = silent
) -> list[Measures]:
    def measure(pair: tuple[Sample, Demographics]) -> Measures:
        sample, person = pair
        change = sample.change() if architecture.sees_change else None
        return measures_of(sample.volumes("baseline"), change, sample.months, person)

    found = []
    for done, measures in enumerate(
        each(measure, zip(samples, demographics_of(samples), strict=True))
    ):
        progress(f"measuring {done + 1} of {len(samples)}", done / len(samples))
        found.append(measures)
    return found


def known_of_most(samples: Sequence[Sample]) -> list[str]:
    """Of age and sex, those that are known for over half of the people."""
    known = [measures_of(Volumes(), None, None, person) for person in demographics_of(samples)]
    return [name for name in (AGE, MALE) if 2 * sum(name in k for k in known) > len(samples)]


def with_known(
    used: Sequence[str], samples: Sequence[Sample]
) -> tuple[list[Sample], list[Refused]]:
    """Those whose age and sex are known, as far as they are `used`, and the others."""
    kept, refused = [], []
    for sample, person in zip(samples, demographics_of(samples), strict=True):
        if reason := reason_for_unknown_person(used, measures_of(Volumes(), None, None, person)):
            refused.append(Refused(sample.member, (replace(reason, level="failed"),)))
        else:
            kept.append(sample)
    return kept, refused
