"""No name or birth date from a DICOM header reaches an output."""

import json
import os
import re
import shutil

import numpy as np
import pytest

import mcigui
from mcigui import InputError, read_scan
from mcigui.datasets.cohort_file import read_cohort
from mcigui.image.volume import Volume
from tests.dicoms import BORN, write_series
from tests.helpers import run_cli, save

TINY = Volume(np.ones((4, 4, 2)), np.eye(4))
SMALL = Volume(np.random.default_rng(0).integers(0, 99, (20, 20, 16)).astype("f4"), np.eye(4))
SECRETS = re.compile(rf"quixley|zebulon|{BORN}|wexford", re.IGNORECASE)
STAND_IN = re.compile(r"dicom_[0-9a-f]{12}")
DAYS = {"bl": "20200101", "m12": "20210101", "m24": "20220101"}


def write_visits(root, pattern, visits=DAYS, **tags):
    for visit in visits:
        write_series(root / pattern.format(visit), TINY, AcquisitionDate=DAYS[visit], **tags)


def subjects(root):
    return [entry.subject for entry in mcigui.find_pairs(root).chosen]


def listed(source):
    """All that a batch prints or writes of its plan."""
    plan = mcigui.find_pairs(source)
    return f"{plan} {list(plan.left_over())} {[entry.subject for entry in plan.entries]}"


@pytest.mark.parametrize(
    ("patient", "folder"),
    [
        ("TESTCASE^BETA^^^3RD", "TESTCASE_BETA"),
        ("LI^NA^^^2ND", "LINA"),
        ("Smith2^John", "john"),
        ("Smith2", "Smith2"),
        ("Smith_John_01", "Smith_John_01"),
        ("JohnSmith01", "smith"),
        ("Lee^Kim", "KLEE"),
        ("Sørensen^Bo", "Soerensen"),
        ("王^明", "王明_1"),
        ("P017", "P017_04-15-1937"),
        ("P017", "P017_15.4.37"),
        ("P017", "P017_370415"),
        ("P017", "P017_15Apr1937"),
    ],
)
def test_a_name_or_birth_date_is_known_however_it_is_spelt(tmp_path, patient, folder):
    tags = {"PatientName": patient, "SpecificCharacterSet": "ISO_IR 192"}
    write_series(tmp_path / folder, SMALL, **tags)
    assert STAND_IN.fullmatch(read_scan(tmp_path / folder).name)


@pytest.mark.parametrize(
    "code",
    [
        *("sub-01", "002_S_0001", "P017", "Anonymous", "ANON12345", "Patient 7", "MCI_AB_17"),
        *("DELCODE_017", "IXI012-HH-1211", "NDARAB123CDE", "3fae91bc-77de", "LI017"),
    ],
)
def test_a_pseudonym_stays_the_subjects_name(tmp_path, code):
    write_visits(tmp_path / code, "{}", PatientName=code)
    write_visits(tmp_path / "s2", "{}", PatientName="Li^Na")
    assert set(subjects(tmp_path)) == {code, "s2"}


def test_no_part_of_a_listed_path_names_a_patient(tmp_path):
    root, out = tmp_path / "Quixley_and_others", tmp_path / "out"
    write_visits(root, f"s01/{{}}/QUIXLEY_ZEBULON_{BORN}/T1")
    write_visits(root, f"s01/{{}}/QUIXLEY_ZEBULON_{BORN}/T1_repeat", ["m24"])
    write_visits(root, "WEXFORD_ODA/{}", PatientName="WEXFORD^ODA^^^3RD")
    done = run_cli("batch", root, "--out", out, "--dry-run")
    left_over = (out / "left_over.csv").read_text()
    assert not SECRETS.search(done.stdout + done.stderr + left_over)
    assert "s01,name_withheld/s01/m24/name_withheld/T1" in left_over
    # The manifest is the key to the stand-ins, and runs as it is.
    assert mcigui.find_pairs(out / "manifest.csv").chosen[0].baseline == root / "WEXFORD_ODA/bl"
    assert not SECRETS.search(listed(out / "manifest.csv"))


def test_folders_with_no_scan_do_not_name_a_patient(tmp_path):
    write_visits(tmp_path, "Quixley_Zebulon/{}")
    for folder in ("Quixley letters", "Wexford_Oda", "P018"):
        (tmp_path / folder).mkdir()
    assert not SECRETS.search(listed(tmp_path))
    left_out = [entry.subject for entry in mcigui.find_pairs(tmp_path).entries if entry.problem]
    assert left_out == ["name_withheld", "name_withheld_2", "P018"]


def test_a_dicom_file_that_is_no_image_tells_a_name_too(tmp_path):
    write_visits(tmp_path, "s01/{}")
    for path in write_series(tmp_path / "Wexford/report", TINY, PatientName="Wexford^Oda"):
        path.write_bytes(path.read_bytes().split(b"\x28\x00\x10\x00")[0])  # cut before Rows
    assert not SECRETS.search(listed(tmp_path))


def test_a_folder_that_cannot_be_read_is_not_quoted(tmp_path, monkeypatch):
    write_visits(tmp_path, "Quixley_Zebulon/{}")
    (tmp_path / "Wexford_Oda").mkdir()
    scandir = os.scandir

    def closed(path):
        if "Wexford" in str(path):
            raise PermissionError(13, "Permission denied", str(path))
        return scandir(path)

    monkeypatch.setattr(os, "scandir", closed)
    with pytest.raises(InputError, match=r"/name_withheld: it cannot be read \(Permission denied"):
        mcigui.find_pairs(tmp_path)


