"""The starters on people they have not seen: `python -m benchmarks.starter [PART ...]`.

Parts: pairs, heatmaps, single, real. All but the last are simulated.
`people FOLDER` copies the scans that the shipped starters are built from.
"""

import shutil
import sys
from collections import defaultdict
from itertools import product
from pathlib import Path

import numpy as np
from scipy import ndimage
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import mcigui
from benchmarks import known_change
from benchmarks.change_accuracy import PEOPLE
from benchmarks.common import DATA, show
from benchmarks.known_change import (
    COURSES,
    REGIONS,
    USUAL,
    Radial,
    contracted,
    in_slices,
    labelled,
    outwards,
)
from mcigui.image.volume import Volume, apply, correlation
from mcigui.io.scans.scan import Scan
from mcigui.models.networks.heatmaps import is_too_faint
from mcigui.runtime.parallel import each
from mcigui.simulation import simulate
from mcigui.simulation.artefacts import positions_mm
from mcigui.simulation.atrophy import Change
from mcigui.simulation.rescan import rescan
from mcigui.stats.metrics import auc
from scripts.labeller.people import read_people, split_people

PERSON = {person.name: person for person in read_people(DATA / "ixi")}
KINDS = ("labels", "surfaces")
DRAWS = 2  # of each class's rates, for each person and deformation
RESAMPLES = 2000
PLANTED_PERCENT, REMOVED = -8, 0.22
OFF_TARGET_MNI_MM = ((-25, 35, 25), (22, -78, 15))  # in a frontal and an occipital lobe
OFF_TARGET_RADIUS_MM = 18


def scored(*volumes: Volume, **options):
    scans = [Scan(f"{n}", volume) for n, volume in enumerate(volumes)]
    return mcigui.score(*scans, months=12 if scans[1:] else None, **options)


def summary(name: str, scores) -> tuple:
    given = np.array([score for score in scores if score is not None])
    spread = f"{given.min():.2f} to {given.max():.2f}"
    count = f"{len(given)} of {len(scores)}"
    return name, count, f"{np.median(given):.2f}", spread, f"{np.mean(given >= 0.5):.0%}"


def show_scores(title: str, groups: dict) -> None:
    headings = title, "scored", "median", "range", "0.5 or more"
    show(headings, [summary(*group) for group in groups.items()])


def aucs_with_intervals(positive, people, predictors: dict) -> list[str]:
    """Each AUC, and the first's lead over the second. The intervals are from resampling people."""
    rows = [np.flatnonzero(people == name) for name in np.unique(people)]
    draws = np.random.default_rng(0).integers(len(rows), size=(RESAMPLES, len(rows)))
    samples = [np.arange(len(people)), *(np.concatenate([rows[n] for n in d]) for d in draws)]
    aucs = [[auc(positive[s], values[s]) for s in samples] for values in predictors.values()]
    return [
        "{:.3f} ({:.3f} to {:.3f})".format(whole, *np.quantile(resampled, [0.025, 0.975]))
        for whole, *resampled in (*aucs, np.subtract(*aucs[:2]))
    ]


def pairs(count: int = 16) -> None:
    """AD against normal. The logistic model is fitted to the other people's pairs of this set."""

    def years(case: tuple[str, str]) -> list[tuple]:
        name, kind = case
        rng = np.random.default_rng([PEOPLE.index(name), KINDS.index(kind)])
        courses = {
            (is_ad, draw): simulate.draw_rates(
                simulate.ALZHEIMERS if is_ad else simulate.NORMAL, rng
            )
            for is_ad, draw in product((False, True), range(DRAWS))
        }
        made = []
        for (is_ad, _), scans, _ in known_change.pairs(name, kind, courses=courses):
            result = scored(*scans)
            rates = [result.change.figures[region].percent for region in REGIONS]
            made.append((name, kind, is_ad, result.score, rates))
        return made

    made = [year for some in each(years, product(PEOPLE[:count], KINDS)) for year in some]
    classes = {"a year of AD": True, "a normal year": False}
    show_scores("simulated", {n: [y[3] for y in made if y[2] == ad] for n, ad in classes.items()})
    with_score = [year for year in made if year[3] is not None]
    people, kinds, is_ad, scores, rates = map(np.array, zip(*with_score, strict=True))
    model, folds = make_pipeline(StandardScaler(), LogisticRegression()), LeaveOneGroupOut()
    logistic = cross_val_predict(
        model, rates, is_ad, groups=people, cv=folds, method="decision_function"
    )
    predictors = {"starter": scores, "logistic model": logistic}
    predictors |= dict(zip(REGIONS, rates.T * [[-1], [1], [-1]], strict=True))
    rows = []
    for name, chosen in ({"both": kinds != ""} | {kind: kinds == kind for kind in KINDS}).items():
        values = {title: column[chosen] for title, column in predictors.items()}
        cells = aucs_with_intervals(is_ad[chosen], people[chosen], values)
        rows.append((name, chosen.sum(), *cells))
    show(("simulated AUC", "pairs", *predictors, "starter less logistic"), rows)


