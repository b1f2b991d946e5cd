"""The starter on people it has not seen, and on real scans. Parts: simulated, real, heatmaps.

`twin WORK` trains the paper's twin on the cohort in build-starter's WORK folder, to compare.
"""

import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

import mcigui
from benchmarks.common import DATA, ixi_ages, show
from benchmarks.known_change import COURSES, in_slices, pairs
from mcigui.core.bundled import SINGLE_SCAN, STARTER
from mcigui.image import template
from mcigui.image.volume import correlation
from mcigui.io.scans.scan import Scan
from mcigui.models.card import Architecture
from mcigui.models.networks.heatmaps import rank_regions
from mcigui.models.networks.model import assemble, load_model
from mcigui.models.networks.training.samples import Sample
from mcigui.models.networks.training.scoring import score_unseen
from mcigui.morphometry.visits import AlignedVisits, as_one_year
from mcigui.preprocess.pipeline import preprocess_scan
from mcigui.runtime.parallel import each
from mcigui.simulation import simulate
from mcigui.simulation.atrophy import Change
from mcigui.simulation.rescan import Scanner, degrade
from mcigui.stats.metrics import auc
from mcigui.workflows import starter

AGES = {path.name.split(".")[0]: age for path, age in ixi_ages().items()}
UNSEEN = [s.subject for s in starter.split_by_person([Sample(n, False, {}) for n in AGES], 0)[0]]
OLD = [name for name in UNSEEN if AGES[name] > 55]
PLANTED = {"left": Change(left_hippocampus=-8), "right": Change(right_hippocampus=-8)}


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


def simulated() -> None:
    def person(subject):
        rng, normal = np.random.default_rng(UNSEEN.index(subject)), COURSES["normal"]
        courses = {"normal": normal}
        if subject not in OLD:
            return [
                ("normal, 55 or under", inputs(s))
                for _, s, _ in pairs(subject, "atlas", courses=courses)
            ]
        courses |= {"AD": COURSES["AD-like"]}
        made = [
            (f"{course}, by {kind}", inputs(scans))
            for kind in ("labels", "surfaces")
            for course, scans, _ in pairs(subject, kind, courses=courses)
        ]
        for n in range(2):
            courses[f"normal, with spread{' ' * n}"] = simulate.draw_rates(simulate.NORMAL, rng)
            courses[f"AD, with spread{' ' * n}"] = simulate.draw_rates(simulate.ALZHEIMERS, rng)
        courses["normal, for 3 years"] = normal.over(3)
        for course, scans, _ in pairs(subject, "atlas", courses=courses):
            made.append((course.strip(), inputs(scans, 36 if "3 years" in course else 12)))
            if course == "normal":
                other = Scanner(gamma=rng.choice([0.6, 1.6]), noise=0.02)
                made.append(
                    ("normal, another contrast", inputs([degrade(s, rng, other) for s in scans]))
                )
        return made

    scores = defaultdict(list)
    for made in each(person, UNSEEN):
        for name, volumes in made:
            scores[name].append(scored(volumes))
    show(
        ("simulated", "pairs", "median", "range", "0.5 or more"),
        [summary(*s) for s in sorted(scores.items())],
    )
    rows = []
    for end in ("", ", with spread", ", by labels", ", by surfaces"):
        both = scores[f"AD{end}"], scores[f"normal{end}"]
        positive = np.repeat([True, False], list(map(len, both)))
        rows.append((f"AD against normal{end}", f"{auc(positive, np.concatenate(both)):.3f}"))
    show((f"simulated, {len(OLD)} people over 55", "AUC"), rows)


def real() -> None:
    rows = [
        (p.name, f"{mcigui.score(*sorted(p.iterdir())).score:.2f}")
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
        return [
            (side, inputs(scans)) for side, scans, _ in pairs(subject, "atlas", courses=PLANTED)
        ]

    for n, made in enumerate(each(planted, OLD)):
        for side, volumes in made:
            maps = {
                "voxelwise": model.explain(volumes)[1][0],
                "pooled": model.explain(volumes, "pooled")[1][0],
            }
            maps["voxelwise, weights shuffled"] = randomised().explain(volumes)[1][0]
            if n < 2:
                maps["occlusion"] = model.explain(volumes, "occlusion")[1][0]
            lobes = {s: template.region(*template.MEDIAL_TEMPORAL, side=s) for s in template.SIDES}
            brain = volumes[0].data > 0
            for name, heat in maps.items():
                top = [(region.region, region.side) for region in rank_regions(heat)[:1]]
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
        for part in sys.argv[1:] or ("simulated", "real", "heatmaps"):
            globals()[part]()
