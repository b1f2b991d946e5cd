"""Turn a folder of healthy scans into simulated scans and pairs, normal and AD-like."""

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
from mcigui.morphometry.labels.labelled import label_scan
from mcigui.preprocess.pipeline import preprocess_scan, working_volume
from mcigui.runtime.parallel import each
from mcigui.simulation import simulate
from mcigui.simulation.atrophy import Anatomy, Change
from mcigui.simulation.rescan import Scanner
from mcigui.simulation.spoiler import KINDS, Spoiler

COURSES = {
    "normal": simulate.NORMAL,
    "ad": simulate.ALZHEIMERS,
    "limbic": simulate.LIMBIC,
    "none": simulate.Course((0, 0), (0, 0), (0, 0)),
}
# For each history before the baseline, the courses that may follow it, of which one is drawn.
FOLLOWUPS = {
    "normal": (("normal",), ("ad", "ad", "limbic")),
    "ad": (("normal", "ad"),),
    "limbic": (),
    "none": (),
}
INTERVALS_MONTHS = (9, 12, 12, 12, 18, 24)
WITH_ARTEFACT = 0.4  # of the scans
# A pair with a lesion gets no score, so it would teach nothing.
ARTEFACTS = [kind for kind in KINDS if kind != "lesion"]


@dataclass(frozen=True)
class SimulatedCohort:
    scans: list[Member]
    """Baselines, which are positive if they have a history of disease."""
    pairs: list[Member]
    """They are positive if the change between their visits is not normal."""


def simulate_cohort(
    healthy: Path, out: Path, repeats: int, seed: int, progress: Progress = silent
) -> SimulatedCohort:
    """Write `repeats` sets of raw scans for each healthy one. Finished ones are kept.

    Neither the person, the state of the brain at baseline nor an artefact predicts the change.
    """
    paths = sorted(path for path in healthy.glob("*") if EXTENSION.search(path.name))
    if not paths:
        raise InputError(f"{healthy}: it is not a folder with NIfTI scans in it.")
    cohort = SimulatedCohort([], [])
    for done, made in enumerate(each(lambda path: _person(path, out, repeats, seed), paths), 1):
        progress(f"simulating {done} of {len(paths)}", done / len(paths))
        cohort.scans.extend(made.scans)
        cohort.pairs.extend(made.pairs)
    return cohort


def _person(path: Path, out: Path, repeats: int, seed: int) -> SimulatedCohort:
    person, scan, made = stem(path.name), read_scan(path), SimulatedCohort([], [])
    aligned = preprocess_scan(scan)
    if aligned.status == "failed":
        return made
    head = working_volume(scan.volume).canonical()

    @cache
    def anatomy(by_labels: bool) -> Anatomy:
        return Anatomy(
            head, aligned, label_scan(scan.volume, aligned).labels if by_labels else None
        )

    def write(file: Path, state: Change, scanner: Scanner, by_labels: bool) -> Path:
        rng = np.random.default_rng([seed, zlib.crc32(file.relative_to(out).as_posix().encode())])
        if not file.exists():
            brain = aligned.mask_for(head).data > 0
            spoiler = Spoiler(head, head, brain, rng, 1, simulate.drifted(scanner, rng))
            if rng.random() < WITH_ARTEFACT:
                getattr(spoiler, rng.choice(ARTEFACTS))()
            visit = spoiler.scanned(anatomy(by_labels).displacement_mm(state))
            as_integers = np.rint(visit.data * (4095 / visit.data.max())).astype(np.int16)
            write_volume(file, visit.with_data(as_integers), standard_space=False)
        return file

    rng = np.random.default_rng([seed, zlib.crc32(person.encode())])
    for repeat in range(repeats):
        by_labels = bool(rng.integers(2))
        for history, followups in FOLLOWUPS.items():
            folder = out / person / f"after_{history}_{seed}_{repeat}"
            state = simulate.draw_history(simulate.draw_rates(COURSES[history], rng), rng)
            scanner = simulate.draw_scanner(rng)
            baseline = Visit(write(folder / "baseline.nii.gz", state, scanner, by_labels), 0)
            # Healthy scans hold their own ageing, and more would widen the normal range.
            if history != "normal":
                alone = Subject(person, (baseline,))
                made.scans.append(Member(alone, history != "none", ("baseline",)))
            for number, courses in enumerate(followups):
                course, months = rng.choice(courses), float(rng.choice(INTERVALS_MONTHS))
                later = state.then(simulate.draw_rates(COURSES[course], rng).over(months / 12))
                file = folder / f"followup_{number}_{course}.nii.gz"
                followup = Visit(write(file, later, scanner, by_labels), months)
                subject = Subject(person, (baseline, followup))
                made.pairs.append(Member(subject, bool(course != "normal"), TIMEPOINTS))
    return made
