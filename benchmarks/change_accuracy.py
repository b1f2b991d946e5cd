"""The error of measured change: `python -m benchmarks.change_accuracy [PART ...]`.

Parts: errors, artefacts, fine, slices, visits, real. All but the last are simulated. The people are
over 50, and took no part in training the labeller or in tuning the measure.
"""

import sys
import time
from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from itertools import cycle, product

import nibabel as nib
import numpy as np

import mcigui
from benchmarks import known_change
from benchmarks.common import DATA, show
from benchmarks.known_change import COURSES, KINDS, REGIONS, UNSEEN_KINDS, USUAL, labelled, pairs
from benchmarks.spoilt_pairs import SEVERITIES, TUNED, UNSEEN, spoilt_pair
from mcigui.image import template
from mcigui.io.scans.scan import Scan
from mcigui.morphometry import measured
from mcigui.morphometry.labels.labelled import label_scan
from mcigui.morphometry.labels.table import REGION_LABELS
from mcigui.preprocess.pipeline import preprocess_scan
from mcigui.runtime.parallel import each
from mcigui.simulation.rescan import rescan
from scripts.labeller.people import split_people

PEOPLE = [person.name for person in split_people(DATA / "ixi").test if person.age_years > 50]
NONE = dict.fromkeys(measured.REGIONS, 0.0)
AD_YEAR = {"AD-like": COURSES["AD-like"]}
SIDES = ("left_hippocampus", "right_hippocampus")


@dataclass
class Trial:
    """One pair, as a user would get it."""

    truth: dict[str, float]
    figures: dict
    score: float | None

    def error(self, region: str) -> float:
        return self.figures[region].percent - self.truth[region]

    def holds(self, region: str) -> bool:
        return self.figures[region].low <= self.truth[region] <= self.figures[region].high

    @property
    def is_false_alarm(self) -> bool:
        return ("brain" in self.figures and abs(self.error("brain")) > 0.5) or (
            self.score or 0
        ) >= 0.5


def tried(scans, truth=NONE) -> Trial:
    result = mcigui.score(
        *(Scan(name, scan) for name, scan in zip("ab", scans, strict=True)), months=12
    )
    return Trial(truth, result.change.figures if result.change else {}, result.score)


def with_figure(trials: list[Trial], region: str) -> list[Trial]:
    return [trial for trial in trials if region in trial.figures and region in trial.truth]


def held(trials: list[Trial], *regions: str) -> str:
    holds = [trial.holds(region) for region in regions for trial in with_figure(trials, region)]
    return f"{np.mean(holds):.0%}" if holds else ""


def error_table(title: str, groups: dict[str, list[Trial]]) -> None:
    """With a change: the share that is read. With none: the mean error. The SD is in brackets."""

    def cell(trials: list[Trial], region: str) -> str:
        if not (trials := with_figure(trials, region)):
            return ""
        errors = np.array([trial.error(region) for trial in trials])
        truth = np.array([trial.truth[region] for trial in trials])
        if truth.any():
            return f"{1 + errors.sum() / truth.sum():.2f} x ({errors.std(ddof=1):.2f})"
        return f"{errors.mean():+.2f} ({errors.std(ddof=1):.2f})"

    rows = [
        (
            name,
            f"{len(with_figure(trials, 'brain'))} of {len(trials)}",
            *(cell(trials, region) for region in (*REGIONS, *SIDES)),
            " ".join(held(trials, region) for region in REGIONS),
            held(trials, *REGIONS, *SIDES),
        )
        for name, trials in groups.items()
    ]
    show((title, "with figures", *REGIONS, *SIDES, "intervals hold", "all"), rows)


def brain_mask(name: str) -> np.ndarray:
    return nib.load(DATA / f"ixi/masks/{name}.nii.gz").get_fdata() > 0


def errors(count: int = 8) -> None:
    def person(name: str) -> list[tuple[str, Trial]]:
        made = []
        for kind in KINDS | UNSEEN_KINDS:
            for _, scans, truth in pairs(name, kind, courses=AD_YEAR):
                truth = truth if kind in KINDS else {r: truth[r] for r in ("hippocampus", *SIDES)}
                made.append((f"a year of AD, {kind}", tried(scans, truth)))
        kind = list(KINDS)[PEOPLE.index(name) % len(KINDS)]
        for _, scans, truth in pairs(name, kind, courses={"normal": COURSES["normal"]}):
            made.append(("a normal year", tried(scans, truth)))
        return made

    def unchanged(name: str) -> Trial:
        return tried(spoilt_pair(name, labelled(name)[0], brain_mask(name), "clean", "moderate"))

    groups = defaultdict(list)
    for name, trial in (row for rows in each(person, PEOPLE[:count]) for row in rows):
        groups[name].append(trial)
        if "AD" in name:
            groups["a year of AD, all four"].append(trial)
    groups["no change"] = list(each(unchanged, PEOPLE))
    error_table("simulated at 2 mm", dict(sorted(groups.items())))