@pytest.mark.parametrize(
    ("dicom", "nifti"),
    [
        ("s01/{}", "s01/{}/Quixley_Zebulon.nii.gz"),
        ("s01/{}/dicom", "s01/{}/nifti/Quixley_Zebulon.nii.gz"),
        ("Quixley_Zebulon/dicom/{}", "Quixley_Zebulon/nifti/{}/Quixley_T1.nii.gz"),
        ("dicom/Quixley_Zebulon/{}", "nifti/Quixley_Zebulon/{}/anat/ZebulonQuixley.nii"),
        ("raw/7/{}", f"nifti/{BORN}x_{{}}.nii"),
    ],
)
def test_a_conversion_is_checked_against_the_dicom_beside_it(tmp_path, dicom, nifti):
    write_visits(tmp_path, dicom)
    scans = [save(tmp_path / nifti.format(visit), SMALL) for visit in DAYS]
    assert not SECRETS.search(listed(tmp_path))
    assert STAND_IN.match(read_scan(scans[0]).name)


def test_conversions_alone_are_checked_against_dicom_outside_their_folder(tmp_path):
    write_visits(tmp_path, "dicom/Quixley_Zebulon/{}")
    for visit in DAYS:
        save(tmp_path / f"nifti/Quixley_Zebulon/{visit}/t1.nii", SMALL)
    assert not SECRETS.search(listed(tmp_path / "nifti"))
    assert STAND_IN.fullmatch(*subjects(tmp_path / "nifti"))


def test_score_and_preprocess_do_not_quote_a_conversions_name(tmp_path):
    path, out = save(tmp_path / "in/Quixley_Zebulon.nii", SMALL), tmp_path / "out"
    path.write_bytes(path.read_bytes()[:-100])  # refused at once, with its name
    path.with_suffix(".json").write_text(json.dumps({"PatientName": "Quixley^Zebulon"}))
    result = mcigui.score(path, path, out / "score")
    assert STAND_IN.fullmatch(result.subject)
    (outcome,) = mcigui.preprocess_files(path, out)
    assert outcome.folder.name == result.subject
    for file in out.rglob("*.*"):
        assert not re.search(rb"(?i)quixley|zebulon", file.read_bytes())


def test_refusals_do_not_name_a_patient(tmp_path):
    for number in (1, 2):
        write_series(
            tmp_path / "s01/bl", SMALL, "T1 Quixley", number, AcquisitionDate=f"202{number}0101"
        )
        write_series(tmp_path / "s01/m12", SMALL, "T1 Quixley", number)
    assert not SECRETS.search(read_scan(tmp_path / "s01/m12").findings[0].message)
    image = save(tmp_path / "s01/Quixley.nii", SMALL)
    image.with_suffix(".json").write_text("{")
    for scan, cause in (
        ("bl", "several days"),
        (image.name, "JSON"),
        ("Quixley_2", "no such file"),
    ):
        with pytest.raises(InputError, match=cause) as error:
            read_scan(tmp_path / "s01" / scan)
        assert not SECRETS.search(str(error.value))
    (tmp_path / "c.csv").write_text("subject,baseline,label\ns01,s01/Quixley/t1.nii,AD\n")
    with pytest.raises(InputError, match=r"line 2: there is no file s01/name_withheld/t1\.nii"):
        read_cohort(tmp_path / "c.csv", "AD", "CN", ["baseline"], 0)


def test_a_bids_label_made_from_the_name_is_not_a_cohorts_subject(tmp_path):
    label = "sub-QuixleyZebulon"
    write_visits(tmp_path, "sourcedata/Quixley_Zebulon/{}")
    for session in ("ses-M000", "ses-M012"):
        save(tmp_path / label / session / f"anat/{label}_{session}_T1w.nii", SMALL)
    table = "session_id\tdiagnosis\nses-M000\tAD\nses-M012\tAD\n"
    (tmp_path / label / f"{label}_sessions.tsv").write_text(table)
    in_batch = subjects(tmp_path)
    (placed,) = mcigui.build_cohorts(tmp_path, tmp_path / "out").placed
    assert STAND_IN.fullmatch(placed.subject.name)
    assert in_batch == [placed.subject.name]


def test_a_stand_in_follows_the_first_series_and_not_the_name(tmp_path):
    def study(root, name, uid):
        write_visits(root / name, "{}", ["bl"], PatientName=name, SeriesInstanceUID=uid)
        write_visits(root / name, "{}", ["m12"], PatientName=name)
        return subjects(root)

    # The first digits of the UID's SHA-256. Batches resume by this name, so it must never change.
    expected = ["dicom_6694f83c9f47"]
    assert study(tmp_path / "a", "Quixley", "1.2.3.4") == expected
    assert study(tmp_path / "b", "Wexford", "1.2.3.4") == expected
    assert study(tmp_path / "c", "Quixley", "1.2.3.5") != expected

    moved = shutil.move(tmp_path / "a", tmp_path / "elsewhere")
    write_visits(moved / "Quixley", "{}", ["m24"], SeriesInstanceUID="1.1")
    save(moved / "Quixley/bl/t1.nii", SMALL)
    assert subjects(moved) == expected


def test_two_patients_with_one_series_uid_stay_two_subjects(tmp_path):
    for name in ("Quixley", "Wexford"):
        write_visits(tmp_path / name, "{}", PatientName=name, SeriesInstanceUID="1.2.3.4")
    assert subjects(tmp_path) == ["dicom_6694f83c9f47", "dicom_6694f83c9f47_2"]


@pytest.mark.parametrize(
    "name",
    ["Smith_123456", "QUIXLEY_123456", "MUELLER01", "Kim2", "Quixley 001", "Quixley45Zebulon"],
)
def test_a_name_with_a_number_is_no_pseudonym(tmp_path, name):
    write_visits(tmp_path / name, "{}", PatientName=name)
    assert STAND_IN.fullmatch(*subjects(tmp_path))
