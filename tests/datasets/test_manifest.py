"""The headings of manifests and cohort files."""

import os

import pytest

import mcigui
from mcigui.datasets.cohort_file import read_cohort


def as_manifest(path, headings, cells):
    path.write_text(f"{headings}\n{cells}\n")
    (entry,) = mcigui.find_pairs(path).entries
    return entry.subject, entry.baseline.name, entry.followup and entry.followup.name, entry.months


def as_cohort(path, headings, cells):
    path.write_text(f"{headings},label\n{cells},AD\n")
    (member,) = read_cohort(path, "AD", "CN", ("baseline", "followup"), 0)
    return member.subject.name, *(scan.name for scan in member.paths.values()), member.months


@pytest.fixture
def table(tmp_path):
    for name in ("a.nii", "b.nii"):
        (tmp_path / name).touch()
    (tmp_path / "s1/later").mkdir(parents=True)
    return tmp_path / "table.csv"


@pytest.mark.parametrize("read", [as_manifest, as_cohort])
@pytest.mark.parametrize(
    ("headings", "cells", "months"),
    [
        ("subject,baseline,followup,interval_months", "24", 24),
        ("subject,baseline,followup_scan,months", "24", 24),
        ("Subject ID,Baseline scan,Follow-up T1w path,Interval (months)", '"24,5"', 24.5),
        ("participant_id,scan_bl,scan_fu,months_between_scans", "24", 24),
        ("PTID,baseline_file,FollowUpImage,interval_days", "731", 24.02),
        ("subject,baseline,followup,Years apart", "1.5", 18),
        ("subject,baseline,followup,months,interval_days", "24,738", 24),
        ("subject,baseline,followup,months,interval_weeks", "n/a,52", 11.96),
        ("subject,baseline,followup,followup_scan,followup_mri", "./b.nii,yes", None),
        ("subject,baseline,followup,months,years,followup_months", "24,71,60", 24),
        ("subject,baseline,followup,months,years", ",71", None),
        ("subject,baseline,followup,age_years,education_years,year", "71,12,2019", None),
        ("subject,baseline,followup,months_to_conversion,followup_mmse,PTID", "30,26,x", None),
        ("subject,baseline,followup,flair,scan_date,scan_time", "f.nii,2019-01-01,10:15", None),
    ],
)
def test_the_usual_headings_are_read(table, read, headings, cells, months):
    assert read(table, headings, f"s1,a.nii,b.nii,{cells}") == ("s1", "a.nii", "b.nii", months)


@pytest.mark.parametrize("read", [as_manifest, as_cohort])
@pytest.mark.parametrize(
    ("headings", "cells", "message"),
    [
        ("followup,years", "b.nii,2", "'years' may give the time"),
        ("followup,interval", "b.nii,24", "'interval' may give the time"),
        ("followup,days_since_baseline", "b.nii,700", "'days_since_baseline' may give the time"),
        ("followup,followup_date", "b.nii,2021-01-01", "'followup_date' may give the time"),
        ("followup,interval_days", 'b.nii,"1,096"', "'1,096' may have a decimal or a thousands"),
        ("followup,interval_days", "b.nii,soon", "'soon' under months is not a number"),
        ("scan2", "not/mounted", "'scan2' looks like follow-up scans"),
        ("folowup", "b.nii", "'folowup' looks like follow-up scans"),
        ("other", "s1/later", "'other' looks like follow-up scans"),
        ("", "b.nii", "no heading looks like follow-up scans"),
        ("followup,followup2", "b.nii,c.nii", "'followup2' looks like follow-up scans"),
        ("followup,followup_scan", "b.nii,c.nii", "line 2: .*'followup' and 'followup_scan'"),
        ("followup,months,interval_months", "b.nii,12,24", "'months' and 'interval_months'"),
        ("followup,interval_days,months", "b.nii,12,12", "'months' and 'interval_days'"),
        ("followup,subject_id", "b.nii,s2", "'subject' and 'subject_id'"),
    ],
)
def test_a_column_that_would_be_passed_over_is_named(table, read, headings, cells, message):
    with pytest.raises(mcigui.InputError, match=message):
        read(table, f"subject,baseline,{headings}", f"s1,a.nii,{cells}")


def test_single_scans_may_have_any_covariates(table):
    headings = "subject,baseline,site,years,apoe,m12,file"
    cells = "x,s1/a.nii,s1,71,E3/E4,27,a.nii"
    assert as_manifest(table, headings, cells) == ("x", "a.nii", None, None)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="there are no named pipes here")
@pytest.mark.timeout(20)
def test_a_pipe_as_the_manifest_is_refused(table):
    os.mkfifo(table)
    with pytest.raises(mcigui.InputError, match="named pipe"):
        mcigui.find_pairs(table)
