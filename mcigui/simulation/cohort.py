"""Turn a folder of healthy scans into a cohort of simulated pairs, normal and AD-like."""

import zlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from mcigui.core.errors import InputError
from mcigui.core.options import TIMEPOINTS
from mcigui.core.progress import Progress, silent
from mcigui.core.subjects import Subject, Visit
from mcigui.datasets.cohort_file import Member
from mcigui.io.scans.file_names import EXTENSION, stem
from mcigui.io.scans.nifti import write_volume
from mcigui.io.scans.read import read_scan
from mcigui.preprocess.pipeline import preprocess_scan, working_volume
from mcigui.runtime.parallel import each
from mcigui.simulation import simulate
from mcigui.simulation.atrophy import Anatomy, Change
from mcigui.simulation.rescan import Scanner, rescan

COURSES = {"normal": simulate.NORMAL, "ad": simulate.ALZHEIMERS, "limbic": simulate.LIMBIC}
# For each history before the baseline, the courses that follow it. Half of each are normal.
FOLLOWUPS = {"normal": ("normal", "ad", "normal", "limbic"), "ad": ("normal", "ad")}
INTERVALS_MONTHS = (9, 12, 12, 12, 18, 24)


@dataclass(frozen=True)
class SimulatedPair:
    """`member` is positive where the change between the visits is AD-like."""

    member: Member
    ad_history: bool
    course: str


def simulate_cohort(
    healthy: Path, out: Path, repeats: int, seed: int, progress: Progress = silent
) -> list[SimulatedPair]:
    """Write `repeats` sets of pairs for each scan, as raw scans. Finished ones are kept.

    Everyone has every course after either history, so neither the person nor the state of the
    brain at baseline predicts the change.
    """
    scans = sorted(path for path in healthy.glob("*") if EXTENSION.search(path.name))
    if not scans:
        raise InputError(f"{healthy}: it is not a folder with NIfTI scans in it.")
    pairs = []
    for done, made in enumerate(each(lambda scan: _person(scan, out, repeats, seed), scans), 1):
        progress(f"simulating {done} of {len(scans)}", done / len(scans))
        pairs += made
    return pairs


def _person(path: Path, out: Path, repeats: int, seed: int) -> list[SimulatedPair]:
    person, scan = stem(path.name), read_scan(path)
    aligned = preprocess_scan(scan)
    if aligned.status == "failed":
        return []
    head = working_volume(scan.volume)
    anatomy = cache(lambda: Anatomy(head, aligned))

    def visit(file: Path, state: Change, scanner: Scanner, visit_seed: int) -> Path:
        if not file.exists():
            rng = np.random.default_rng(visit_seed)
            made = rescan(
                head, rng, simulate.drifted(scanner, rng), anatomy().displacement_mm(state)
            )
            as_integers = np.rint(made.data * (4095 / made.data.max())).astype(np.int16)
            write_volume(file, made.with_data(as_integers), standard_space=False)
        return file

    rng, pairs = np.random.default_rng([seed, zlib.crc32(person.encode())]), []
    for repeat in range(repeats):
        for history, courses in FOLLOWUPS.items():
            folder = out / person / f"{history}_history_{seed}_{repeat}"
            state = simulate.draw_history(simulate.draw_rates(COURSES[history], rng), rng)
            scanner = simulate.draw_scanner(rng)
            baseline = visit(folder / "baseline.nii.gz", state, scanner, int(rng.integers(2**31)))
            for number, course in enumerate(courses):
                months = float(rng.choice(INTERVALS_MONTHS))
                later = state.then(simulate.draw_rates(COURSES[course], rng).over(months / 12))
                file = folder / f"followup_{number}_{course}.nii.gz"
                followup = visit(file, later, scanner, int(rng.integers(2**31)))
                subject = Subject(person, (Visit(baseline, 0), Visit(followup, months)))
                member = Member(subject, course != "normal", TIMEPOINTS)
                pairs.append(SimulatedPair(member, history == "ad", course))
    return pairs
