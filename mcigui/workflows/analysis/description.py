"""The tables that describe a study: its people, and the flow of those who were lost."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd
from scipy import stats

from mcigui.image.volume import Array
from mcigui.morphometry.labels.table import INTRACRANIAL
from mcigui.morphometry.measured import MIN_MONTHS
from mcigui.results.analysis import STAGES, MapKind, Variable, p_text
from mcigui.stats.comparison import own_rates
from mcigui.workflows.analysis.sample import Sample
from mcigui.workflows.analysis.scanners import UNKNOWN
from mcigui.workflows.analysis.terms import Terms

UNKNOWN_GROUP = "group unknown"
MAP_WORDS = {"change": "Without a change map", "heatmap": "Without a heatmap"}


def demographics_table(sample: Sample, terms: Terms) -> pd.DataFrame:
    """Means with SDs, and counts with percents. The p is Welch's, or Pearson's chi-squared's."""
    measured = sample.measured
    is_in = {group: sample.by.values == group for group in sample.groups}
    years = pd.Series(measured.years[measured.is_used]).groupby(measured.people[measured.is_used])
    variables = [
        *([] if sample.groups else [sample.by]),
        *sample.described,
        Variable("intracranial volume, ml", measured.head_ml),
        Variable("visits", years.size().to_numpy(float)),
        Variable("follow-up, years", years.max().to_numpy()),
        *([sample.site] if sample.site else []),
        Variable("scanner at baseline", terms.scanners[measured.is_baseline]),
    ]
    columns = [*is_in.values(), np.ones(len(measured.subjects), bool)]
    rows = [["people", *(str(column.sum()) for column in columns), ""]]
    for variable in variables:
        if variable.levels and variable.levels != [UNKNOWN]:
            p = _p_of_groups(variable, list(is_in.values())) if is_in else None
            for number, row in enumerate(_rows(variable, columns)):
                rows.append([*row, "" if number else p_text(p)])
    table = pd.DataFrame(rows, columns=["characteristic", *is_in, "all", "p"])
    return table if is_in else table.drop(columns="p")


def _rows(variable: Variable, columns: Sequence[Array]) -> Iterator[list[str]]:
    values = [pd.Series(variable.values[column & variable.is_known]) for column in columns]
    if variable.is_number:
        decimals = 0 if values[-1].std() >= 50 else 1 if values[-1].std() >= 0.5 else 2
        cells = [f"{v.mean():.{decimals}f} ({v.std():.{decimals}f})" for v in values]
        yield [f"{variable.name}: mean (SD)", *(c.replace("nan", "n/a") for c in cells)]
    else:
        for level in variable.levels:
            cells = [f"{sum(v == level)} ({sum(v == level) / max(len(v), 1):.0%})" for v in values]
            yield [f"{variable.name}: {level}", *cells]
    if not variable.is_known.all():
        missing = (np.sum(column & ~variable.is_known) for column in columns)
        yield [f"{variable.name}: missing", *map(str, missing)]


def _p_of_groups(variable: Variable, is_in: Sequence[Array]) -> float | None:
    samples = [variable.values[column & variable.is_known] for column in is_in]
    if len(variable.levels) < 2 or min(map(len, samples)) < 2:
        return None
    if not variable.is_number:
        counts = [[np.sum(values == level) for level in variable.levels] for values in samples]
        return float(stats.chi2_contingency(counts).pvalue)
    if not all(map(np.ptp, samples)):
        return None
    return float(stats.f_oneway(*samples, equal_var=False).pvalue)


def partial_losses(
    sample: Sample, terms: Terms, regions: Sequence[str], is_mapped: Mapping[MapKind, Array]
) -> dict[str, dict[str, str]]:
    """For each kind of loss, the subjects who are analysed but lack something, and what."""
    measured, count = sample.measured, len(sample.measured.subjects)
    subjects, names = np.array(measured.subjects, object), np.array(regions, object)
    columns = [measured.regions.index(region) for region in regions]

    def lacking(is_missing: Array) -> dict[str, str]:
        """A region that nobody has was not measured, and is nobody's loss."""
        is_missing = is_missing & ~is_missing.all(0)
        return {
            subjects[n]: "all" if is_missing[n].all() else ", ".join(names[is_missing[n]])
            for n in np.flatnonzero(is_missing.any(1))
        }

    losses = {
        "With a volume withheld": lacking(
            np.isnan(measured.volume_ml[measured.is_baseline][:, columns])
        )
    }
    if terms.has_head_size:
        without = dict.fromkeys(subjects[np.isnan(measured.head_ml)], "all")
        losses[f"Without an {INTRACRANIAL} volume, and so in no volume's model"] = without
    for stage, is_lost in (
        ("With a visit left out", ~measured.is_used),
        ("With a visit whose months are unknown", measured.is_used & np.isnan(measured.years)),
    ):
        visits = pd.Series(measured.visits[is_lost]).groupby(subjects[measured.people[is_lost]])
        losses[stage] = {str(subject): ", ".join(map(str, lost)) for subject, lost in visits}
    logs = measured.log_volumes()[:, columns]
    no_rate = np.isnan([own_rates(column, terms.visits, count) for column in logs.T]).T
    if not no_rate.all():
        years = pd.Series(measured.years).groupby(measured.people).max().to_numpy()
        is_followed = np.round(years * 12, 6) >= MIN_MONTHS
        unfollowed = dict.fromkeys(subjects[~is_followed], "all")
        losses[f"Without a follow-up after {MIN_MONTHS} months, and so without rates"] = unfollowed
        withheld = lacking(no_rate).items()
        losses["With a rate withheld"] = {s: what for s, what in withheld if s not in unfollowed}
    for kind, has_map in is_mapped.items():
        losses[MAP_WORDS[kind]] = dict.fromkeys(subjects[~has_map], "")
    return losses


def flow_table(sample: Sample, partial: Mapping[str, Mapping[str, str]]) -> pd.DataFrame:
    """How many of each group were lost at each stage."""
    stages = {
        "In the study": list(sample.everyone),
        **{
            stage: [s for s, loss in sample.losses.items() if loss.stage == stage]
            for stage in STAGES
        },
        "Analysed": sample.measured.subjects,
        **{stage: list(subjects) for stage, subjects in partial.items()},
    }
    groups = list(dict.fromkeys([*sample.groups, *sorted(set(sample.everyone.values()))]))
    groups = sorted(groups, key=lambda group: not group) if sample.groups else []
    rows = []
    for stage, subjects in stages.items():
        if subjects or stage in STAGES[:4]:
            counts = Counter(sample.everyone[subject] for subject in subjects)
            rows.append([stage, *(counts[group] for group in groups), len(subjects)])
    return pd.DataFrame(rows, columns=["stage", *(g or UNKNOWN_GROUP for g in groups), "all"])


def left_out_table(sample: Sample, partial: Mapping[str, Mapping[str, str]]) -> pd.DataFrame:
    rows = [(subject, loss.stage, loss.detail) for subject, loss in sample.losses.items()]
    rows += [(s, stage, what) for stage, lost in partial.items() for s, what in lost.items()]
    named = [(subject, sample.everyone[subject], *rest) for subject, *rest in rows]
    return pd.DataFrame(named, columns=["subject", "group", "stage", "detail"])