def planted_years(name: str) -> dict:
    """A normal year, one of AD, and the normal year with a loss on target and off it."""
    (head, regions), n = labelled(name), PEOPLE.index(name)
    rng, side = np.random.default_rng(n), ("left", "right")[n % 2]
    model, baseline = known_change.by_surfaces(head, regions, rng), rescan(head, rng, USUAL)
    normal = model.displacement_mm(COURSES["normal"])
    place = np.array(OFF_TARGET_MNI_MM[n % 2])
    to_scan = np.array(scored(head).visits["baseline"].to_scan)
    offsets = positions_mm(head) - apply(to_scan, place).reshape(3, 1, 1, 1)
    ball = np.linalg.norm(offsets, axis=0) < OFF_TARGET_RADIUS_MM
    fields = {
        "a normal year": normal,
        "a year of AD": model.displacement_mm(COURSES["AD-like"]),
        "on target": normal
        + contracted(outwards(head, regions[f"{side}_hippocampus"]), PLANTED_PERCENT),
        "off target": normal + contracted(outwards(head, ball), PLANTED_PERCENT),
    }
    found = {}
    for case, field in fields.items():
        scans = baseline, rescan(head, rng, USUAL, field)
        methods = ["voxelwise"]
        if case == "on target" and n < 4:
            methods += ["pooled", "occlusion"]
        for method in methods:
            result = scored(*scans, heatmap=method)
            visit = result.visits["followup"]
            peak = np.unravel_index(visit.heatmap.data.argmax(), visit.heatmap.data.shape)
            distance_mm = np.linalg.norm(apply(visit.heatmap.affine, np.array(peak)) - place)
            first = [(region.region, region.side) for region in visit.regions[:1]]
            found[case, method] = {
                "score": result.score,
                "drawn": not is_too_faint(visit.heatmap),
                "that hippocampus first": first == [("Hippocampus", side)],
                "peak at the off-target loss": distance_mm < OFF_TARGET_RADIUS_MM + 5,
                "heat": visit.heatmap.data,
                "loss": np.maximum(-result.change_map.data, 0),
                "brain": visit.aligned.data > 0,
            }
    return found


def heatmaps(count: int = 10) -> None:
    people, rows = list(each(planted_years, PEOPLE[:count])), []
    counted = "drawn", "that hippocampus first", "peak at the off-target loss"
    for case in people[0]:
        found = [person[case] for person in people if case in person]
        with_own = [correlation(f["heat"][f["brain"]], f["loss"][f["brain"]]) for f in found]
        with_others = [
            correlation(
                f["heat"][f["brain"]], other["a year of AD", "voxelwise"]["heat"][f["brain"]]
            )
            for (n, f), (m, other) in product(enumerate(found), enumerate(people))
            if n != m
        ]
        rows.append(
            (
                *(*case, len(found), f"{np.median([f['score'] for f in found]):.2f}"),
                *(sum(f[name] for f in found) for name in counted),
                *(f"{np.mean(values):.2f}" for values in (with_own, with_others)),
            )
        )
    likeness = "r with own loss", "r with others' AD maps"
    show(("simulated", "method", "pairs", "median score", *counted, *likeness), rows)


