import csv
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mcigui
from mcigui.datasets.cohort_file import HORIZON_COLUMN, WEIGHT_COLUMN, read_cohort, weights_of
from mcigui.datasets.cohort_rules import Assessment, History, LeftOut, outcome_of, place
from mcigui.models.clinical.headings import why_not_a_predictor
from tests.adni import COURSES, N3, day, ptid, scan_path, write_adnimerge
from tests.invented_courses import mean_risks

M, D = "MCI", "Dementia"
# Diagnoses by month, and the label or the reason for leaving out, at horizons of 2, 3 and 5 years.
PEOPLE = [
    (COURSES["CN"], "CN", "CN", "CN"),
    (COURSES["AD"], "AD", "AD", "AD"),
    (COURSES["pMCI"], "pMCI", "pMCI", "pMCI"),
    (COURSES["sMCI"], "sMCI", "sMCI", "too short"),
    ({0: M, 12: M, 24: M}, "sMCI", "too short", "too short"),
    ({0: M, 24: M, 36: M, 48: D}, "sMCI", "sMCI", "pMCI"),
    ({0: M, 24: M, 36: D}, "sMCI", "pMCI", "pMCI"),
    ({0: M, 24: M, 48: D}, "sMCI", "gap", "pMCI"),
    ({0: M, 12: M, 72: M}, "sMCI", "sMCI", "sMCI"),
    ({0: M, 6: D, 36: D}, "before", "before", "before"),
    ({0: M, 12: D, 36: D}, "before", "before", "before"),
    ({0: M, 24: "CN", 36: "CN", 60: "CN"}, "reverted", "reverted", "reverted"),
    ({0: M, 24: D, 36: M, 60: M}, "pMCI", "withdrawn", "withdrawn"),
]
BY_RID = {rid: course for rid, (course, *_) in enumerate(PEOPLE, 1)}


def as_adnimerge(root):
    return write_adnimerge(root / "ADNIMERGE.csv", BY_RID)


def as_dxsum(root):
    """Each phase of ADNI has a column of its own, and DXCHANGE codes transitions."""
    codes, lines = (
        {"CN": 1, M: 2, D: 3},
        ["RID,VISCODE,VISCODE2,EXAMDATE,DXCURREN,DXCHANGE,DIAGNOSIS"],
    )
    for rid, course in BY_RID.items():
        before = codes[course[0]]
        for months, now in ((m, codes[dx]) for m, dx in course.items() if dx):
            cells = ["", "-4", ""]
            cells[rid % 3] = (
                {(2, 3): 5, (2, 1): 7, (3, 2): 8}.get((before, now), now) if rid % 3 == 1 else now
            )
            code = f"m{months}" if months else "bl"
            lines.append(",".join(map(str, [rid, "v11", code, day(months), *cells])))
            before = now
    (root / "DXSUM.csv").write_text("\n".join(lines))
    return root / "DXSUM.csv"


def as_bids(root, dated=False):
    for rid, course in BY_RID.items():
        folder, lines = root / f"sub-{rid:04}", ["session_id\tdiagnosis\tacq_time"]
        for number, (months, diagnosis) in enumerate(sorted(({12: ""} | course).items())):
            session = f"ses-{number}" if dated else f"ses-M{months:03}"
            lines.append(f"{session}\t{diagnosis or 'n/a'}\t{day(months) if dated else 'n/a'}")
            (folder / session / "anat").mkdir(parents=True)
            (folder / session / "anat" / f"{folder.name}_{session}_T1w.nii.gz").touch()
        (folder / f"{folder.name}_sessions.tsv").write_text("\n".join(lines))


def as_dated_bids(root):
    as_bids(root, dated=True)


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("source", [as_adnimerge, as_dxsum, as_bids, as_dated_bids])
@pytest.mark.parametrize("horizon", [2, 3, 5])
def test_the_papers_rules(tmp_path, source, horizon):
    if table := source(tmp_path):
        for rid in BY_RID:
            for months in (-0.7, 6, 12, 24):
                scan_path(tmp_path, rid, months).touch()
    out = mcigui.build_cohorts(tmp_path, tmp_path / "out", table, horizon_years=horizon).folder
    found = {
        int(row["subject"][-4:]): row.get("label") or row["reason"]
        for name in ("ad_cn", "mci", "left_out")
        for row in rows(out / f"{name}.csv")
    }
    assert len(found) == len(PEOPLE)
    for rid, (_, *expected) in enumerate(PEOPLE, 1):
        wanted = expected[(2, 3, 5).index(horizon)]
        assert found[rid] == wanted if wanted in COURSES else wanted in found[rid], rid


