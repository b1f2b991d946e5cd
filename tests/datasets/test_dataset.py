"""Studies as they really come. No voxel is read, so most of these files are empty."""

import json
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mcigui
from mcigui.core.subjects import Protocol, SeriesTraits
from mcigui.datasets.choice import choose_alike
from mcigui.image.volume import Volume
from tests import adni
from tests.dicoms import write_series
from tests.helpers import read_rows, save

TINY = Volume(np.ones((4, 4, 2), np.float32), np.eye(4))


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def bids(root, sessions, endings=("T1w",), subject="01"):
    return [
        write(root / f"sub-{subject}/ses-{s}/anat/sub-{subject}_ses-{s}_{ending}.nii.gz")
        for s, ending in product(sessions, endings)
    ]


def only_subject(root):
    (subject,) = mcigui.read_dataset(root).subjects
    return subject


@pytest.mark.parametrize(
    ("wanted", "others"),
    [
        ("UNIT1", "inv-1_MP2RAGE inv-2_MP2RAGE inv-2_MP2RAGE_defacemask T1map T1w_defacemask"),
        ("run-1_T1w", "run-2_T1w"),
        ("rec-norm_T1w", "T1w"),
        ("part-mag_T1w", "part-imag_T1w part-phase_T1w acq-localizer_T1w"),
        ("rec-rms_T1w", "echo-1_T1w echo-2_T1w"),
        ("acq-pre_T1w", "acq-post_T1w acq-MPRAGEpostGd_T1w"),
        ("acq-mp2rageuni_T1w", "acq-mp2rageinv1_T1w"),
        ("echo-1_T1w", "echo-2_T1w"),
        ("run-2_T1w", "ce-gad_run-1_T1w mod-T1w_defacemask FLAIR"),
    ],
)
def test_one_plain_t1_is_taken_at_each_bids_visit(tmp_path, wanted, others):
    bids(tmp_path, ["01", "02"], [wanted, *others.split()])
    scans = [visit.scan.name for visit in only_subject(tmp_path).visits]
    assert scans == [f"sub-01_ses-{n}_{wanted}.nii.gz" for n in ("01", "02")]
    assert len(list(mcigui.find_pairs(tmp_path).left_over())) == 2 * len(others.split())


@pytest.mark.parametrize(
    "sessions",
    ["test retest", "wave1 wave2 wave3", "t1 t2", "pre post", "first second third", "mri9 mri10"],
)
def test_sessions_are_ordered_and_a_manifest_keeps_them_all(tmp_path, sessions):
    scans = bids(tmp_path / "study", sessions.split())
    subject = only_subject(tmp_path / "study")
    assert [visit.scan for visit in subject.visits] == scans
    assert {visit.months for visit in subject.visits[1:]} == {None}
    manifest = mcigui.save_manifest(mcigui.find_pairs(tmp_path / "study"), tmp_path / "out")
    assert [visit.scan for visit in only_subject(manifest).visits] == scans


def test_bids_tables_give_times_and_covariates(tmp_path):
    bids(tmp_path, ["M000", "M012", "M024"])
    write(tmp_path / "conversion_info/v0/t1_paths.tsv")
    write(tmp_path / "dataset_description.json", '{"Name": "Memory clinic"}')
    write(
        tmp_path / "participants.tsv",
        "participant_id\tAge\tgender\tsite\tAPOE4\nsub-01\t89+\tfemale\t007\tn/a",
    )
    rows = ["ses-M000\t2015-01-10\t28", "ses-M012\t2016-03-10\t26", "ses-M024\t2017-01-10\tn/a"]
    write(
        tmp_path / "sub-01/sub-01_sessions.tsv",
        "\n".join(["session_id\texamination_date\tMMSE", *rows]),
    )
    subject = only_subject(tmp_path)
    assert subject.covariates == {"age": 89, "sex": "F", "site": "007"}
    assert subject.study == "Memory clinic"
    assert [round(visit.months) for visit in subject.visits] == [0, 14, 24]

    frame = mcigui.read_dataset(tmp_path).to_frame()
    assert (list(frame["mmse"][:2]), list(frame["sex"])) == ([28, 26], ["F"] * 3)
    again = only_subject(mcigui.find_pairs(tmp_path).to_frame())
    assert (again.covariates, again.study) == (subject.covariates, subject.study)
    assert [visit.months for visit in again.visits] == [visit.months for visit in subject.visits]


