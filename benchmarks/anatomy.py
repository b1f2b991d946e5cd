"""The labels' accuracy: `python -m benchmarks.anatomy [PART ...] [--tuning]`.

The people are those whom the labeller was neither trained nor tuned on, unless `--tuning` is given.
The reference is IXI's DLMUSE labels, which a model drew.
"""

import sys
import zlib
from collections import defaultdict
from dataclasses import replace

import numpy as np
from scipy import ndimage

from benchmarks import known_change
from benchmarks.common import DATA, show
from mcigui.image import template
from mcigui.image.volume import Volume, dice
from mcigui.io.scans.read import read_scan
from mcigui.io.scans.scan import Scan
from mcigui.morphometry.labels.labelled import Labelled, label_scan
from mcigui.morphometry.labels.table import REGION_LABELS
from mcigui.preprocess.pipeline import preprocess_scan
from mcigui.runtime.parallel import each
from mcigui.simulation import lesions
from mcigui.simulation.atrophy import Change
from mcigui.simulation.rescan import Scanner, degrade, rescan
from scripts.labeller.people import split_people

SPLIT = split_people(DATA / "ixi")
PEOPLE = SPLIT.tuning if "--tuning" in sys.argv else SPLIT.test
OLDER = [person for person in PEOPLE if person.age_years > 50]
FINE_SCANS = ("philips_mprage", "siemens_mprage", "IXI363_already_stripped")
COMPARED = ("hippocampus", "ventricles")


def labelled(head: Volume) -> Labelled:
    return label_scan(head, preprocess_scan(Scan("", head)))


def mask_of(labels: Volume, region: str) -> np.ndarray:
    return np.isin(labels.data, REGION_LABELS[region])


def spread(values, digits: int = 3) -> str:
    return f"{np.mean(values):.{digits}f} ({min(values):.{digits}f} to {max(values):.{digits}f})"


def overlap() -> None:
    """Beside the simplest baseline: the template's atlas, placed by the registration alone."""

    def compare(person):
        head, reference = known_change.labelled(person.name)
        aligned = preprocess_scan(Scan("", head))
        found, rows = label_scan(head, aligned), {}
        atlas = template.region("Hippocampus"), template.region(*template.VENTRICLES)
        for region, unfitted in zip(COMPARED, atlas, strict=True):
            placed = Volume(unfitted, aligned.transform @ template.GRID.affine).resampled(head.grid)
            masks = {"labeller": mask_of(found.labels, region), "atlas": placed.data > 0.5}
            for method, mask in masks.items():
                truth = reference[region]
                rows[region, method] = dice(mask, truth), mask.sum(), truth.sum()
        return rows, found

    compared = dict(zip(PEOPLE, each(compare, PEOPLE), strict=True))
    table = []
    for group, people in {"over 50": OLDER, "all": PEOPLE}.items():
        for key in compared[people[0]][0]:
            dices, ours, theirs = np.array([compared[person][0][key] for person in people]).T
            r, ratio = np.corrcoef(ours, theirs)[0, 1], ours.sum() / theirs.sum()
            table.append([group, len(people), *key, spread(dices), f"{r:.3f}", f"{ratio:.2f}"])
    show(["people", "n", "region", "method", "Dice", "volumes' r", "volume ratio"], table)
    results = [found for _, found in compared.values()]
    for name in results[0].measures:
        print(name, spread([found.measures[name] for found in results]))
    print("doubted:", sum(found.is_doubtful for found in results))
    print("with a volume withheld:", sum(bool(found.volumes.withheld) for found in results))


SIMULATORS = known_change.KINDS | known_change.UNSEEN_KINDS


def atrophy(count: int = 6) -> None:
    """Simulated: two separate runs, before and after a hippocampal loss of 20 to 30%.

    The brain loses 5% with it, and the ventricles grow by 30%. Training used none of these
    simulators, but its own are of the same families as "labels" and "surfaces". The first three
    were looked at in tuning, and "radial" never was.
    """

    def plant(person):
        head, reference = known_change.labelled(person.name)
        rng, rows = np.random.default_rng(zlib.crc32(person.name.encode())), {}
        before = labelled(rescan(head, rng, Scanner())).volumes.ml
        masks = reference["hippocampus"], mask_of(labelled(head).labels, "hippocampus")
        for kind, simulator in SIMULATORS.items():
            model, loss = simulator(head, reference, rng), rng.uniform(22, 28)
            asked = loss
            for _ in range(2):  # the simulators are linear, and so miss a loss this large
                back = model.displacement_mm(Change(-5, 30, -asked, -asked))
                planted = [_loss(head, mask, back) for mask in masks]
                asked *= loss / planted[0]
            after = labelled(rescan(head, rng, Scanner(), back)).volumes.ml
            hippocampus, cranium = (
                100 * (1 - after.get(region, np.nan) / before.get(region, np.nan))
                for region in ("hippocampus", "intracranial")
            )
            rows[kind] = planted[0], hippocampus / planted[0], hippocampus / planted[1], -cranium
        return rows

    found = list(each(plant, OLDER[:count]))
    headings = ["planted %", "share shown", "of the loss in our label", "intracranial %"]
    columns = {kind: np.array([rows[kind] for rows in found]).T for kind in SIMULATORS}
    table = [[kind, *(spread(values, 2) for values in columns[kind])] for kind in columns]
    show([f"simulator, {len(found)} people", *headings], table)


