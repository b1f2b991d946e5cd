import gzip
import json
import tracemalloc
from datetime import datetime
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcigui import InputError, read_scan
from mcigui.datasets.visit_times import in_visit_order
from mcigui.image.volume import Volume
from tests.helpers import codes, positions, same_scan, save

AFFINE = np.array([[0, 0, -2.0, 30], [1.5, 0, 0, -20], [0, 1.2, 0, 5], [0, 0, 0, 1]])
SMALL = Volume(np.random.default_rng(0).integers(0, 999, (12, 14, 16)).astype("f4"), AFFINE)


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        (nib.Nifti1Image, "a.nii"),
        (nib.Nifti1Image, "мозг 脳 scan.v2.nii.gz"),
        (nib.Nifti2Image, "a.nii.gz"),
        (nib.Nifti1Pair, "a.hdr"),
        (nib.Nifti1Pair, "a.img.gz"),
        (nib.Nifti2Pair, "a.img"),
        (nib.MGHImage, "a.mgz"),
        (nib.MGHImage, "a.mgh"),
        (nib.Spm2AnalyzeImage, "a.hdr"),  # with SPM's .mat beside it
    ],
)
@pytest.mark.parametrize("case", [str, str.upper, str.title])
def test_every_container_in_any_letter_case(tmp_path, kind, name, case):
    kind(SMALL.data, AFFINE).to_filename(tmp_path / name)
    for path in list(tmp_path.iterdir()):
        path.rename(tmp_path / case(path.name))
    scan = read_scan(tmp_path / case(name))
    same_scan(scan.volume, SMALL)
    assert not scan.findings


def test_scaled_big_endian_integers_with_a_fourth_axis(tmp_path):
    image = nib.Nifti1Image(SMALL.data[..., None] / 7 - 3, AFFINE, nib.Nifti1Header(endianness=">"))
    image.set_data_dtype(">i2")
    nib.save(image, tmp_path / "a.nii")
    same_scan(read_scan(tmp_path / "a.nii").volume, SMALL.with_data(SMALL.data / 7 - 3), atol=0.01)


def test_values_that_are_not_numbers_become_background(tmp_path):
    data = SMALL.data.copy()
    data[0, 0, :3] = np.nan, np.inf, -np.inf
    read = read_scan(save(tmp_path / "a.nii", SMALL.with_data(data))).volume.data
    assert not read[0, 0, :3].any()
    assert np.array_equal(read[1:], data[1:])


def test_metres_become_millimetres(tmp_path):
    image = nib.Nifti1Image(SMALL.data, np.diag([1e-3, 1e-3, 1e-3, 1]) @ AFFINE)
    image.header.set_xyzt_units("meter")
    nib.save(image, tmp_path / "a.nii")
    same_scan(read_scan(tmp_path / "a.nii").volume, SMALL)


def test_the_sform_wins_over_a_mirrored_qform(tmp_path):
    image = nib.Nifti1Image(SMALL.data, AFFINE)
    image.set_qform(np.diag([-1, 1, 1, 1]) @ AFFINE, 1, update_affine=False)
    nib.save(image, tmp_path / "a.nii")
    scan = read_scan(tmp_path / "a.nii")
    same_scan(scan.volume, SMALL)
    assert codes(scan, "warning") == {"qform_conflict"}


@pytest.mark.parametrize(
    ("kind", "name"), [(nib.AnalyzeImage, "a.hdr"), (nib.Nifti1Image, "a.nii")]
)
def test_a_header_without_orientation_says_so(tmp_path, kind, name):
    kind(SMALL.data, None).to_filename(tmp_path / name)
    assert codes(read_scan(tmp_path / name), "warning") == {"left_right_unknown"}


def nifti(data=SMALL.data, affine=AFFINE):
    image = nib.Nifti1Image(data, None)
    image.header.set_sform(affine, 1)
    return image.to_bytes()


