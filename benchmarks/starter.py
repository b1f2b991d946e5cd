"""The starter on people it has not seen, and on real scans.

Parts: simulated, normal, real, heatmaps.
`twin WORK` trains the paper's twin on the cohort in build-starter's WORK folder, to compare.
"""

import sys
import threading
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

import mcigui
from benchmarks.common import DATA, ixi_ages, show
from benchmarks.known_change import COURSES, KINDS, in_slices, pairs
from mcigui.core.bundled import SINGLE_SCAN, STARTER
from mcigui.core.options import SIDES
from mcigui.core.subjects import Subject
from mcigui.datasets.cohort_file import Member
from mcigui.image import template
from mcigui.image.volume import correlation
from mcigui.io.scans.scan import Scan
from mcigui.models.card import Architecture
from mcigui.models.networks.heatmaps import rank_regions
from mcigui.models.networks.model import assemble, load_model
from mcigui.models.networks.training.samples import Sample
from mcigui.models.networks.training.scoring import score_unseen
from mcigui.morphometry.labels.labelled import label_scan
from mcigui.morphometry.measure import measure
from mcigui.morphometry.visits import AlignedVisits, as_one_year
from mcigui.preprocess.pipeline import preprocess_scan
from mcigui.report.labels import in_map_space, labels_on
from mcigui.runtime.parallel import each
from mcigui.simulation import simulate
from mcigui.simulation.atrophy import Change
from mcigui.simulation.rescan import Scanner, degrade
from mcigui.stats.metrics import auc
from mcigui.workflows import starter

AGES = {path.name.split(".")[0]: age for path, age in ixi_ages().items()}
EVERYONE = [Sample(Member(Subject(name), False, ()), {}) for name in AGES]
UNSEEN = [sample.name for sample in starter.split_by_person(EVERYONE, 0)[0]]
OLD = [name for name in UNSEEN if AGES[name] > 55]
PLANTED = {"left": Change(left_hippocampus=-8), "right": Change(right_hippocampus=-8)}

UNSEEN_KINDS = ("labels", "surfaces")  # the deformations that are not in training
MEAN, SPREAD = "mean rates", "with spread"
DRAWS = 2  # of each class's rates, for each person and deformation
RESAMPLES = 2000
# What a user has without any model: a region's measured rate, signed so that AD is higher.
BASELINES = {
    "hippocampal rate": ("hippocampus", -1),
    "brain rate": ("brain", -1),
    "ventricular rate": ("ventricles", 1),
}
SCORING = threading.Lock()  # the threads share one model


def inputs(scans, months=12):
    aligned = [preprocess_scan(Scan("", scan)) for scan in scans]
    return as_one_year(AlignedVisits(scans, aligned).volumes(), months)


def scored(volumes, folder=STARTER) -> float:
    model = load_model(folder)
    return float(model.scores(model.logits(volumes))[0])


def summary(name, scores):
    scores = np.array(scores)
    spread = f"{scores.min():.2f} to {scores.max():.2f}"
    return name, len(scores), f"{np.median(scores):.2f}", spread, f"{np.mean(scores >= 0.5):.0%}"


@dataclass(frozen=True)
class Scored:
    """One simulated year, with each predictor of its class. A higher value is more like AD."""

    subject: str
    kind: str
    rates: str
    is_ad: bool
    predictors: dict[str, float]


def simulated_years(subject: str, kind: str) -> list[Scored]:
    """A normal and an AD-like year at the mean rates, and more at rates drawn for each year."""
    rng = np.random.default_rng([UNSEEN.index(subject), list(KINDS).index(kind)])
    courses = {(MEAN, False, 0): COURSES["normal"], (MEAN, True, 0): COURSES["AD-like"]}
    for draw in range(DRAWS):
        courses[SPREAD, False, draw] = simulate.draw_rates(simulate.NORMAL, rng)
        courses[SPREAD, True, draw] = simulate.draw_rates(simulate.ALZHEIMERS, rng)
    years = []
    for (rates, is_ad, _), scans, _ in pairs(subject, kind, courses=courses):
        measured = measure(
            scans, [preprocess_scan(Scan("", scan)) for scan in scans], [0, 12]
        ).pair()
        with SCORING:
            predictors = {"starter": scored(measured.volumes)}
        for name, (region, sign) in BASELINES.items():
            predictors[name] = sign * measured.change.figures[region].percent_per_year
        years.append(Scored(subject, kind, rates, is_ad, predictors))
    return years


