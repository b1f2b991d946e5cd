"""Invented people in the shape of an ADNI download."""

import csv
from datetime import date, timedelta

import numpy as np

from mcigui.simulation.atrophy import Anatomy
from mcigui.simulation.rescan import Scanner, rescan
from mcigui.simulation.simulate import ALZHEIMERS, NORMAL, mean_rates
from tests.helpers import prepared, save

START = date(2006, 4, 18)
N3 = "MPR__GradWarp__B1_Correction__N3__Scaled"
COURSES = {
    "CN": {0: "CN", 12: "CN"},
    "AD": {0: "Dementia", 12: "Dementia"},
    "sMCI": {0: "MCI", 12: "MCI", 24: "", 36: "MCI"},
    "pMCI": {0: "MCI", 12: "MCI", 24: "Dementia"},
}


def ptid(rid):
    return f"099_S_{rid:04}"


def day(months):
    return START + timedelta(round(months * 30.44))


def scan_path(root, rid, months, series=N3):
    folder = (
        root / "ADNI" / ptid(rid) / series / f"{day(months)}_08_20_30.0" / f"I{rid}{months:.0f}"
    )
    folder.mkdir(parents=True, exist_ok=True)
    return folder / f"ADNI_{ptid(rid)}_MR_{series}_Br_20070319113623975_S1_I1.nii"


def write_adnimerge(path, courses):
    """`courses` has each RID's diagnosis by month."""
    with path.open("w", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_ALL)
        writer.writerow(
            ["RID", "PTID", "VISCODE", "EXAMDATE", "DX_bl", "AGE", "PTGENDER", "MMSE", "DX"]
        )
        for rid, course in courses.items():
            first = {"MCI": "LMCI", "Dementia": "AD"}.get(course[0], "CN")
            for months, diagnosis in reversed(course.items()):
                code, sex = f"m{months:02}" if months else "bl", ("Female", "Male")[rid % 2]
                writer.writerow(
                    [rid, ptid(rid), code, day(months), first, 70.5 + rid, sex, 28, diagnosis]
                )
    return path


def write_download(root, head, per_label):
    """Real enough to train on: the template, atrophied or not, and scanned afresh each visit."""
    anatomy, rng, courses = Anatomy(head, prepared(head)), np.random.default_rng(0), {}
    for label, course in COURSES.items():
        rates = mean_rates(ALZHEIMERS if label in ("AD", "pMCI") else NORMAL)
        visits = {
            months: anatomy.displacement_mm(rates.over(5 + months / 12)) for months in (0, 12)
        }
        for _ in range(per_label):
            courses[rid := len(courses) + 1] = course
            for months, displacement in visits.items():
                save(scan_path(root, rid, months), rescan(head, rng, Scanner(), displacement))
    return write_adnimerge(root / "ADNIMERGE.csv", courses)