def test_inherited_sidecars_keep_the_field_strength_alike(tmp_path):
    for name, tesla in (("a", 1.5), ("b", 3)):
        write(tmp_path / f"acq-{name}_T1w.json", json.dumps({"MagneticFieldStrength": tesla}))
    write(tmp_path / "acq-c_T1w.json", json.dumps({"MagneticFieldStrength": 2.89}))
    write(tmp_path / "acq-d_T1w.json", "{ damaged")
    _, baseline = bids(tmp_path, ["1"], ["acq-a_T1w", "acq-b_T1w"])
    (followup,) = bids(tmp_path, ["2"], ["acq-c_T1w"])
    assert [visit.scan for visit in only_subject(tmp_path).visits] == [baseline, followup]

    save(followup, TINY)
    assert mcigui.read_scan(followup).protocol.field_strength_t == 2.89
    write(followup.with_name("sub-01_ses-2_acq-c_T1w.json"), '{"MagneticFieldStrength": 7}')
    assert mcigui.read_scan(followup).protocol.field_strength_t == 7


def test_a_matching_field_strength_does_not_outweigh_years(tmp_path):
    for scan, tesla in zip(bids(tmp_path, ["M00", "M12", "M60"]), (1.5, 3, 1.5), strict=True):
        write(scan.with_name(scan.name[:-6] + "json"), json.dumps({"MagneticFieldStrength": tesla}))
    assert mcigui.find_pairs(tmp_path).chosen[0].months == 12


@pytest.mark.parametrize(("first_age", "months"), [("70.1", 14.4), ("n/a", None)])
def test_exact_ages_give_the_interval_if_every_session_has_one(tmp_path, first_age, months):
    bids(tmp_path, ["bl", "2"])
    write(
        tmp_path / "sub-01/sub-01_sessions.tsv",
        f"session_id\tage\nses-bl\t{first_age}\nses-2\t71.3",
    )
    assert only_subject(tmp_path).visits[1].months == months


def test_a_participants_table_gives_outcomes_and_a_flaw_in_it_stops_nobody(tmp_path):
    bids(tmp_path, ["1", "2"])
    table = write(
        tmp_path / "participants.tsv", "participant_id\tevent\tevent_months\nsub-01\t1\t30"
    )
    assert only_subject(mcigui.find_pairs(tmp_path).to_frame()).outcome == mcigui.Outcome(True, 30)
    table.write_text(table.read_text() + "\tone cell too many")
    plan = mcigui.find_pairs(tmp_path)
    assert (len(plan.chosen), "participants.tsv, line 2" in str(plan)) == (1, True)


def test_numbered_conversions_go_by_their_sidecars_and_a_time_series_yields(tmp_path):
    for name, description in (
        ("3", "t2_flair"),
        ("4", "mp2rage_INV1"),
        ("5", "mp2rage_UNI_Images"),
    ):
        save(tmp_path / f"s1/bl/{name}.nii", TINY)
        write(tmp_path / f"s1/bl/{name}.json", json.dumps({"SeriesDescription": description}))
    save(tmp_path / "s1/m12/a.nii", Volume(np.ones((4, 4, 4, 9), np.float32), np.eye(4)))
    save(tmp_path / "s1/m12/b.nii", TINY)
    assert [visit.scan.name for visit in only_subject(tmp_path).visits] == ["5.nii", "b.nii"]


TWINS = [
    ("MPRAGE", "MPRAGE_GRAPPA2"),
    ("Sag_IR-SPGR", "Accelerated_Sag_IR-SPGR"),
    ("MT1__GradWarp__N3m", "MPRAGE_SENSE2"),
    ("Accelerated_Sagittal_MPRAGE", "Accelerated_Sagittal_MPRAGE_ND"),
    ("Accelerated_Sagittal_MPRAGE", "Accelerated_Sagittal_MPRAGE_MPR_Cor"),
    ("Accelerated_Sag_IR-FSPGR", "ORIG_Accelerated_Sag_IR-FSPGR"),
    ("Sagittal_MPRAGE", "CS_Sagittal_MPRAGE"),
]


def test_batch_and_cohort_take_the_same_adni_scans_from_several_archives(tmp_path):
    expected = {}
    for rid, (wanted, other) in enumerate(TWINS, 1):
        for months in (0, 12):
            write(adni.scan_path(tmp_path / f"part_{months}", rid, months, other))
            scan = write(adni.scan_path(tmp_path / f"part_{months}", rid, months, wanted))
            expected.setdefault(adni.ptid(rid), []).append(scan)
    assert {
        e.subject: [e.baseline, e.followup] for e in mcigui.find_pairs(tmp_path).entries
    } == expected

    table = adni.write_adnimerge(
        tmp_path / "t.csv", dict.fromkeys(range(1, 8), adni.COURSES["pMCI"])
    )
    mcigui.build_cohorts(tmp_path, tmp_path / "out", table)
    subjects = mcigui.read_dataset(tmp_path / "out/mci.csv").subjects
    assert {s.name: [visit.scan for visit in s.visits] for s in subjects} == expected
    assert subjects[0].outcome == mcigui.Outcome(True, 24)
    assert subjects[0].covariates.items() >= {"age": 71.5, "sex": "M"}.items()