def auc_with_interval(years: list[Scored], predictor: str) -> str:
    """The 95% interval is from resampling people, since one person's pairs share an anatomy."""
    is_ad = np.array([year.is_ad for year in years])
    values = np.array([year.predictors[predictor] for year in years])
    subjects = np.array([year.subject for year in years])
    people = np.array([np.flatnonzero(subjects == name) for name in np.unique(subjects)])
    resampled = np.random.default_rng(0).choice(people, (RESAMPLES, len(people)))
    aucs = [auc(is_ad[rows], values[rows]) for rows in resampled.reshape(RESAMPLES, -1)]
    low, high = np.percentile(aucs, [2.5, 97.5])
    return f"{auc(is_ad, values):.3f} ({low:.2f} to {high:.2f})"


def simulated() -> None:
    """AD against normal, by the starter and by each measured rate alone."""
    cases = [(subject, kind) for subject in OLD for kind in UNSEEN_KINDS]
    years = [year for made in each(lambda case: simulated_years(*case), cases) for year in made]
    groups = {"both": UNSEEN_KINDS} | {kind: (kind,) for kind in UNSEEN_KINDS}
    predictors, aucs, scores = ("starter", *BASELINES), [], []
    for rates in (SPREAD, MEAN):
        for group, kinds in groups.items():
            chosen = [year for year in years if year.rates == rates and year.kind in kinds]
            aucs.append(
                (rates, group, len(chosen), *(auc_with_interval(chosen, p) for p in predictors))
            )
            for course, is_ad in (("AD", True), ("normal", False)):
                values = [year.predictors["starter"] for year in chosen if year.is_ad == is_ad]
                scores.append(summary(f"{course}, {rates}, by {group}", values))
    show((f"simulated AUC, {len(OLD)} people over 55", "deformation", "pairs", *predictors), aucs)
    show(("simulated", "pairs", "median", "range", "0.5 or more"), scores)


def normal() -> None:
    """Normal ageing where something else might raise the score."""

    def person(subject):
        courses = {"normal": COURSES["normal"]}
        if subject not in OLD:
            ((_, scans, _),) = pairs(subject, "atlas", courses=courses)
            return [("normal, 55 or under", inputs(scans))]
        courses["longer"] = COURSES["normal"].over(3)
        (_, one_year, _), (_, three_years, _) = pairs(subject, "atlas", courses=courses)
        rng = np.random.default_rng(UNSEEN.index(subject))
        other = Scanner(gamma=rng.choice([0.6, 1.6]), noise=0.02)
        return [
            ("normal, another contrast", inputs([degrade(s, rng, other) for s in one_year])),
            ("normal, for 3 years", inputs(three_years, 36)),
        ]

    scores = defaultdict(list)
    for made in each(person, UNSEEN):
        for name, volumes in made:
            scores[name].append(scored(volumes))
    show(
        ("simulated", "pairs", "median", "range", "0.5 or more"),
        [summary(*s) for s in sorted(scores.items())],
    )