def eroded(head: Volume, regions: dict, evenly: bool) -> Volume:
    """Nothing moves. Either the hippocampi's voxels that lie nearest to fluid turn into it, or all
    their outer voxels partly do."""
    hippocampi = regions["hippocampus"]
    if evenly:
        outer = hippocampi & ~ndimage.binary_erosion(hippocampi)
        share = outer * (REMOVED * hippocampi.sum() / outer.sum())
    else:
        nearness = head.with_data(~regions["brain"]).smoothed(2).data
        share = hippocampi & (nearness > np.quantile(nearness[hippocampi], 1 - REMOVED))
    fluid = np.percentile(head.data[regions["ventricles"]], 25)
    return head.with_data((head.data + share * (fluid - head.data)).astype(np.float32))


def single() -> None:
    """The centile has the person's age and sex, and the score neither."""

    def versions(name: str) -> dict:
        (head, regions), person = labelled(name), PERSON[name]
        rng, loss = (
            np.random.default_rng(PEOPLE.index(name)),
            Change(left_hippocampus=-100 * REMOVED),
        )
        scans = {
            "rescanned": rescan(head, rng, USUAL),
            "eroded": rescan(eroded(head, regions, evenly=False), rng, USUAL),
            "thinned": rescan(eroded(head, regions, evenly=True), rng, USUAL),
            "contracted": rescan(
                head, rng, USUAL, Radial(head, regions, rng).displacement_mm(loss)
            ),
            "as scanned": head,
        }
        if PEOPLE.index(name) < 12:
            scans |= {f"in {mm} mm slices": in_slices(head, mm) for mm in (3, 5)}
        found = {}
        for case, scan in scans.items():
            result = scored(scan, age=person.age_years, sex=person.sex)
            visit = result.visits["baseline"]
            centile = visit.centiles.values.get("hippocampus") if visit.centiles else None
            found[case] = (
                result.score,
                centile,
                visit.regions[0].region if visit.regions else "none",
            )
        return found

    people, scores = dict(zip(PEOPLE, each(versions, PEOPLE), strict=True)), defaultdict(list)
    for case, (score, _, _) in (item for found in people.values() for item in found.items()):
        scores[case].append(score)
    show_scores("one scan", scores)
    rows = []
    for case in ("contracted", "eroded", "thinned"):
        cases = [
            (name, version == case, *found[version])
            for name, found in people.items()
            for version in ("rescanned", case)
            if None not in found[version]
        ]
        names, positive, values, centiles, first = map(np.array, zip(*cases, strict=True))
        cells = aucs_with_intervals(positive, names, {"score": values, "centile": -centiles})
        ranked = first[positive & (first != "none")]
        rows.append(
            (case, len(cases), *cells, f"{np.sum(ranked == 'Hippocampus')} of {len(ranked)}")
        )
    headings = "scans", "starter", "centile", "starter less centile", "hippocampus first"
    show((f"simulated AUC, {REMOVED:.0%} removed", *headings), rows)
    rows = []
    for case in ("rescanned", "in 3 mm slices", "in 5 mm slices"):
        both = [
            (found[case][0], found["as scanned"][0]) for found in people.values() if case in found
        ]
        shifts = [changed - plain for changed, plain in both if changed is not None]
        rows.append((case, len(shifts), f"{np.mean(shifts):+.2f}", f"{max(shifts, key=abs):+.2f}"))
    show(("the score's shift", "scans", "mean", "largest"), rows)


def real() -> None:
    def one(path: Path) -> tuple:
        result = mcigui.score(path)
        regions = result.visits["baseline"].regions if result.visits else ()
        score = "none" if result.score is None else f"{result.score:.2f}"
        return path.relative_to(DATA), score, regions[0] if regions else ""

    paths = sorted([*DATA.glob("scans/*.gz"), *DATA.glob("pairs/*/*.gz")])
    show(("real scan", "score", "first region"), each(one, paths))


def people(folder: str) -> None:
    """Those who trained or tuned the labeller, so that its test people stay unseen by all."""
    split = split_people(DATA / "ixi")
    Path(folder).mkdir(parents=True)
    for person in (*split.training, *split.tuning):
        shutil.copy(person.scan, folder)


if __name__ == "__main__":
    if sys.argv[1:2] == ["people"]:
        people(sys.argv[2])
    else:
        for part in sys.argv[1:] or ("pairs", "heatmaps", "single", "real"):
            globals()[part]()