@pytest.mark.parametrize("told_by", ["grid", "sidecar", "dicom"])
def test_an_adni_pair_does_not_mix_field_strengths(tmp_path, told_by):
    def scan(months, tesla):
        path = adni.scan_path(tmp_path, 1, months)
        if told_by == "dicom":
            write_series(path.parent, TINY, MagneticFieldStrength=tesla)
            return path.parent
        if told_by == "sidecar":
            write(path.with_suffix(".json"), json.dumps({"MagneticFieldStrength": tesla}))
            return write(path)
        return save(
            path, Volume(TINY.data, np.diag([1.25, 1.25, 1.2, 1] if tesla < 2 else [1, 1, 1.2, 1]))
        )

    expected = [scan(0, 1.5), scan(13.4, 1.5)]
    scan(1, 3), scan(12, 3)
    (entry,) = mcigui.find_pairs(tmp_path).entries
    assert [entry.baseline, entry.followup] == expected
    assert all("matches the other visits" in reason for reason in entry.others.values())
    table = adni.write_adnimerge(tmp_path / "t.csv", {1: adni.COURSES["AD"]})
    (row,) = read_rows(mcigui.build_cohorts(tmp_path, tmp_path / "out", table).folder / "ad_cn.csv")
    assert [Path(row["baseline"]), Path(row["followup"])] == expected


def test_a_post_contrast_visit_is_set_aside_with_the_reason(tmp_path):
    write_series(tmp_path / "s01/bl", TINY)
    write_series(tmp_path / "s01/m12", TINY, AcquisitionDate="20210101", ContrastBolusAgent="Gd")
    dataset = mcigui.read_dataset(tmp_path)
    assert [visit.scan.name for visit in dataset.subjects[0].visits] == ["bl"]
    assert "contrast agent" in dataset.set_aside["s01"][tmp_path / "s01/m12"]


def test_a_t1_among_many_other_series_in_one_folder_is_found(tmp_path):
    many = Volume(np.ones((4, 4, 60), np.float32), np.eye(4))
    for number in (1, 3):
        write_series(tmp_path / "s01/bl", many, "rsfMRI", number)
    write_series(tmp_path / "s01/bl", TINY, "MPRAGE", 2)
    assert len(only_subject(tmp_path).visits) == 1


def test_files_that_differ_in_letter_case_are_paired_with_a_note(tmp_path):
    write(tmp_path / "ab1_bl.nii"), write(tmp_path / "AB1_m12.nii")
    plan = mcigui.find_pairs(tmp_path)
    assert (plan.chosen[0].months, "letter case" in str(plan)) == (12, True)


def test_a_manifest_may_hold_namesakes_of_two_studies(tmp_path):
    manifest = write(tmp_path / "m.csv", "study,subject,baseline\nA,sub-01,a.nii\nB,sub-01,b.nii")
    assert [entry.subject for entry in mcigui.find_pairs(manifest).entries] == [
        "A_sub-01",
        "B_sub-01",
    ]


KINDS = st.tuples(st.sampled_from([1.5, 3.0]), st.sampled_from(["mprage", "spgr"]))


@given(st.lists(st.lists(KINDS, min_size=1, max_size=4, unique=True), min_size=1, max_size=4))
def test_a_kind_that_every_visit_has_is_never_passed_over_for_a_mixture(kinds):
    visits = [
        [
            mcigui.Visit(
                Path(), protocol=Protocol(field_strength_t=tesla), traits=SeriesTraits(name)
            )
            for tesla, name in at_visit
        ]
        for at_visit in kinds
    ]
    chosen = choose_alike(visits)
    assert [1 + len(visit.alternatives) for visit in chosen] == list(map(len, kinds))
    if set.intersection(*({tesla for tesla, _ in at_visit} for at_visit in kinds)):
        assert len({visit.protocol for visit in chosen}) == 1
    if set.intersection(*map(set, kinds)):
        assert len({(visit.protocol, visit.traits) for visit in chosen}) == 1