def bad_checksum():
    packed = bytearray(gzip.compress(nifti(), 0))
    packed[5000] ^= 0xFF
    return bytes(packed)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.nii", None, "no such file"),
        ("a.nii", b"", "empty"),
        ("a.nii", b"subject,age\n" * 99, "not a scan"),
        ("a.txt", b"subject,age\n" * 99, "not a NIfTI"),
        ("a.nii.gz", b"subject,age\n" * 99, "damaged"),
        ("a.nii", nifti()[:-100], "truncated"),
        ("a.nii.gz", gzip.compress(nifti())[:-100], "truncated"),
        ("a.nii.gz", bad_checksum(), "damaged"),
        ("a.hdr", nifti()[:348], ".img file"),
        ("a.nii", nifti(np.zeros((4, 4, 4, 3), "f4")), "time series of 3"),
        ("a.nii", nifti(np.zeros((64, 64), "f4")), "flat"),
        ("a.nii", nifti(np.zeros((4, 4, 4), "c8")), "complex"),
        ("a.nii", nifti(affine=np.diag([1, 1, 0, 1])), "independent axes"),
        ("a.nii", nifti(affine=np.diag([1, 1, 40, 1])), "voxels of 1 x 1 x 40 mm"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gets_one_sentence_with_its_name_and_the_cause(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=rf"^{name}: [^\n]*{cause}[^\n]*\.$"):
        read_scan(tmp_path / name)


def test_a_huge_header_is_refused_before_anything_is_allocated(tmp_path):
    header = nib.Nifti1Header()
    header.set_data_shape((2000, 2000, 2000))
    (tmp_path / "a.nii").write_bytes(header.binaryblock + bytes(400))
    tracemalloc.start()
    with pytest.raises(InputError, match="past the limit"):
        read_scan(tmp_path / "a.nii")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5e6


def test_dates_come_from_sidecars_tables_and_adni_folders(tmp_path):
    path = save(tmp_path / "sub-1/ses-a/anat/sub-1_ses-a_T1w.nii.gz", SMALL)
    assert read_scan(path).acquired is None
    sidecar = {"AcquisitionDateTime": "2020-01-02T10:00:00.5Z", "EchoTime": 0.003}
    path.with_name("sub-1_ses-a_T1w.json").write_text(json.dumps(sidecar))
    assert read_scan(path).acquired.date() == datetime(2020, 1, 2).date()
    assert read_scan(path).protocol.echo_ms == 3
    table = "session_id\tacq_time\r\nses-b\tn/a\r\nses-a\t1921-03-04T09:00:00\r\n"
    (tmp_path / "sub-1/sub-1_sessions.tsv").write_text(table, encoding="utf-8-sig")
    assert read_scan(path).acquired == datetime(1921, 3, 4)
    adni = "002_S_0001/MPR/2006-04-18_08_20_30.0/I1/ADNI_Br_20070319113623975_S1_I1.nii"
    assert read_scan(save(tmp_path / adni, SMALL)).acquired == datetime(2006, 4, 18, 8, 20, 30)


@given(st.integers(0, 99), st.integers(1, 99), st.sampled_from(["s1_m{}.nii", "ses-{:02}/T1.nii"]))
def test_visits_are_ordered_by_number_and_not_as_text(month, gap, pattern):
    pair = Path(pattern.format(month)), Path(pattern.format(month + gap))
    assert in_visit_order(*pair) == in_visit_order(*pair[::-1]) == pair


def test_visits_are_ordered_by_words_and_never_guessed():
    for names in (
        ("s_sc", "s_m6"),
        ("visit1", "followup"),
        ("t0", "fu"),
        ("s_baselineT1", "s_12m"),
    ):
        first, second = map(Path, names)
        assert in_visit_order(second, first) == (first, second)
    assert in_visit_order(Path("old"), Path("new")) is None


@pytest.mark.parametrize(
    "name", ["mniLR.nii.gz", "mniRL.nii.gz", "avg152T1_LR_nifti2.nii.gz", "air.hdr"]
)
def test_the_letter_l_is_on_the_left(data, name):
    volume = read_scan(data / "formats" / name).volume
    x = positions(volume)[volume.data >= 0.995 * volume.data.max(), 0]
    assert 0 < np.sum(x < 0) < 0.8 * np.sum(x > 0)  # an L takes less ink than an R


@pytest.mark.parametrize("name", [".mgz", "_4d_singleton.nii.gz", "_qform_flipped.nii.gz"])
def test_derived_copies_equal_their_original(data, name):
    scan = read_scan(data / f"formats/derived_head{name}")
    same_scan(scan.volume, read_scan(data / "scans/siemens_normalised.nii.gz").volume)
    assert codes(scan) == ({"qform_conflict"} if "qform" in name else set())


def test_a_name_that_disagrees_with_the_compression_is_refused_as_that(tmp_path):
    plain, packed = save(tmp_path / "a.nii", SMALL), save(tmp_path / "b.nii.gz", SMALL)
    with pytest.raises(InputError, match="name says that it is compressed, but it is not"):
        read_scan(plain.rename(tmp_path / "a.nii.gz"))
    with pytest.raises(InputError, match="compressed, but its name does not say so"):
        read_scan(packed.rename(tmp_path / "b.nii"))