def test_the_choice_of_scans_and_what_is_printed(tmp_path):
    table = write_adnimerge(tmp_path / "t.csv", dict.fromkeys((1, 2, 3), COURSES["AD"]))
    table.write_text(table.read_text().replace('"DX"', '"Dx now"'))
    for months in (0, 12):
        for series in (
            "MP-RAGE",
            "MPR__GradWarp",
            N3.replace("MPR", "MPR-R"),
            N3,
            "MPR__N3__Mask",
            "Axial_T2",
        ):
            scan_path(tmp_path, 1, months, series).touch()
        scan_path(tmp_path, 2, months, "Accelerated_SAG_IR-SPGR").with_suffix(".dcm").touch()
        scan_path(tmp_path, 3, 2 * months).touch()
        scan_path(tmp_path, 4, months).touch()
    made = mcigui.build_cohorts(
        tmp_path / "ADNI", tmp_path / "out", table, columns={"diagnosis": "Dx now"}
    )

    first, second = read_cohort(made.folder / "ad_cn.csv", "AD", "CN", ("baseline", "followup"), 0)
    assert list(first.paths.values()) == [scan_path(tmp_path, 1, months) for months in (0, 12)]
    assert first.months == 12
    assert second.paths["baseline"].is_dir()
    assert made.left_out == {ptid(3): "no T1 scan near 12 months", ptid(4): "not in the table"}
    assert "| AD    | 2      | 72.0 (0.7) | 50%" in str(made)
    with pytest.raises(mcigui.InputError, match="already holds cohorts"):
        mcigui.build_cohorts(tmp_path, tmp_path / "out", table)


def test_every_problem_of_a_cohort_file_is_listed_at_once(tmp_path):
    (tmp_path / "a.nii").touch()
    lines = [
        "subject,baseline,label",
        "002_S_0001,a.nii,ad",
        "sub-ADNI002S0001,a.nii,CN",
        "c,gone.nii,CN",
        "d,a.nii,FTD",
    ]
    (tmp_path / "c.csv").write_text("\n".join(lines))
    with pytest.raises(mcigui.InputError) as error:
        mcigui.train(tmp_path / "c.csv", "AD", "CN", tmp_path / "out")
    for problem in (
        "also on line 2",
        "line 4: there is no file gone.nii",
        "'FTD'",
        "1 usable people labelled AD",
    ):
        assert problem in str(error.value)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("visits", "scans", "expected"),
    [
        ([(13.2, "AD", 12)], (0, 11.5), "before"),
        ([(12, "AD", 12)], (-1.3, 7), "no T1 scan near 12"),
        ([(29, "MCI", 36)], (0, 12), "too short"),
        ([(24, "MCI", 24), (44, "AD", 36)], (0, 12), "gap"),
        ([(40, "AD", 36)], (0, 12), "pMCI"),
        ([(36, "MCI", 36), (38.5, "AD", None)], (0, 12), "sMCI"),
    ],
)
def test_visits_off_their_planned_month(visits, scans, expected):
    assessments = [Assessment(*visit) for visit in [(0, "MCI", 0), *visits]]
    subject = mcigui.Subject("a", tuple(mcigui.Visit(Path("a"), months) for months in scans))
    try:
        found = place(subject, History(assessments), 3).label
    except LeftOut as reason:
        found = str(reason)
    assert expected in found


def test_untidy_bids_sessions(tmp_path):
    as_bids(tmp_path)
    tables = {
        1: "ses-M012\tAD\t71\nses-M000\t1\t70",
        2: "ses-M012\tAD\trefused\nses-M000\tAD\t70\nses-extra\tMCI\tn/a",
    }
    for rid, body in tables.items():
        (tmp_path / f"sub-{rid:04}/sub-{rid:04}_sessions.tsv").write_text(
            f"session_id\tdiagnosis\tage\n{body}"
        )
    (tmp_path / "sub-0002/ses-M000/anat/sub-0002_ses-M000_ce-gad_T1w.nii").touch()
    made = mcigui.build_cohorts(tmp_path, tmp_path / "out")
    assert "is a code" in made.left_out["sub-0001"]
    assert (made.placed[0].label, made.placed[0].subject.visits[0].scan.name) == (
        "AD",
        "sub-0002_ses-M000_T1w.nii.gz",
    )
    with pytest.raises(mcigui.InputError, match="DX_TYPO"):
        mcigui.build_cohorts(tmp_path, tmp_path / "again", columns={"dxchange": "DX_TYPO"})


@pytest.mark.parametrize("has_codes", [True, False])
def test_dropout_does_not_raise_the_calibrated_risk(has_codes):
    truth, unweighted, weighted = mean_risks(6000, 5, 0.15, 0, has_codes)
    assert unweighted > truth + 0.05
    assert weighted == pytest.approx(truth, abs=0.02)


