"""The statistics' part of the methods paragraph. It names only what was run."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version

import pandas as pd

from mcigui.results.analysis import GroupMap
from mcigui.stats import trial_size
from mcigui.stats.comparison import RANDOM_INTERCEPTS, RANDOM_SLOPES


@dataclass(frozen=True)
class WhatWasRun:
    by: str
    groups: Sequence[str]
    people: int
    everyone: int
    covariates: Sequence[str]
    has_head_size: bool
    sites: int
    scanners: int
    """At baseline."""
    scanner_changes: int
    declined: Sequence[str]
    """Of site and scanner, those that the user chose not to adjust for."""
    harmonised: bool
    has_measured_change: bool
    permutations: int
    smoothing_mm: tuple[float, float]
    """The maps' voxel size in the test, and the full width of their smoothing."""

    @property
    def terms(self) -> list[str]:
        return [*self.covariates, *([f"site ({self.sites} levels)"] if self.sites else [])]


def analysis_methods(run: WhatWasRun, effects: pd.DataFrame, maps: Sequence[GroupMap]) -> str:
    fitted = effects.dropna(subset="p").drop_duplicates(["measure", "region"])
    aim = f"related to {run.by}"
    if run.groups:
        aim = f"compared by {run.by}: {_listed(run.groups[1:])} against {run.groups[0]}"
    sentences = [f"Of {run.everyone} people, {run.people} were analysed, and {aim}."]
    if regions := sum(fitted["measure"] == "volume"):
        sentences += _volumes(run, regions)
    if len(models := fitted.loc[fitted["measure"] == "rate", "model"]):
        sentences += _rates(run, models)
    if run.declined:
        sentences.append(f"No adjustment was made for {_listed(run.declined, 'or')}.")
    sentences.append(
        "The 95% intervals and two-sided p values are from bias-reduced sandwich errors clustered "
        "by person (Bell and McCaffrey 2002), with t on the effective number of people (Carter et "
        "al. 2017). The false discovery rate was controlled over regions, for each measure and "
        "comparison (Benjamini and Hochberg 1995)."
    )
    sentences += _maps(run, maps)
    packages = ["mcigui", "statsmodels", "scipy"]
    packages += ["nilearn"] if any(made.content == "logp" for made in maps) else []
    versions = _listed([f"{name} {version(name)}" for name in packages])
    return " ".join([*sentences, f"The statistics were computed with {versions}."])


def _volumes(run: WhatWasRun, regions: int) -> list[str]:
    terms = [*(["intracranial volume"] if run.has_head_size else []), *run.terms]
    if run.scanners > 1:
        terms.append(f"scanner ({run.scanners} levels)")
    sentences = []
    if run.harmonised:
        sentences.append(
            "For the comparison of volumes alone, their logarithms were harmonised over sites and "
            "scanners by ComBat (Johnson et al. 2007), in its longitudinal form where there were "
            "several visits (Beer et al. 2020), keeping the effects of "
            f"{_listed([run.by, *run.covariates, 'head size', 'time'])}."
        )
    sentences.append(
        f"The baseline volumes of {regions} regions were fitted by least squares{_adjusted(terms)}."
    )
    return sentences


def _rates(run: WhatWasRun, models: pd.Series[str]) -> list[str]:
    outcome = "the baseline's volume times the measured change"
    kinds = [
        f"a {model} for each person" + (f" in {count} regions" if count < len(models) else "")
        for model in (RANDOM_SLOPES, RANDOM_INTERCEPTS)
        if (count := sum(models == model))
    ]
    sentences = [
        f"The yearly rates of {len(models)} regions are from linear mixed models of log volume "
        f"({outcome if run.has_measured_change else 'as labelled at each visit'}) over all visits, "
        f"fitted by mcigui's REML with {_listed(kinds)}.",
        f"The fixed effects were time, {_listed([run.by, *run.terms])}, and their interactions "
        "with time.",
    ]
    if RANDOM_INTERCEPTS in set(models):
        sentences.append(
            "Random slopes were left out where too few people had a third visit, or the model did "
            "not converge."
        )
    if run.scanner_changes:
        sentences.append(
            f"{run.scanner_changes} people changed scanner, which was modelled as a step."
        )
    sentences.append(
        "Sample sizes are for a trial with this study's visits to detect a "
        f"{trial_size.SLOWING:.0%} slowing, with {trial_size.POWER:.0%} power at a two-sided "
        f"{trial_size.ALPHA:.0%}, from the mean and SD of people's own rates."
    )
    return sentences


def _maps(run: WhatWasRun, maps: Sequence[GroupMap]) -> list[str]:
    words = {"change": "maps of yearly change", "heatmap": "heatmaps (not weighted by the score)"}
    averaged = [text for kind, text in words.items() if any(m.kind == kind for m in maps)]
    if not averaged:
        return []
    sentences = [f"The scored scans' {_listed(averaged)} were averaged in the template's space."]
    if any(made.content == "logp" for made in maps):
        voxel_mm, width_mm = run.smoothing_mm
        terms = [*run.terms, *(["a change of scanner"] if run.scanner_changes else [])]
        sentences.append(
            f"They were tested in voxels of {voxel_mm:g} mm after {width_mm:g} mm FWHM smoothing"
            f"{_adjusted(terms)}, with the family-wise error controlled by the largest t over "
            f"{run.permutations} permutations (Freedman and Lane 1983) and over as many wild "
            "bootstrap samples with HC2 errors (Wu 1986), whichever gave the larger p."
        )
    return sentences


def _adjusted(terms: Sequence[str]) -> str:
    return f", adjusted for {_listed(terms)}" if terms else ", without adjustment"


def _listed(names: Sequence[str], conjunction: str = "and") -> str:
    return f"{', '.join(names[:-1])} {conjunction} {names[-1]}" if names[1:] else names[0]
