"""Each scan of shared/data/README.md gives what that page expects."""

import shutil

import numpy as np
import pytest
from scipy import ndimage

import mcigui
from mcigui.image import template
from mcigui.image.volume import Grid, Volume, correlation, dice
from mcigui.io.scans.read import read_scan
from mcigui.preprocess.pair_checks import check_pair
from mcigui.preprocess.pipeline import preprocess_scan
from mcigui.runtime.parallel import each
from mcigui.simulation.rescan import Scanner, degrade, random_motion
from tests.helpers import codes, prepared, same_scan

# ANTs' affine result at its defaults, from benchmarks/preprocess_quality.py.
PEER = {
    "scans/philips_mprage": (0.952, set()),
    "scans/siemens_biased": (0.941, set()),
    "scans/siemens_normalised": (0.943, set()),
    "scans/coronal_3mm": (0.957, {"thick_slices"}),
    "pairs/ms_patient01/study1_T1W": (0.948, {"thick_slices", "clipped"}),
    "pairs/ms_patient01/study2_T1W": (0.957, {"thick_slices"}),
}


def load(data, name):
    scan = read_scan(data / f"{name}.nii.gz")
    return scan, preprocess_scan(scan)


def reference(data, name):
    stem = name.removeprefix("scans/").removeprefix("pairs/").replace("/", "_").removesuffix("_T1W")
    return read_scan(data / f"scans/masks/{stem}.nii.gz").volume


def pair_of(data, first, second):
    return check_pair(*zip(load(data, first), load(data, second), strict=True))


@pytest.mark.parametrize("name", PEER)
def test_masks_and_alignment_match_the_peer(data, name):
    scan, result = load(data, name)
    peer_correlation, expected = PEER[name]
    assert codes(result) == expected
    assert dice(result.mask_for(scan.volume).data, reference(data, name).data) >= 0.95
    assert correlation(result.mni.data, template.brain().data) >= peer_correlation - 0.015


@pytest.mark.thorough
def test_every_fifth_ixi_scan_passes(data):
    """All 135 take five minutes, so benchmarks/preprocess_quality.py runs the rest."""

    def measure(path):
        scan = read_scan(path)
        result = preprocess_scan(scan, cached=False)
        mask = read_scan(data / "ixi/masks" / path.name).volume.data
        return result.status, dice(result.mask_for(scan.volume).data, mask)

    statuses, overlaps = zip(*each(measure, sorted(data.glob("ixi/t1/*"))[::5]), strict=True)
    assert len(statuses) == 27
    assert set(statuses) == {"ok"}
    assert min(overlaps) >= 0.95


@pytest.mark.parametrize(
    ("seed", "scanner"),
    [*enumerate([Scanner(bias=0.4), Scanner(gamma=0.5), Scanner(gamma=1.6), Scanner(noise=0.12)])],
)
@pytest.mark.parametrize("name", ["scans/philips_mprage", "scans/coronal_3mm"])
def test_other_scanners_tilts_origins_and_fields_of_view(data, name, seed, scanner):
    rng = np.random.default_rng(seed)
    head, mask = (v.binned(2.2) for v in (load(data, name)[0].volume, reference(data, name)))
    motion = random_motion(rng, 45, 0, head.grid.centre_mm)
    motion = motion @ motion if np.trace(motion[:3, :3]) > 2.84 else motion  # at least 23 degrees
    grid = Grid.around(head.grid.centre_mm - (0, 0, 40), (140, 140, 180), 2).moved(motion)
    far = Grid.around(rng.uniform(-300, 300, 3), grid.shape, 2).affine
    scan = degrade(Volume(head.resampled(grid).data, far), rng, scanner)
    result = prepared(scan)
    assert result.status != "failed"
    assert dice(result.mask_for(scan).data, mask.resampled(grid).data > 0.5) >= 0.95
    assert correlation(result.mni.data, load(data, name)[1].mni.data) > 0.97


def test_dicom_and_nifti_give_one_result(data, tmp_path):
    shutil.unpack_archive(data / "dicom/philips_mprage.tar.xz", tmp_path, filter="data")
    scan, result = load(data, "scans/philips_mprage")
    dicom = read_scan(tmp_path)
    # dcm2niix applies a private Philips scale on top of the standard one.
    same_scan(*(v.with_data(v.data / v.data.max()) for v in (dicom.volume, scan.volume)), rtol=1e-5)
    assert correlation(preprocess_scan(dicom).mni.data, result.mni.data) > 0.999


