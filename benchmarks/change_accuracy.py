"""The error of measured change on simulated pairs. Parts: errors, conditions, fine, peer."""

import sys
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import nibabel as nib
import numpy as np

import mcigui
from benchmarks.common import DATA, in_own_process, ixi_ages, peer_python, show
from benchmarks.known_change import COURSES, KINDS, REGIONS, USUAL, in_slices, labelled, pairs
from mcigui.image.volume import Volume
from mcigui.io.scans.scan import Scan
from mcigui.morphometry import measure as measuring
from mcigui.morphometry.lattice import GRID
from mcigui.morphometry.regions import fit_regions
from mcigui.morphometry.visits import AlignedVisits
from mcigui.preprocess.pipeline import preprocess_scan
from mcigui.runtime.parallel import each

OVER_55 = [path.name.split(".")[0] for path, age in sorted(ixi_ages().items()) if age > 55]
PEOPLE = [name for n, name in enumerate(OVER_55) if n % 7 in (3, 5)][:8]  # every 7th was tuned on
ENDS = {name: COURSES[name] for name in ("none", "AD-like")}


def error(scans, truth) -> list[float]:
    aligned = list(each(lambda scan: preprocess_scan(Scan("", scan)), scans))
    figures = measuring.measure(scans, aligned, 12).change.figures
    return [figures[region].percent - truth[region] for region in REGIONS]


def table(first: str, errors: dict) -> None:
    def cells(own):
        return [f"{abs(e).mean():.2f} ({e.mean():+.2f})" for e in np.array(own).T]

    headings = (first, "pairs", *(f"{region}: mean error (bias)" for region in REGIONS))
    show(headings, [(name, len(own), *cells(own)) for name, own in errors.items()])


def errors() -> None:
    found = defaultdict(list)
    for kind in KINDS:
        for own in each(lambda s, k=kind: [(c, error(*rest)) for c, *rest in pairs(s, k)], PEOPLE):
            for course, missed in own:
                found[f"{kind}, {course}"].append(missed)
        found[f"{kind}, all"] = [e for course in COURSES for e in found[f"{kind}, {course}"]]
    table("simulated at 2 mm", found)


def conditions() -> None:
    """With nothing withheld, to show why it otherwise is."""
    measuring.THICKEST_MM.update(dict.fromkeys(measuring.THICKEST_MM, 10))
    cases = {
        "scale 2% larger": (replace(USUAL, scale=1.02), 0),
        "blurred by 1 mm": (replace(USUAL, blur_mm=1), 0),
        "gamma 1.15": (replace(USUAL, gamma=1.15), 0),
        "3 mm slices": (USUAL, 3),
        "4 mm slices": (USUAL, 4),
    }
    found = {}
    for name, (later, thickness) in cases.items():

        def person(subject, later=later, thickness=thickness):
            return [
                error([in_slices(s, thickness) if thickness else s for s in scans], truth)
                for _, scans, truth in pairs(subject, "atlas", later=later, courses=ENDS)
            ]

        found[name] = [missed for own in each(person, PEOPLE[:3]) for missed in own]
    table("simulated follow-up", found)


def fine() -> None:
    """No 1 mm scan has labels, so the truth is over our own regions: it tests the movement."""
    head = mcigui.read_scan(DATA / "scans/philips_mprage.nii.gz").volume.canonical().binned(1)
    aligned = preprocess_scan(Scan("", head))
    visits = AlignedVisits([head] * 2, [aligned] * 2)
    own = fit_regions(visits.as_scanned.mean * visits.flattening, visits.brain)
    shares = own.brain, own.ventricles, own.left_hippocampus + own.right_hippocampus
    placed = GRID.moved(visits.transforms[0]).affine
    regions = {
        n: Volume(s, placed).resampled(head.grid).data > 0.5
        for n, s in zip(REGIONS, shares, strict=True)
    }
    found = defaultdict(list)
    for kind in ("atlas", "surfaces"):
        for _, scans, truth in pairs("philips", kind, (head, regions), courses=ENDS):
            found[f"{kind}, at 1 mm"].append(error(scans, truth))
            found[f"{kind}, each visit then averaged to 2 mm"].append(
                error([s.binned(2) for s in scans], truth)
            )
    table("simulated at 1 mm", found)


def peer() -> None:
    found, seconds, python = defaultdict(list), defaultdict(list), peer_python()
    mcigui.warm_up()
    for subject, kind in zip(PEOPLE[:3], KINDS, strict=True):
        for _, scans, truth in pairs(subject, kind):
            start = time.perf_counter()
            aligned = list(each(lambda scan: preprocess_scan(Scan("", scan), cached=False), scans))
            middle = time.perf_counter()
            figures = measuring.measure(scans, aligned, 12).change.figures
            seconds["mcigui"].append(time.perf_counter() - middle)
            seconds["mcigui with its preprocessing"].append(time.perf_counter() - start)
            found["mcigui"].append([figures[r].percent - truth[r] for r in REGIONS])
            with TemporaryDirectory() as folder:
                for name, scan in zip(("baseline", "followup"), scans, strict=True):
                    nib.save(nib.Nifti1Image(scan.data, scan.affine), f"{folder}/{name}.nii.gz")
                np.savez(Path(folder, "regions.npz"), **labelled(subject)[1])
                for name, own in in_own_process("peer_change", folder, python=python).items():
                    found[f"ANTs, {name}"].append([own[r] - truth[r] for r in REGIONS])
                    seconds[f"ANTs, {name}"].append(own["seconds"])
    table("simulated at 2 mm", found)
    show(("method", "seconds a pair"), [(n, f"{np.median(own):.2f}") for n, own in seconds.items()])


if __name__ == "__main__":
    for part in sys.argv[1:] or ("errors", "conditions", "fine", "peer"):
        globals()[part]()