def write_people(root, courses, scans=(0, 12)):
    for rid in courses:
        for months in scans:
            scan_path(root, rid, months).touch()
    return write_adnimerge(root / "t.csv", courses)


def test_the_weights_are_kaplan_and_meiers(tmp_path):
    """Of 6 at risk at month 24 one converts, and of the 3 at month 36 another: 1 - 5/6 x 2/3."""
    start = {0: M, 12: M}
    courses = [
        {24: D},
        {24: M, 36: D},
        {24: M, 36: M},
        {24: M, 36: "CN"},
        {24: M},
        {24: M, 48: D},
        {},
    ]
    table = write_people(tmp_path, {rid: start | c for rid, c in enumerate(courses, 1)})
    made = mcigui.build_cohorts(tmp_path, tmp_path / "out", table)
    assert made.conversion_rate == pytest.approx(4 / 9)
    assert "Allowing for dropout, 44% of those with MCI convert." in str(made)
    members = read_cohort(made.folder / "mci.csv", "pMCI", "sMCI", ("baseline", "followup"))
    assert weights_of(members) == pytest.approx(3 * np.array([1 / 6, 5 / 18, 5 / 9]), abs=1e-4)
    followed = mcigui.read_dataset(made.folder / "mci_survival.csv").subjects
    assert [person.outcome.months for person in followed] == [24, 36, 36, 36, 24, 48, 12]
    assert [person.outcome.event for person in followed] == [1, 1, 0, 0, 0, 1, 0]
    for column in (WEIGHT_COLUMN, HORIZON_COLUMN):
        assert why_not_a_predictor(column) == "an outcome"


def test_single_scan_cohorts_keep_those_without_a_second_scan_and_early_converters(tmp_path):
    courses = {1: {0: M, 12: D}, 2: COURSES["sMCI"], 3: COURSES["pMCI"], 4: {0: "CN"}, 5: {0: M}}
    table = write_people(tmp_path, courses, scans=[0])
    scan_path(tmp_path, 2, 12).touch()
    for horizon, expected in ((1, ["pMCI", "sMCI", "sMCI"]), (3, ["pMCI", "sMCI", "pMCI"])):
        out = tmp_path / f"cohorts_{horizon}"
        mcigui.build_cohorts(tmp_path / "ADNI", out, table, horizon_years=horizon)
        alone = rows(out / "mci_single_scan.csv")
        assert [(row["label"], row["followup"]) for row in alone] == [(e, "") for e in expected]
        assert len(read_cohort(out / "ad_cn_single_scan.csv", "AD", "CN", ["baseline"], 0)) == 1
        assert [row["subject"] for row in rows(out / "left_out_single_scan.csv")] == [ptid(5)]
        assert len(rows(out / "mci.csv")) == (horizon > 1)
    with pytest.raises(mcigui.InputError, match="too late"):
        mcigui.study(tmp_path / "cohorts_1", tmp_path / "study")


def test_a_death_is_kept_unless_dementia_may_have_come_first(tmp_path):
    start = {0: M, 12: M}
    courses = {1: start, 2: start, 3: start | {24: D}, 4: start | {18: "Died"}, 5: start}
    table = pd.read_csv(write_people(tmp_path, courses))
    table["Date of death"] = table["RID"].map({1: day(20), 2: day(60), 3: day(30)})
    made = mcigui.build_cohorts(tmp_path, tmp_path / "out", table)
    expected = [("died", "20.0"), ("no", "12.0"), ("yes", "24.0"), ("died", "18.0"), ("no", "12.0")]
    assert [
        (r["event"], r["event_months"]) for r in rows(made.folder / "mci_survival.csv")
    ] == expected
    first = mcigui.read_dataset(made.folder / "mci_survival.csv").subjects[0]
    assert first.outcome == mcigui.Outcome(False, 20, died=True)
    derived = mcigui.open_clinical_table(table).to_frame()
    assert list(zip(derived["event"], derived["event_months"], strict=True)) == expected
    table["Date of death"] = table["RID"].map({1: "2008-01", 2: "alive"})
    assert "No date of death is used" in " ".join(mcigui.open_clinical_table(table).notes)
    with pytest.raises(mcigui.InputError, match=r"dates of death.*'2008-01' is not a date"):
        mcigui.build_cohorts(tmp_path, tmp_path / "again", table)


@pytest.mark.parametrize("planned", [36, None])
@pytest.mark.parametrize("months", [35.4, 36.9])
def test_a_visit_that_is_a_little_off_counts_for_its_horizon(months, planned):
    def outcome(diagnosis):
        return outcome_of(
            History([Assessment(0, "MCI", 0), Assessment(months, diagnosis, planned)])
        )

    assert outcome("AD").months <= 36 <= outcome("MCI").months