def test_a_strong_bias_field_is_removed(data):
    biased, even = (load(data, f"scans/siemens_{n}")[1].mni.data for n in ("biased", "normalised"))
    both = (biased > 0) & (even > 0)
    assert correlation(biased[both], even[both]) > 0.97


def test_a_stripped_scan_loses_no_brain(data):
    scan, result = load(data, "scans/IXI363_already_stripped")
    assert codes(result) == {"already_stripped"}
    assert result.mask_for(scan.volume).data[scan.volume.data > 0].all()
    whole = next(data.glob("ixi/t1/IXI363*")).name.removesuffix(".nii.gz")
    assert pair_of(data, "scans/IXI363_already_stripped", f"ixi/t1/{whole}").likeness > 0.9


@pytest.mark.parametrize("change", ["spline", "noise", "z-score", "one negative voxel"])
def test_a_stripped_scan_whose_background_is_not_zero(data, change):
    volume = load(data, "scans/IXI363_already_stripped")[0].volume.binned(2.2)
    values, brain = volume.data.copy(), volume.data > 0
    values[0, 0, 0] = -1
    values = {
        "spline": ndimage.shift(values, 0.3),
        "noise": values + np.random.default_rng(0).normal(0, 1, brain.shape).astype("f4"),
        "z-score": brain * (values - values[brain].mean()) / values[brain].std(),
    }.get(change, values)
    result = prepared(volume.with_data(values))
    assert codes(result) == {"already_stripped"}
    assert dice(result.mask_for(volume.with_data(values)).data, brain) > 0.93


@pytest.mark.parametrize(("level", "may_fail"), [(0.2, False), (0.45, True)])
def test_a_noisy_scan_is_masked_well_or_refused(data, level, may_fail):
    head = read_scan(data / "ixi/t1/IXI012-HH-1211.nii.gz").volume
    mask = read_scan(data / "ixi/masks/IXI012-HH-1211.nii.gz").volume.data > 0
    noise = np.random.default_rng(0).normal(0, level * np.median(head.data[mask]), mask.shape)
    result = prepared(head.with_data((head.data + noise).astype("f4")))
    if not (may_fail and result.status == "failed"):
        assert result.status == "ok"
        assert dice(result.mask_for(head).data, mask) > 0.95


def test_the_repositioned_head_is_aligned_correctly(data):
    pair = pair_of(data, "pairs/repositioned/HFS", "pairs/repositioned/HFDL")
    assert pair.likeness > 0.85
    assert "clipped" in codes(load(data, "pairs/repositioned/HFDL")[1], "warning")


def test_one_acquisition_with_two_bias_fields_is_the_same_scan(data):
    pair = pair_of(data, "scans/siemens_biased", "scans/siemens_normalised")
    assert codes(pair, "failed") == {"same_scan"}


def test_two_people_are_told_apart(data):
    pair = pair_of(data, "ixi/t1/IXI012-HH-1211", "ixi/t1/IXI014-HH-1236")
    assert codes(pair, "failed") == {"different_people"}


@pytest.mark.parametrize(
    "name", ["mniLR.nii.gz", "mniRL.nii.gz", "avg152T1_LR_nifti2.nii.gz", "avg152T1.img"]
)
def test_average_brains_are_known_to_be_aligned(data, name):
    result = preprocess_scan(read_scan(data / "formats" / name))
    assert result.status != "failed"
    assert "already_aligned" in codes(result)
    assert ("left_right_unknown" in codes(result)) == name.endswith(".img")


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("nibabel_example4d.nii.gz", "time series"),
        ("nibabel_anatomical.nii", "only part of a brain"),
        ("not_a_brain_fruit.nii.gz", "no brain"),
    ],
)
def test_what_is_not_a_whole_brain_is_refused(data, tmp_path, name, cause):
    (outcome,) = mcigui.preprocess_files(data / "formats" / name, tmp_path)
    assert outcome.status == "failed"
    (reason,) = outcome.reasons
    assert name in reason
    assert cause in reason
    assert not (outcome.folder / "mni.nii.gz").exists()
