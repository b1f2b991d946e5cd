"""The interval of two scans, from their names alone."""

import subprocess
import sys
from pathlib import Path

import pytest

import mcigui
from mcigui.datasets.visit_times import months_between
from tests.helpers import ROOT

BIDS = "sub-{0}/ses-{1}/anat/sub-{0}_ses-{1}_T1w.nii.gz"
ADNI = "002_S_0001/{}/{}_08_20_30.0/I1/ADNI_Br_20090319113623_S1_I1.nii"


@pytest.mark.parametrize("study", ["study", "m06/export_2019-03-01/baseline"])
@pytest.mark.parametrize(
    ("baseline", "followup", "months"),
    [
        (BIDS.format("01", "M000"), BIDS.format("01", "M024"), 24),
        (BIDS.format("M06", "bl"), BIDS.format("M06", "18mo"), 18),
        (BIDS.format("01", "20200101"), BIDS.format("01", "20210101"), 12.02),
        (BIDS.format("M06", "bl"), BIDS.format("M06", "followup"), None),
        (BIDS.format("01", "01"), BIDS.format("01", "02"), None),
        (ADNI.format("MPRAGE", "2006-04-18"), ADNI.format("MPR__N3", "2007-05-18"), 12.98),
        ("s01/bl/t1.nii", "s01/m12/mprage.nii", 12),
        ("s01/bl/s01_t1.nii", "s01/m18/s01_fu.nii", 18),
        ("s01_bl_2020-01-01.nii", "s01_m12_2021-03-01.nii", 13.96),
        ("s01_m6.nii", "s01_y2.nii", 18),
        ("s01_sc.mgz", "s01_week26.mgz", 5.98),
        ("OAS1_MR_d0000/t1.nii", "OAS1_MR_d0731/t1.nii", 24.02),
        ("baseline/s01.nii", "m12/s01.nii", 12),
        ("M01_bl.img", "M01_y2.img", 24),
        ("M12_bl.nii", "M12_m12.nii", 12),
        ("M01/bl/t1.nii", "M01/m24/t1.nii", 24),
        ("M01/bl/t1.nii", "M01/followup/t1.nii", None),
        ("M12/visit2.nii", "M12/visit10.nii", None),
    ],
)
def test_two_names_give_what_a_batch_gives(tmp_path, study, baseline, followup, months):
    paths = [tmp_path / study / name for name in (baseline, followup)]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    (entry,) = mcigui.find_pairs(tmp_path / study).entries
    assert months_between(*paths) == entry.months == months
    assert months_between(*reversed(paths)) == (months and -months)


@pytest.mark.parametrize(
    ("baseline", "followup", "months"),
    [
        ("baseline/M01.nii", "m12/M01.nii", 12),
        ("old_disk/s01/bl/t1.nii", "new_disk/s01/m12/t1.nii", 12),
        ("x_19450312_bl.nii", "x_19450312_m12.nii", 12),
        ("pt_M01_bl.nii", "pt_M01_followup.nii", None),
        ("bl/M06_t1.nii", "followup/M06_t1.nii", None),
        ("M01/bl.nii", "M03/m12.nii", None),
        ("s01_bl.nii", "s02_m12.nii", None),
        (BIDS.format("M01", "M000"), BIDS.format("M13", "M024"), None),
        ("sub-M01_T1w.nii", "sub-M13_T1w.nii", None),
        ("s1_bl_20210101.nii", "s1_m12_20200101.nii", None),
        ("m12/a.nii", "m12/b.nii", None),
        ("s01_m12.nii", "s01_m12.nii", None),
    ],
)
def test_only_what_names_a_visit_counts(baseline, followup, months):
    assert months_between(Path(baseline), Path(followup)) == months


def test_a_dicom_series_goes_by_its_folder_however_it_is_given(tmp_path, monkeypatch):
    files = [tmp_path / "bl/M0001", tmp_path / "m24/M0007"]
    for file in files:
        file.parent.mkdir()
        file.touch()
    assert months_between(*files) == 24
    monkeypatch.chdir(tmp_path / "bl")
    assert months_between(Path(), Path("../m24")) == 24


def test_nothing_heavy_is_imported():
    code = "import sys, mcigui.datasets.visit_times; assert 'numpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=ROOT)
