import csv

import pytest

import mcigui
from mcigui.cohorts.cohort_file import read_cohort
from tests.adni import COURSES, N3, day, ptid, scan_path, write_adnimerge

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
