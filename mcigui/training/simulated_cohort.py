"""Turn a folder of healthy scans into a cohort of simulated pairs, normal and AD-like."""

import zlib
from pathlib import Path

import numpy as np

from mcigui.cohorts.cohort_file import Member
from mcigui.errors import InputError
from mcigui.options import VISITS
from mcigui.parallel import each
from mcigui.preprocess.pipeline import preprocess_scan, working_volume
from mcigui.progress import Progress, silent
from mcigui.scans.nifti import EXTENSION, write_volume
from mcigui.scans.read import read_scan, stem
from mcigui.training import simulate
from mcigui.training.atrophy import Anatomy

COURSES = {"normal": simulate.NORMAL, "ad": simulate.ALZHEIMERS}


def simulate_cohort(
    healthy: Path, out: Path, repeats: int, seed: int, progress: Progress = silent
) -> list[Member]:
    """Write `repeats` pairs of each course for each scan, as raw scans. Finished ones are kept.

    Everyone is in both classes, so nothing about a person predicts the class.
    """
    scans = sorted(path for path in healthy.glob("*") if EXTENSION.search(path.name))
    if not scans:
        raise InputError(f"{healthy}: it is not a folder with NIfTI scans in it.")
    pairs = []
    for done, made in enumerate(each(lambda scan: _person(scan, out, repeats, seed), scans), 1):
        progress(f"simulating {done} of {len(scans)}", done / len(scans))
        pairs += made
    return pairs


def _person(path: Path, out: Path, repeats: int, seed: int) -> list[Member]:
    person, scan = stem(path.name), read_scan(path)
    aligned = preprocess_scan(scan)
    if aligned.status == "failed":
        return []
    head = working_volume(scan.volume)
    anatomy = Anatomy(head, aligned)
    pairs = []
    for repeat in range(repeats):
        for number, (name, course) in enumerate(COURSES.items()):
            folder = out / person / f"{name}_{seed}_{repeat}"
            files = folder / "baseline.nii.gz", folder / "followup.nii.gz"
            pairs.append(Member(person, name == "ad", dict(zip(VISITS, files, strict=True)), 12))
            if all(file.exists() for file in files):
                continue
            rng = np.random.default_rng([seed, zlib.crc32(person.encode()), repeat, number])
            rates = simulate.draw_rates(course, rng)
            state, scanner = simulate.draw_history(rates, rng), simulate.draw_scanner(rng)
            visits = simulate.simulate_pair(head, anatomy, state, rates, scanner, rng)
            for file, visit in zip(files, visits, strict=True):
                as_integers = np.rint(visit.data * (4095 / visit.data.max())).astype(np.int16)
                write_volume(file, visit.with_data(as_integers), standard_space=False)
    return pairs
