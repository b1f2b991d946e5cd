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


ORIGINAL = ["ORIGINAL", "PRIMARY", "M", "ND"]


@pytest.mark.parametrize(
    ("wanted", "other"),
    [
        ({"description": "MPRAGE"}, {"description": "MPRAGE repeat"}),
        ({"description": "Sag IR-SPGR"}, {"description": "Accelerated Sag IR-SPGR"}),
        ({"description": "MPRAGE"}, {"description": "MPRAGE_MPR_Cor"}),
        ({"ImageType": [*ORIGINAL, "NORM"]}, {"ImageType": ORIGINAL}),
        ({"ImageType": ORIGINAL}, {"ImageType": ["DERIVED", "SECONDARY"]}),
        (
            {"description": "mp2rage_UNI_Images", "ImageType": ["DERIVED", "PRIMARY", "M", "UNI"]},
            {"description": "mp2rage_INV2", "ImageType": ORIGINAL},
        ),
        ({"description": "mp2rage_UNI_Images"}, {"description": "mp2rage_T1_Images"}),
        ({"description": "mp2rage"}, {"description": "mp2rage", "InversionTime": 2500}),
        ({"description": "T1 pre gad"}, {"description": "T1 MPRAGE +C"}),
        ({"ContrastBolusAgent": "NONE"}, {"ContrastBolusAgent": "Gadobutrol"}),
        (
            {"description": "Sag 3D BRAVO", "ProtocolName": "Brain DTI"},
            {"description": "Ax FLAIR", "ProtocolName": "Brain DTI"},
        ),
    ],
)
def test_the_plain_t1_is_taken_though_it_comes_later(tmp_path, wanted, other):
    write_series(tmp_path, OTHER, number=1, **other)
    write_series(tmp_path, T1, number=2, **wanted)
    same_scan(read_scan(tmp_path).volume, T1)


def test_of_two_like_t1s_the_first_is_taken_and_one_file_chooses_the_other(tmp_path):
    write_series(tmp_path, T1, "MPRAGE", 5)
    paths = write_series(tmp_path, OTHER, "MPRAGE", 6)
    scan = read_scan(tmp_path)
    same_scan(scan.volume, T1)
    assert "of its 2 T1 series, series 5 'MPRAGE' was taken" in scan.findings[0].message
    same_scan(read_scan(paths[7]).volume, OTHER)


def test_t1s_of_two_days_in_one_folder_are_listed(tmp_path):
    write_series(tmp_path, OTHER, "MPRAGE", 5)
    write_series(tmp_path, T1, "MPRAGE", 6, AcquisitionDate="20210101")
    with pytest.raises(InputError, match=r"several days.*series 5 'MPRAGE' .*series 6 'MPRAGE'"):
        read_scan(tmp_path)


def test_echoes_are_combined_by_their_root_mean_square(tmp_path):
    for echo, volume in enumerate((T1, T1.with_data(2 * T1.data)), 1):
        write_series(tmp_path, volume, number=echo, SeriesInstanceUID="1.2.3", EchoNumbers=echo)
    same_scan(read_scan(tmp_path).volume, T1.with_data(abs(T1.data) * 2.5**0.5), rtol=1e-5)


def test_a_post_contrast_scan_that_is_given_alone_is_read_with_a_warning(tmp_path):
    write_series(tmp_path, T1, ContrastBolusAgent="Gadobutrol")
    assert [(f.level, f.code) for f in read_scan(tmp_path).findings] == [
        ("warning", "contrast_agent")
    ]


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