def real() -> None:
    rows = [
        (p.name, f"{mcigui.score(*sorted(p.iterdir())).single_scan_score:.2f}")
        for p in sorted(DATA.glob("pairs/*"))
    ]
    rows += [(p.name, f"{mcigui.score(p).score:.2f}") for p in sorted(DATA.glob("scans/*.gz"))]
    philips = mcigui.read_scan(DATA / "scans/philips_mprage.nii.gz").volume
    thick = preprocess_scan(Scan("", in_slices(philips, 5, 0))).mni
    rows.append(("philips_mprage in 5 mm slices", f"{scored([thick], STARTER / SINGLE_SCAN):.2f}"))
    show(("real scans", "score"), rows)

    brains = each(
        lambda n: preprocess_scan(mcigui.read_scan(DATA / f"ixi/t1/{n}.nii.gz")).mni, AGES
    )
    scores = {
        name: scored([brain], STARTER / SINGLE_SCAN)
        for name, brain in zip(AGES, brains, strict=True)
    }
    groups = {"unseen, over 55": OLD, "unseen, 55 or under": set(UNSEEN) - set(OLD), "all": AGES}
    rows = [summary(name, [scores[n] for n in own]) for name, own in groups.items()]
    show(("real IXI scans, alone", "scans", "median", "range", "0.5 or more"), rows)


def heatmaps() -> None:
    model, rng, found = load_model(STARTER), np.random.default_rng(0), defaultdict(list)

    def randomised():
        shuffled = {
            n: rng.permutation(w.ravel()).reshape(w.shape) for n, w in model.weights(0).items()
        }
        return assemble(model.card, lambda _: shuffled)

    def planted(subject):
        made = []
        for side, scans, _ in pairs(subject, "atlas", courses=PLANTED):
            aligned = [preprocess_scan(Scan("", scan)) for scan in scans]
            visits = AlignedVisits(scans, aligned)
            labels = in_map_space(label_scan(scans[0], aligned[0]).labels, visits.transforms[0])
            made.append((side, as_one_year(visits.volumes(), 12), labels_on(labels, template.GRID)))
        return made

    for n, made in enumerate(each(planted, OLD)):
        for side, volumes, labels in made:
            maps = {
                "voxelwise": model.explain(volumes)[1][0],
                "pooled": model.explain(volumes, "pooled")[1][0],
            }
            maps["voxelwise, weights shuffled"] = randomised().explain(volumes)[1][0]
            if n < 2:
                maps["occlusion"] = model.explain(volumes, "occlusion")[1][0]
            lobes = {s: template.region(*template.MEDIAL_TEMPORAL, side=s) for s in SIDES}
            brain = volumes[0].data > 0
            for name, heat in maps.items():
                top = [(region.region, region.side) for region in rank_regions(heat, labels)[:1]]
                sides = max(lobes, key=lambda s, h=heat: h.data[lobes[s]].sum())
                likeness = correlation(heat.data[brain], maps["voxelwise"].data[brain])
                found[name].append((top == [("Hippocampus", side)], sides == side, likeness))
    headings = "hippocampus ranks first", "correct side", "correlation with voxelwise"
    rows = [(name, len(own), *(f"{v:.2f}" for v in np.mean(own, 0))) for name, own in found.items()]
    show(("simulated: 8% lost in one side", "pairs", *headings), rows)


def twin(work: str) -> None:
    samples, _ = starter.simulated_samples(DATA / "ixi/t1", Path(work), 1, 0)
    schedule = replace(starter.SINGLE.schedule, epochs=3, thickened=0)
    # The worsened pairs exist only once aligned with each other, so both are tested on the rest.
    recipe = replace(starter.PAIR, architecture=Architecture(width=1 / 8), schedule=schedule)
    card, weights = starter.fit_recipe(recipe, samples, Path(work))
    test, rows = starter.split_by_person(samples, 0)[0], []
    for name, model in (
        ("twin", assemble(card, lambda _: weights)),
        ("change", load_model(STARTER)),
    ):
        scores = score_unseen(model, test)
        rows.append((name, len(test), f"{auc(scores.positive, scores.ensemble):.3f}"))
    show(("network", "simulated test pairs", "AUC"), rows)


if __name__ == "__main__":
    if sys.argv[1:2] == ["twin"]:
        twin(sys.argv[2])
    else:
        for part in sys.argv[1:] or ("simulated", "normal", "real", "heatmaps"):
            globals()[part]()