def _loss(head: Volume, mask: np.ndarray, back_mm: np.ndarray) -> float:
    at = np.indices(mask.shape, np.float32) + back_mm / head.grid.spacing_mm[:, None, None, None]
    return 100 * (1 - ndimage.map_coordinates(mask.astype("f"), at, order=1).sum() / mask.sum())


def resolution() -> None:
    """Real 1 mm scans, and the same averaged into larger voxels or thicker slices."""
    regions = ("left_hippocampus", "right_hippocampus", "ventricles", "brain", "cortex")
    errors = defaultdict(list)
    for name in FINE_SCANS:
        fine = read_scan(DATA / f"scans/{name}.nii.gz").volume.canonical()
        spacing = fine.grid.spacing_mm.max()
        coarse = {
            "2 mm": fine.binned(2 * spacing),
            "2 mm, blocks shifted by a voxel": fine.cropped(np.s_[1:, 1:, 1:]).binned(2 * spacing),
            **{f"{mm} mm slices": known_change.in_slices(fine, mm) for mm in (3, 4, 5)},
        }
        reference, *others = (_counts(found) for found in each(labelled, [fine, *coarse.values()]))
        for version, counts in zip(coarse, others, strict=True):
            errors[version].append([100 * (counts[r] / reference[r] - 1) for r in regions])
    table = [[version, *(spread(e, 1) for e in np.array(errors[version]).T)] for version in errors]
    show(["% from the 1 mm scan's", *regions], table)


def _counts(found: Labelled) -> dict[str, float]:
    """Also of the regions whose volumes are withheld."""
    voxels = np.bincount(found.labels.data.ravel("K"), minlength=3000) * found.labels.grid.voxel_ml
    return {region: voxels.take(numbers).sum() for region, numbers in REGION_LABELS.items()}


def hard_cases(count: int = 4) -> None:
    """Simulated: heads that must be labelled, and spoilt ones that the check should doubt."""

    def spoil(person):
        head, reference = known_change.labelled(person.name)
        aligned, rng = preprocess_scan(Scan("", head)), np.random.default_rng(0)
        brain, ventricles = aligned.mask_for(head).data > 0, reference["ventricles"]
        clean = label_scan(head, aligned)
        bodies = mask_of(clean.labels, "lateral_ventricle")
        large = lesions.large_ventricles(head, brain, bodies, 250)
        stroke = lesions.stroke(head, brain, np.array([-1, 0, 0.6]), 100)
        heads = {
            "ventricles of 250 ml": lesions.with_fluid(head, large, ventricles, rng),
            "a stroke of 100 ml": lesions.with_fluid(head, stroke, ventricles, rng),
            "MP2RAGE": lesions.as_mp2rage(head, brain, ventricles, rng),
        }
        found = {name: labelled(changed) for name, changed in heads.items()}
        # The rest keep the clean scan's preprocessing, so that only the labelling is at stake.
        for noise in (0.1, 0.5):
            noisy = degrade(head, rng, Scanner(bias=0, noise=noise))
            found[f"noise of {noise:.0%}"] = label_scan(noisy, replace(aligned, cache_key=""))
        for mm in (10, 40):
            shift = np.eye(4)
            shift[:3, 3] = np.array([0.3, 0.6, 0.74]) * mm
            moved = replace(aligned, transform=aligned.transform @ shift, cache_key="")
            found[f"registration {mm} mm off"] = label_scan(head, moved)
        rows = {}
        for name, done in found.items():
            truth = large | bodies if "250" in name else mask_of(clean.labels, "ventricles")
            ours, theirs = (mask_of(one.labels, "hippocampus") for one in (done, clean))
            overlaps = dice(ours, theirs), dice(mask_of(done.labels, "ventricles"), truth)
            change = 100 * (ours.sum() / theirs.sum() - 1)
            rows[name] = done.is_doubtful, *overlaps, change, *done.measures.values()
        return rows, list(clean.measures)

    found = list(each(spoil, OLDER[:count]))
    table = []
    for name in found[0][0]:
        doubted, *columns = np.array([rows[name] for rows, _ in found]).T
        table.append([name, f"{doubted.sum():.0f}", *(spread(column, 2) for column in columns)])
    headings = ["doubted", "hippocampus Dice", "ventricles Dice", "hippocampus %", *found[0][1]]
    show([f"{len(found)} people, against the clean scan", *headings], table)


PARTS = {part.__name__: part for part in (overlap, atrophy, resolution, hard_cases)}

if __name__ == "__main__":
    for chosen in [word for word in sys.argv[1:] if word != "--tuning"] or PARTS:
        PARTS[chosen]()
