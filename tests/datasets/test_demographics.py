"""Age, sex, other covariates and label files, as tables give them. No voxel is read."""

import pytest

import mcigui
from mcigui.datasets.baseline_covariates import BidsDemographics
from mcigui.datasets.covariates import covariates_in
from mcigui.datasets.demographics import Demographics, from_covariates, from_options
from mcigui.results.covariate_columns import personal_columns, shareable
from mcigui.workflows.batch_subject import inputs_of
from tests.datasets.test_dataset import bids, write


@pytest.mark.parametrize(
    ("age", "sex", "expected"),
    [
        ("73.456", "f", (73.5, "F")),
        ("73,2", "Female", (73.2, "F")),
        ("073Y", "MALE", (73, "M")),
        ("89+", "m", (89, "M")),
        ("70-75", "M", (None, "M")),
        ("60+", "M", (None, "M")),
    ],
)
def test_options_and_tables_are_read_alike(age, sex, expected):
    stated = from_options(age, sex)
    assert (stated.age, stated.sex) == expected
    assert from_covariates(covariates_in({"Age": age, "gender": sex})) == stated
    assert [finding.level for finding in stated.findings] == ["ok"] * (stated.age is None)


@pytest.mark.parametrize(
    ("age", "sex", "cause"),
    [
        (876, None, "from 1 to 120 years, and this one is 876"),
        (-4, None, "this one is -4"),
        (1937, None, "1000 or more"),
        ("1937-04-15", None, "a number of years"),
        (None, "2", "studies differ"),
    ],
)
def test_an_impossible_value_is_refused_but_fails_no_subject(age, sex, cause):
    with pytest.raises(mcigui.InputError, match=cause):
        from_options(age, sex)
    stated = from_covariates(covariates_in({"age": str(age or ""), "sex": sex or ""}))
    (finding,) = stated.findings
    assert (stated.age, stated.sex) == (None, None)
    assert cause in finding.message and "1937" not in finding.message
    assert finding.level != "failed"


def test_a_bids_scan_has_the_age_of_its_own_session(tmp_path):
    def known(scan, age=None):
        found = BidsDemographics().complete(Demographics(age), scan)
        return found.age, found.sex

    first, later = bids(tmp_path, ["M000", "M024"])
    numbered = bids(tmp_path, ["1", "2"], subject="02")
    write(tmp_path / "participants.tsv", "participant_id\tage\tsex\nsub-01\t70\tf\nsub-02\t60\tm")
    assert [known(first), known(later)] == [(70, "F"), (72, "F")]
    assert list(map(known, numbered)) == [(60, "M"), (None, "M")]
    assert known(first, 50) == (50, "F")

    write(tmp_path / "sub-01/sub-01_sessions.tsv", "session_id\tage\nses-M000\t71.26\nses-M024\t")
    assert known(first) == (71.3, "F")
    plan = mcigui.find_pairs(tmp_path)
    manifest = plan.to_frame()
    for source in (tmp_path, manifest, manifest.drop(columns=["age", "sex"])):
        assert inputs_of(mcigui.find_pairs(source).chosen)[0].stated == Demographics(71.3, "F")


def test_personal_columns_stay_out_of_the_results(tmp_path):
    table = write(
        tmp_path / "list.csv",
        "subject,baseline,site,apoe4,age_at_onset,name,dob,phone,mrn,notes,source\n"
        "s1,a.nii,Guys,1,70.123,Ann Quixley,1937-04-15,020 7946 0001,88123,rang Tom,/a/b/c\n"
        "s2,b.nii,Guys,0,,Bo Quixley,1938-01-02,020 7946 0002,88977,,\n",
    )
    plan = mcigui.find_pairs(table)
    assert inputs_of(plan.chosen)[0].covariates == {
        "site": "Guys",
        "apoe4": 1,
        "age_at_onset": 70.1,
    }
    assert "stay out of the results: name, dob, phone, mrn, notes, source." in str(plan)


def test_a_manifests_label_files_go_with_their_scans(tmp_path):
    table = write(
        tmp_path / "list.csv",
        "subject,baseline,followup,months,baseline_labels,followup_labels\n"
        "s1,a.nii,b.nii,36,,b_labels.nii\ns1,a.nii,c.nii,12,a_labels.nii,c_labels.nii\n",
    )
    for source in (table, mcigui.find_pairs(table).to_frame()):
        (inputs,) = inputs_of(mcigui.find_pairs(source).chosen)
        assert [path.name for path in inputs.labels.named.values()] == [
            "a_labels.nii",
            "c_labels.nii",
            "b_labels.nii",
        ]
        assert inputs.covariates == {}


@pytest.mark.parametrize(
    ("age", "sex"),
    [("age_at_scan", "Sex (M/F)"), ("Age at MRI", "PatientSex"), ("age_yrs", "sex_at_birth")],
)
def test_age_and_sex_are_found_under_their_usual_headings(age, sex):
    cells = {"age_at_onset": "60", age: "73", sex: "f"}
    assert covariates_in(cells) == {"age_at_onset": 60, "age": 73, "sex": "F"}
    assert covariates_in(cells | {"Age": "71"})["age"] == 71


def test_any_of_a_subjects_rows_may_give_their_age_and_sex(tmp_path):
    rows = "subject,baseline,followup,months,age,sex\ns1,a.nii,b.nii,24,,\ns1,a.nii,c.nii,12,70,F"
    plan = mcigui.find_pairs(write(tmp_path / "list.csv", rows))
    assert inputs_of(plan.chosen)[0].stated == Demographics(70, "F")


@pytest.mark.parametrize(
    ("heading", "cell", "written"),
    [
        ("stage", "2.25", 2.25),
        ("apoe", "3/4", "3/4"),
        ("ageatvisit", "73.1234", 73.1),
        ("interview_age", "876", None),
        ("acq", "2020-06", None),
        ("seen", "Jul-20", None),
        ("visit", "MR_20200630T1012", None),
        ("visit", "scan of 30/06/2020", None),
    ],
)
def test_no_date_or_exact_age_is_written(heading, cell, written):
    covariates = covariates_in({heading: cell})
    assert shareable(covariates, personal_columns([covariates])).get(heading) == written


def test_a_level_is_not_taken_for_a_missing_value(tmp_path):
    rows = "subject,baseline,amyloid,drug,tau,sex\ns1,a.nii,-,none,-,-\ns2,b.nii,+,donepezil,21,F"
    first = inputs_of(mcigui.find_pairs(write(tmp_path / "list.csv", rows)).chosen)[0]
    assert (first.covariates, first.stated) == ({"amyloid": "-", "drug": "none"}, Demographics())