def artefact_table(groups: dict[str, list[Trial]]) -> None:
    def worst(trials: list[Trial], region: str) -> str:
        errors = [abs(trial.error(region)) for trial in with_figure(trials, region)]
        return f"{np.mean(errors):.2f} ({max(errors):.2f})" if errors else ""

    rows = [
        (
            name,
            len(trials),
            *(len(with_figure(trials, region)) for region in ("brain", "hippocampus")),
            sum(trial.score is not None for trial in trials),
            sum(trial.is_false_alarm for trial in trials),
            *(worst(trials, region) for region in REGIONS),
            held(trials, *REGIONS, *SIDES),
        )
        for name, trials in groups.items()
    ]
    counts = "pairs", "with brain", "with hippocampi", "with score", "false alarms"
    show(("no change", *counts, *(f"{r}: mean (worst)" for r in REGIONS), "intervals hold"), rows)


def artefacts() -> None:
    """Each kind three times at a moderate strength, and once at twice that."""

    def one(job) -> Trial:
        (kind, severity), name = job
        return tried(spoilt_pair(name, labelled(name)[0], brain_mask(name), kind, severity))

    cases = list(product(TUNED + UNSEEN, ["moderate"] * 2 + list(SEVERITIES)))
    groups = defaultdict(list)
    for (kind, severity), trial in zip(cases, each(one, zip(cases, cycle(PEOPLE))), strict=True):
        for group in (kind, f"{'tuned' if kind in TUNED else 'unseen'} kinds, {severity}", "all"):
            groups[group].append(trial)
    artefact_table(groups)


def fine_head():
    """The one whole head at 1 mm that took no part in tuning. The truth is over our own labels."""
    head = mcigui.read_scan(DATA / "scans/siemens_mprage.nii.gz").volume.canonical()
    box = head.box_around(template.GRID.moved(preprocess_scan(Scan("", head)).transform))
    head = head.cropped(box).binned(1)
    aligned = preprocess_scan(Scan("", head))
    labels = label_scan(head, aligned).labels.data
    regions = {name: np.isin(labels, REGION_LABELS[name]) for name in (*REGIONS, *SIDES)}
    return head, regions, aligned.mask_for(head).data > 0


def fine() -> None:
    head, regions, brain = fine_head()

    def changed(kind: str) -> Trial:
        ((_, scans, truth),) = pairs("siemens", kind, (head, regions), courses=AD_YEAR)
        return tried(
            scans, truth if kind in KINDS else {r: truth[r] for r in ("hippocampus", *SIDES)}
        )

    def unchanged(kind: str, seed: int = 0) -> Trial:
        return tried(spoilt_pair(f"siemens {seed}", head, brain, kind, "moderate"))

    groups = {
        "a year of AD, all four": list(each(changed, KINDS | UNSEEN_KINDS)),
        "no change": list(each(partial(unchanged, "clean"), range(4))),
    }
    error_table("simulated at 1 mm", groups)
    kinds = ("gradients", "scalp", "voxels", "contrast", "nod", "short_bore", "tremor", "fat_shift")
    trials = list(each(unchanged, kinds))
    artefact_table(
        {kind: [trial] for kind, trial in zip(kinds, trials, strict=True)} | {"all": trials}
    )


def slices(count: int = 4) -> None:
    """Only the follow-up is in 3 mm slices."""

    def one(name: str) -> Trial:
        first, second = spoilt_pair(name, labelled(name)[0], brain_mask(name), "clean", "moderate")
        return tried((first, known_change.in_slices(second, 3)))

    artefact_table({"3 mm slices": list(each(one, PEOPLE[:count]))})


def visits() -> None:
    """A steady course of AD, with a visit every six months. The time leaves out the simulating."""
    name, rng = PEOPLE[0], np.random.default_rng(0)
    head, regions = labelled(name)
    model = known_change.by_surfaces(head, regions, rng)
    fields = [model.displacement_mm(COURSES["AD-like"].over(n / 2)) for n in range(8)]
    scans = [Scan(f"{n}", rescan(head, rng, USUAL, field)) for n, field in enumerate(fields)]
    truths = [known_change.true_change(head, regions, field) for field in fields]
    mcigui.warm_up()
    rows = []
    for count in (2, 4, 8):
        fresh = [
            Scan(s.name, s.volume.with_data(s.volume.data * (1 + count))) for s in scans[:count]
        ]
        years, start = np.arange(count) / 2, time.perf_counter()
        course = mcigui.measure(fresh[0], fresh[1:], months=list(years[1:] * 12)).course
        cells = [f"{time.perf_counter() - start:.1f}"]
        for region in REGIONS:
            logs = np.log1p([truth[region] / 100 for truth in truths[:count]])
            rate, true = course.rate(region), 100 * np.expm1(np.polyfit(years, logs, 1)[0])
            cells.append(f"{rate.percent:+.2f} ({rate.low:+.2f} to {rate.high:+.2f}); {true:+.2f}")
        rows.append((count, *cells))
    show(("visits", "seconds", *(f"{region} % a year; true" for region in REGIONS)), rows)


def real() -> None:
    """A healthy adult's rescan after 33 days. It was looked at in tuning."""
    result = mcigui.score(*sorted((DATA / "pairs/localiser_rescan").glob("*.nii.gz")), months=1.1)
    figures = result.change.figures.items()
    rows = [
        (region, f"{f.percent:+.2f}", f"{f.low:+.2f} to {f.high:+.2f}") for region, f in figures
    ]
    show(("region", "change %", "95% interval"), rows)
    print("score:", result.score)


if __name__ == "__main__":
    for part in sys.argv[1:] or ("errors", "artefacts", "fine", "slices", "visits", "real"):
        globals()[part]()
