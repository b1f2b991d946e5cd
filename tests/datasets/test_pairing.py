"""Finding pairs reads no voxels, so most of these files are empty."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mcigui
from mcigui.image.volume import Volume
from tests import adni
from tests.dicoms import write_series
from tests.helpers import run_cli

TINY = Volume(np.ones((4, 4, 2)), np.eye(4))


def touch(root, names):
    for name in names.split() if isinstance(names, str) else names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def pairs(root):
    def short(path):
        return path and path.relative_to(root).as_posix()

    return {
        e.subject: (short(e.baseline), short(e.followup), e.months)
        for e in mcigui.find_pairs(root).chosen
    }


def problems(root):
    return {e.subject: e.problem for e in mcigui.find_pairs(root).entries if e.problem}


@pytest.mark.parametrize(
    ("subject", "baseline", "followup", "months", "others"),
    [
        (
            "s01",
            "s01_bl.nii.gz",
            "s01_m12.nii.gz",
            12,
            "s01_m6.nii.gz s01_m24.nii.gz s01_bl_mask.nii",
        ),
        ("s01", "s01_m6.nii", "s01_m12.nii", 6, "notes.txt ._s01_m3.nii"),
        ("S01", "S01-Baseline_T1w.nii", "s01-FollowUp_T1w.nii", None, "s01-FollowUp_FLAIR.nii"),
        ("M01", "M01_bl.img", "M01_y2.img", 24, "M01_bl.hdr M01_y2.hdr"),
        ("s01", "s01_2.nii", "s01_10.nii", None, ""),
        ("s01", "s01_20191231.mgz", "s01_2020-06-30.mgz", 5.98, ""),
        ("s01", "bl_s01.nii", "m12_s01.nii", 12, ""),
        ("002_S_0001", "002_S_0001_sc.nii", "002_S_0001_m12.nii", 12, ""),
        ("s01", "s01/bl/t1.nii", "s01/m12/mprage.nii", 12, "s01/bl/t2.nii s01/m06/t1.nii"),
        ("M12", "M12/visit2.nii", "M12/visit10.nii", None, ""),
        ("anna", "anna/scan_baseline.nii", "anna/scan_18mo.nii", 18, ""),
        ("p7", "site/p7/p7_bl.nii", "site/p7/p7_m12.nii", 12, ""),
        ("2", "2/bl/t1.nii", "2/m12/t1.nii", 12, "2/bl/t2.nii"),
        ("p7", "p7/1/t1.nii", "p7/2/t1.nii", None, ""),
        ("p7", "p7/study1_T1W.nii", "p7/study2_T1W.nii", None, ""),
        ("s01", "s01_w1.nii", "s01_w2.nii", None, ""),
        ("s01", "s01_bl.nii", "s01_fu18m.nii", 18, "s01_sc.nii s01_2.5y.nii"),
        ("001", "bl_001.nii", "m12_001.nii", 12, ""),
        ("anna", "nifti/anna_bl.nii", "nifti/anna_m12.nii", 12, ""),
        ("OAS2_0001", "OAS2_0001_MR1/t1.nii", "OAS2_0001_MR2/t1.nii", None, ""),
        ("s01", "s01/2019/t1.nii", "s01/2020/t1.nii", None, "s01/2019/t1_brain.nii"),
        (
            "s01",
            "s01/bl/T1/image.nii",
            "s01/m12/T1/image.nii",
            12,
            "s01/m12/FLAIR/image.nii s01/result.json s01/change.nii.gz",
        ),
        ("sub-1", "sub-1_ses-BL00_T1w.nii", "sub-1_ses-FU12_T1w.nii", None, ""),
        ("s01", "baseline/s01.nii", "m12/s01.nii", 12, ""),
        ("s1", "s1_bl.nii", "s1_m12.nii", 12, "s1_bl.nii.gz s1_m12_post_gad.nii s1_m12_ph.nii"),
        ("s1", "s1/bl/t1.nii", "s1/m12/t1.nii", 12, "s1/bl/a.nii s1/m12/a.nii s1/m6/ep2d_pace.nii"),
        (
            "s1",
            "s1/bl/t1.nii",
            "s1/m12/t1.nii",
            12,
            "s1/bl/c1t1.nii s1/bl/T1_norm_MNI.nii s1/m12/T1_fast_bias.nii",
        ),
        (
            "s1",
            "s1/bl/T1_pre.nii",
            "s1/m12/T1_pre.nii",
            12,
            "s1/bl/T1_post.nii s1/m12/Ax_BRAVO_POST_9.nii",
        ),
        ("s1", "s1_mprage_pre.nii", "s1_mprage_post.nii", None, ""),
        ("s1", "s1/bl/MPRAGE_Phase_A-P.nii", "s1/m12/T1_W_O_CONTRAST_3.nii", 12, ""),
        ("s1", "s1/2020-01-05/t1_v2.nii", "s1/2021-01-05/t1_v2.nii", 12.02, ""),
        ("s01", "s01_1.nii", "s01_2.nii", None, "s01_3.nii"),
        (
            "m_188_AD_M",
            "m_188_AD_M_01_MR_1.nii",
            "m_188_AD_M_05_MR_1.nii",
            None,
            "m_188_AD_M_01_MR_2.nii",
        ),
        ("sub-1", "sub-1_ses-bl_T1w.nii", "sub-1_ses-m12_T1w.nii", 12, "sub-1_ses-sc_T1w.nii"),
        ("s1", "s1_v1.nii", "s1_v2.nii", None, "s1_v3.nii"),
        ("s1", "s1_test.nii", "s1_retest.nii", None, ""),
        ("s1", "test/s1_bl.nii", "test/s1_m12.nii", 12, ""),
        ("s1", "s1/bl/t1.nii", "s1/m12/t1.nii", 12, "s1/extra.nii"),
        ("s1", "s1/bl/t1_brain.nii", "s1/m12/t1_brain.nii", 12, "s1/bl/t1.nii"),
        ("p1", "p1_25-03-2019.nii", "p1_02-04-2020.nii", 12.29, ""),
        ("p1", "p1_03.25.2019.nii", "p1_04.02.2020.nii", 12.29, ""),
        ("p1", "p1/25Mar2019/t1.nii", "p1/2-April-2020/t1.nii", 12.29, ""),
        (
            "s01",
            "s01_tp1/mri/orig/001.mgz",
            "s01_tp2/mri/rawavg.mgz",
            None,
            "s01_tp1/mri/T1.mgz s01_tp2/mri/orig.mgz s01_tp2/mri/aseg.mgz fsaverage/mri/orig.mgz "
            "s01_tp1.long.s01/mri/orig.mgz s01/mri/orig.mgz s01/base-tps",
        ),
        ("s01", "baseline/s01_bl.nii", "followup/s01_fu.nii", None, ""),
        (
            "sub-01",
            "sub-01/ses-M000/anat/sub-01_ses-M000_T1w.nii.gz",
            "sub-01/ses-M012/anat/sub-01_ses-M012_T1w.nii.gz",
            12,
            "sub-01/ses-M006/anat/sub-01_ses-M006_T1w.nii.gz "
            "sub-01/ses-M000/anat/sub-01_ses-M000_T1map.nii.gz "
            "sub-01/ses-M000/fmap/sub-01_ses-M000_phasediff.nii.gz "
            "sub-01/ses-M012/anat/sub-01_ses-M012_ce-gad_T1w.nii.gz "
            "derivatives/x/sub-01/ses-M000/anat/sub-01_ses-M000_T1w.nii.gz",
        ),
        (
            "sub-M2",
            "sub-M2/ses-2/anat/sub-M2_ses-2_T1w.nii",
            "sub-M2/ses-10/anat/sub-M2_ses-10_T1w.nii",
            None,
            "",
        ),
    ],
)
def test_each_layout(tmp_path, subject, baseline, followup, months, others):
    touch(tmp_path, f"{baseline} {followup} {others}")
    assert pairs(tmp_path) == {subject: (baseline, followup, months)}


@pytest.mark.parametrize(
    ("names", "words"),
    [
        ("s1/a.nii s1/b.nii", "nothing orders"),
        ("s1_01-02-2019.nii s1_03-04-2020.nii", "day or month first"),
        ("s1/bl.nii S1/m12.nii", "letter case"),
        ("s1_bl_20200101.nii s1_bl_20210101.nii s1_m24.nii", "366 days apart"),
        ("s1_bl_20210101.nii s1_m12_20200101.nii", "contradict"),
        ("s1/patient_1.nii s1/patient_2.nii", "nothing orders"),
        ("s1/MPRAGE_5.nii s1/MPRAGE_6.nii", "nothing orders"),
        ("s1/T1_pre.nii s1/T1_post.nii", "nothing orders"),
        ("s1/notes.txt", "no T1"),
        ("s1_bl.nii", "only one visit"),
        ("s1_bl_t2.nii", "no T1"),
    ],
)
def test_what_is_ambiguous_is_left_over_with_the_reason(tmp_path, names, words):
    touch(tmp_path, f"{names} s2_bl.nii s2_m12.nii")
    assert list(pairs(tmp_path)) == ["s2"]
    assert words in {k.lower(): v for k, v in problems(tmp_path).items()}["s1"]


@pytest.mark.parametrize("pattern", ["AD/AD_0{}.nii", "AD/0{}/t1.nii", "site1_0{}.nii"])
def test_a_numbered_group_of_people_is_not_one_persons_visits(tmp_path, pattern):
    touch(tmp_path, [pattern.format(number) for number in (1, 2, 3)])
    assert ["may count people" in problem for problem in problems(tmp_path).values()] == [True]


def test_people_are_never_paired_with_each_other(tmp_path):
    touch(tmp_path, "patient_1.nii patient_2.nii a/s1_bl.nii b/s1_m12.nii s3_run1.nii s3_run2.nii")
    assert [followup for _, followup, _ in pairs(tmp_path).values()] == [None] * 6


def test_bids_sessions_without_numbers_go_by_their_dates(tmp_path):
    names = {s: f"sub-1/ses-{s}/anat/sub-1_ses-{s}_T1w.nii" for s in ("winter", "autumn", "spring")}
    touch(tmp_path, names.values())
    for session, day in zip(names, ("2020-01-10", "2020-11-20", "2021-05-01"), strict=True):
        (tmp_path / names[session]).with_suffix(".json").write_text(
            json.dumps({"AcquisitionDateTime": day})
        )
    assert pairs(tmp_path) == {"sub-1": (names["winter"], names["autumn"], 10.35)}


def test_an_adni_download_gives_the_corrected_scans_nearest_a_year(tmp_path):
    for months in (0, 6, 13, 24):
        for series in (adni.N3, "MPRAGE", "B1-Calibration_Body"):
            adni.scan_path(tmp_path, 1, months, series).touch()
    (entry,) = mcigui.find_pairs(tmp_path).entries
    assert (entry.baseline, entry.followup) == tuple(
        adni.scan_path(tmp_path, 1, m) for m in (0, 13)
    )
    assert (entry.subject, round(entry.months)) == (adni.ptid(1), 13)


def test_dicom_visits_go_by_date_and_a_patients_name_stays_out(tmp_path):
    for person in ("p1", "Quixley_Zebulon"):
        for folder, day in (("b", "20200101"), ("a", "20210101")):
            write_series(tmp_path / person / folder / "x", TINY, AcquisitionDate=day)
            write_series(tmp_path / person / folder / "y", TINY, "localizer", AcquisitionDate=day)
    write_series(tmp_path / "p1/c", TINY, "localizer", AcquisitionDate="20190101")
    for folder, day in (("a", "20200101"), ("b", "20210101")):
        write_series(tmp_path / "two" / folder, TINY, AcquisitionDate=day, PatientID=folder)
    assert "different patient IDs" in problems(tmp_path)["two"]
    assert "quixley" not in repr(list(mcigui.find_pairs(tmp_path).left_over())).lower()
    found = pairs(tmp_path)
    assert found.pop("p1") == ("p1/b/x", "p1/a/x", 12.02)
    assert next(iter(found)).startswith("dicom_")


@given(
    st.lists(st.sets(st.integers(0, 60), min_size=2, max_size=5), min_size=1, max_size=3),
    st.sampled_from(["{}_m{}.nii", "{}/M{:03}/t1.nii", "{}/month {}.nii"]),
)
def test_the_first_visit_is_paired_with_the_one_nearest_a_year_later(people, pattern):
    with TemporaryDirectory() as scratch:
        names = [
            pattern.format(f"s{n}", month) for n, months in enumerate(people) for month in months
        ]
        found = pairs(touch(Path(scratch), names))
    for n, months in enumerate(people):
        first, *later = sorted(months)
        baseline, followup, interval = found[f"s{n}"]
        assert (baseline, followup) == tuple(
            pattern.format(f"s{n}", m) for m in (first, first + int(interval))
        )
        assert abs(interval - 12) == min(abs(month - first - 12) for month in later)


def test_a_dry_run_writes_a_manifest_that_reads_back_and_never_replaces_an_edited_one(tmp_path):
    root, out = (
        touch(
            tmp_path / "in", ["=1_bl.nii", "=1_m12.nii", "007_bl.nii", "007_fu.nii", "x9_bl.nii"]
        ),
        tmp_path / "out",
    )
    done = run_cli("batch", root, "--out", out, "--dry-run")
    assert "Left out: x9: it has only one visit." in done.stdout
    assert {path.name for path in out.glob("[!.]*")} == {"manifest.csv", "left_over.csv"}
    assert mcigui.find_pairs(out / "manifest.csv").chosen == mcigui.find_pairs(root).chosen
    assert "\n'=1," in (out / "manifest.csv").read_text()
    assert mcigui.save_manifest(mcigui.find_pairs(root), out).name == "manifest_2.csv"


def test_a_manifests_faults_are_listed_by_line(tmp_path):
    (path := tmp_path / "m.csv").write_text(
        "Subject;Baseline;Months\na;x.nii;1,5\nA;y.nii;\nb;z.nii;soon\n"
    )
    with pytest.raises(
        mcigui.InputError, match=r"(?s)line 3: subject A is also on line 2.*line 4.*soon"
    ):
        mcigui.find_pairs(path)
