import shutil
from datetime import datetime

import numpy as np
import pydicom
import pytest
from scipy.spatial.transform import Rotation

from mcigui import InputError, read_scan
from mcigui.image.volume import Volume
from tests.dicoms import write_series
from tests.helpers import same_scan

AFFINE = np.eye(4)
AFFINE[:3, :3] = Rotation.from_rotvec([0.3, 1.2, -0.4]).as_matrix() * [1.0, 1.5, -2.0]
AFFINE[:3, 3] = 10, -20, 30
T1 = Volume(np.random.default_rng(0).integers(0, 99, (40, 36, 18)).astype("f4"), AFFINE)
OTHER = T1.with_data(T1.data[::-1])


@pytest.mark.parametrize("compress", [None, "RLE", "JPEG", "JPEG2000"])
def test_an_oblique_series_with_shuffled_names(tmp_path, compress):
    write_series(tmp_path, T1, compress=compress)
    scan = read_scan(tmp_path)
    same_scan(scan.volume, T1)
    assert scan.acquired == datetime(2020, 1, 1, 10, 15)


def test_copies_and_stray_files_change_nothing(tmp_path):
    paths = write_series(tmp_path / "a" / "b", T1)
    shutil.copy(paths[3], tmp_path / "copy.dcm")
    again = pydicom.dcmread(paths[5])
    again.SOPInstanceUID += "1"[: len(again.SOPInstanceUID) < 64]
    again.save_as(tmp_path / "sent twice")
    (tmp_path / "notes.txt").write_text("not DICOM")
    same_scan(read_scan(tmp_path).volume, T1)


def test_the_t1_is_picked_from_a_study(tmp_path):
    write_series(tmp_path, OTHER, "FLAIR visit1", 1)
    write_series(tmp_path, OTHER, "T1 localizer", 2)
    write_series(tmp_path, T1, "Visit2 IR-FSPGR", 3)
    write_series(tmp_path, OTHER, "T1 reformatted", 4, ImageType=["DERIVED", "SECONDARY"])
    same_scan(read_scan(tmp_path).volume, T1)


def test_an_unnamed_t1_is_known_by_its_timing(tmp_path):
    write_series(tmp_path, OTHER, "", 1, EchoTime=90, RepetitionTime=4000)
    write_series(tmp_path, T1, "", 2, EchoTime=3, RepetitionTime=2300, InversionTime=900)
    same_scan(read_scan(tmp_path).volume, T1)


def test_two_t1s_are_listed_and_one_file_chooses(tmp_path):
    write_series(tmp_path, OTHER, "MPRAGE", 5)
    paths = write_series(tmp_path, T1, "MPRAGE repeat", 6)
    with pytest.raises(InputError, match=r"series 5 'MPRAGE' .*series 6 'MPRAGE repeat'"):
        read_scan(tmp_path)
    same_scan(read_scan(paths[7]).volume, T1)


def test_a_missing_slice_is_refused(tmp_path):
    write_series(tmp_path, T1)[9].unlink()
    with pytest.raises(InputError, match="missing"):
        read_scan(tmp_path)


def test_a_truncated_slice_is_refused(tmp_path):
    path = write_series(tmp_path, T1)[0]
    path.write_bytes(path.read_bytes()[:-500])
    with pytest.raises(InputError, match="truncated"):
        read_scan(tmp_path)


@pytest.mark.parametrize(
    ("tags", "cause"),
    [
        ({"SeriesInstanceUID": "1.2.3"}, "time series"),
        ({"PatientID": "2"}, "more than one patient"),
    ],
)
def test_mixed_images_are_refused(tmp_path, tags, cause):
    write_series(tmp_path, T1, number=1, SeriesInstanceUID="1.2.3")
    write_series(tmp_path, OTHER, number=2, **tags)
    with pytest.raises(InputError, match=cause):
        read_scan(tmp_path)


def test_ct_and_empty_folders_are_refused(tmp_path):
    with pytest.raises(InputError, match="no DICOM images"):
        read_scan(tmp_path)
    write_series(tmp_path, T1, Modality="CT")
    with pytest.raises(InputError, match="CT series"):
        read_scan(tmp_path)


def test_enhanced_dicom_equals_its_conversion(data):
    scan = read_scan(data / "dicom/siemens_biased")
    same_scan(scan.volume, read_scan(data / "scans/siemens_biased.nii.gz").volume)
    assert scan.protocol.echo_ms == 2.41


@pytest.mark.parametrize(
    ("patient", "folder", "kept"),
    [
        ("Li^Na", "Li_Na_2", False),
        ("Müller^Jürgen", "MuellerJuergen", False),
        ("Anon", "x_1937-04-15", False),
        ("Li^Na", "baseline", True),
        ("002_S_0295", "002_S_0295_bl", True),
    ],
)
def test_a_folder_named_after_the_patient_is_not_quoted(tmp_path, patient, folder, kept):
    paths = write_series(
        tmp_path / folder, T1, SpecificCharacterSet="ISO_IR 192", PatientName=patient
    )
    assert (read_scan(tmp_path / folder).name == folder) == kept
    paths[5].write_bytes(paths[5].read_bytes()[:300])
    with pytest.raises(InputError, match="missing or damaged") as error:
        read_scan(tmp_path / folder)
    assert (folder in str(error.value)) == kept
