"""The per-scan figures, on a head made from the template with simulated artefacts."""

import numpy as np
import pytest
from scipy import ndimage

from mcigui.image import template
from mcigui.image.volume import Grid, Volume
from mcigui.io.scans.read import read_scan
from mcigui.preprocess.artefacts import ARTEFACT_WORDS, measure_artefacts
from mcigui.preprocess.pipeline import preprocess_scan
from mcigui.preprocess.preprocessed import Preprocessed
from mcigui.simulation.artefacts import ghosted, nodded, wrapped
from mcigui.simulation.example import HEAD_SCALE
from mcigui.simulation.rescan import Scanner, degrade
from tests.helpers import positions, prepared


def scanned(head, noise=0.015):
    return degrade(head, np.random.default_rng(0), Scanner(noise=noise, bias=0))


@pytest.fixture(scope="module")
def roomy(head):
    """With as much air round it as a scanner leaves, and sharp skin in place of the average's."""
    head = head.resampled(Grid.around(head.grid.centre_mm, (100, 124, 108), 2.0))
    to_head = np.diag([HEAD_SCALE] * 3 + [1]) @ template.GRID.affine
    brain = Volume(template.mask(), to_head).resampled(head.grid).data > 0.5
    outside_mm = ndimage.distance_transform_edt(~brain, 2.0)
    scalp = np.percentile(head.data[brain], 85) * np.clip((16 - outside_mm) / 2, 0, 1)
    return head.with_data(np.where(outside_mm < 8, head.data, scalp).astype(np.float32))


@pytest.fixture(scope="module")
def aligned(roomy):
    return prepared(scanned(roomy))


@pytest.fixture(scope="module")
def brain(roomy, aligned):
    return aligned.mask_for(roomy).data > 0


@pytest.fixture(scope="module")
def clean(roomy, aligned):
    return measure_artefacts(scanned(roomy), aligned)


def test_a_clean_scan_has_all_four_figures_and_they_are_low(clean):
    assert list(clean) == list(ARTEFACT_WORDS)[:4]
    assert clean["ghosting"] < 0.005 and clean["wrap_around"] == 0


def test_noise_is_read_at_its_size_and_is_not_taken_for_a_ghost(roomy, brain, aligned):
    sd = 0.06 * np.percentile(roomy.data[brain], 85)
    real, imaginary = np.random.default_rng(0).normal(0, sd, (2, *roomy.data.shape))
    figures = measure_artefacts(roomy.with_data(np.hypot(roomy.data + real, imaginary)), aligned)
    assert figures["noise"] == pytest.approx(0.06, rel=0.15)
    assert figures["ghosting"] < 0.015


def test_a_nod_raises_motion(roomy, aligned, clean):
    moved = nodded(roomy, np.array([3, 0, 0]), np.array([0, 2, 3]), 0.6)
    figures = measure_artefacts(scanned(moved), aligned)
    assert figures["motion"] > 1.5 * clean["motion"]
    assert figures["noise"] == pytest.approx(clean["noise"], rel=0.2)


@pytest.mark.parametrize(("copies", "axis"), [(2, 0), (3, 1), (4, 2)])
def test_a_ghost_is_read_at_its_strength(roomy, aligned, copies, axis):
    figures = measure_artefacts(scanned(ghosted(roomy, 0.06, copies, axis)), aligned)
    assert figures["ghosting"] == pytest.approx(0.06, rel=0.3)


def test_a_fold_counts_even_when_padded_and_a_cut_does_not(roomy, brain, aligned):
    folded = scanned(wrapped(roomy, brain, 6))
    area = measure_artefacts(folded, aligned)["wrap_around"]
    assert area > 20
    shift = np.eye(4)
    shift[1, 3] = -6
    padded = Volume(np.pad(folded.data, ((0, 0), (6, 6), (0, 0))), folded.affine @ shift)
    assert measure_artefacts(padded, aligned)["wrap_around"] == pytest.approx(area, rel=0.2)

    levels = np.flatnonzero(brain.any(axis=(0, 1)))
    cut = scanned(roomy).cropped(np.s_[:, :, levels[0] - 3 : levels[-1] + 4])
    assert measure_artefacts(cut, aligned)["wrap_around"] == 0
    slab = scanned(roomy).cropped(np.s_[:, :, levels[8] : levels[-8]])
    assert "wrap_around" not in measure_artefacts(slab, aligned)


def test_axis_order_and_intensity_scale_do_not_matter(roomy, brain, aligned):
    scan = scanned(wrapped(ghosted(roomy, 0.04), brain, 10))
    reorder = np.eye(4)[:, [2, 0, 1, 3]]
    reorder[2] = -1, 0, 0, scan.data.shape[2] - 1
    other = Volume(scan.data.transpose(2, 0, 1)[::-1] / 512 - 3, scan.affine @ reorder)
    expected = measure_artefacts(scan, aligned)
    assert measure_artefacts(other, aligned) == pytest.approx(expected, rel=0.01)


def test_defacing_changes_little(roomy, aligned, clean):
    scan, (_, y, z) = scanned(roomy), np.moveaxis(positions(roomy), -1, 0)
    defaced = scan.with_data(scan.data * ((y < 40) | (z > -25)))
    assert measure_artefacts(defaced, aligned) == pytest.approx(clean, abs=0.002)


def test_what_a_scan_cannot_show_is_absent(roomy, brain, aligned, clean):
    scan, is_head = scanned(roomy), roomy.smoothed(2).data > 0.1 * roomy.data[brain].mean()
    masked = measure_artefacts(scan.with_data(scan.data * is_head), aligned)
    assert masked == pytest.approx({"noise": clean["noise"], "wrap_around": 0}, rel=0.05)

    stripped = scan.with_data(scan.data * brain)
    figures = measure_artefacts(stripped, prepared(stripped))
    assert figures == pytest.approx({"noise": clean["noise"]}, rel=0.1)

    mp2rage_air = np.random.default_rng(0).uniform(0, roomy.data[brain].max(), scan.data.shape)
    uni = scan.with_data(np.where(is_head, scan.data, mp2rage_air))
    assert list(measure_artefacts(uni, aligned)) == ["noise"]

    assert measure_artefacts(scan, Preprocessed((), np.eye(4))) == {}
    assert measure_artefacts(scan.with_data(scan.data * 0), aligned) == {}


def test_a_real_slab_with_a_masked_background_is_not_taken_for_a_fold(ms_pair):
    scan = read_scan(ms_pair[1])
    figures = measure_artefacts(scan.volume, preprocess_scan(scan))
    assert figures == {"noise": pytest.approx(0.02, abs=0.01), "wrap_around": 0}
