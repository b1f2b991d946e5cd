from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nibabel import orientations

from benchmarks import known_change
from mcigui.core.errors import InputError
from mcigui.image import template
from mcigui.image.volume import Grid, Volume, dice
from mcigui.io.scans.read import read_scan
from mcigui.morphometry.labels.labelled import label_scan
from mcigui.morphometry.labels.placement import place_labels
from mcigui.morphometry.labels.prediction import predict_shares
from mcigui.morphometry.labels.table import LABELS, MAIN_REGIONS, REGION_LABELS
from mcigui.morphometry.measure import measure
from mcigui.morphometry.regions import find_regions
from mcigui.morphometry.visits import AlignedVisits
from mcigui.simulation import lesions
from mcigui.simulation.atrophy import Anatomy, Change
from mcigui.simulation.rescan import Scanner, rescan
from tests.helpers import codes, positions, prepared


def labelled(volume):
    return label_scan(volume, prepared(volume))


def mask_of(found, region):
    return np.isin(found.labels.data, REGION_LABELS[region])


@pytest.fixture(scope="module")
def whole(head):
    return labelled(head)


def test_every_label_is_found_on_the_scans_grid_and_on_its_side(head, whole):
    assert whole.labels.data.shape == head.data.shape
    np.testing.assert_array_equal(whole.labels.affine, head.affine)
    assert set(np.unique(whole.labels.data)) == {0, *LABELS}
    x = positions(head)[..., 0]
    for number, label in LABELS.items():
        if label.side:
            assert (x[whole.labels.data == number].mean() < 0) == (label.side == "left")
    assert (whole.findings, whole.volumes.withheld) == ((), {})


def test_the_numbers_and_names_are_freesurfers():
    assert {n: LABELS[n].freesurfer_name for n in (16, 17, 44, 1006, 2015)} == {
        16: "Brain-Stem",
        17: "Left-Hippocampus",
        44: "Right-Inf-Lat-Vent",
        1006: "ctx-lh-entorhinal",
        2015: "ctx-rh-middletemporal",
    }


@pytest.mark.parametrize(
    ("region", "in_atlas", "least"),
    [
        ("hippocampus", "Hippocampus", 0.75),
        ("thalamus", "Thalamus", 0.75),
        ("putamen", "Putamen", 0.75),
        ("fusiform", "Fusiform", 0.5),
        ("middle_temporal", "Middle Temporal", 0.5),
        ("entorhinal", "Entorhinal", 0.45),
    ],
)
def test_the_template_is_labelled_like_its_atlas(head, whole, region, in_atlas, least):
    atlas = Volume(template.region(in_atlas), prepared(head).transform @ template.GRID.affine)
    assert dice(mask_of(whole, region), atlas.resampled(head.grid).data > 0.5) > least


def test_a_volume_is_the_count_of_its_voxels(whole):
    for region in REGION_LABELS:
        counted = mask_of(whole, region).sum() * whole.labels.grid.voxel_ml
        assert whole.volumes.ml[region] == pytest.approx(counted, abs=1e-3)
    assert 0.7 < whole.volumes.ml["brain"] / whole.volumes.ml["intracranial"] < 0.9


@pytest.fixture(scope="module")
def prediction(head):
    return predict_shares(prepared(head).corrected(head), prepared(head).transform)


@given(st.permutations(range(3)), st.lists(st.sampled_from([1, -1]), min_size=3, max_size=3))
def test_the_axis_order_does_not_matter(head, prediction, axes, signs):
    aligned, coarse = prepared(head), head.binned(4)
    order = np.column_stack([axes, signs])
    turned = Volume(
        orientations.apply_orientation(coarse.data, order),
        coarse.affine @ orientations.inv_ornt_aff(order, coarse.data.shape),
    )
    first, second = (place_labels(v, aligned, prediction).canonical() for v in (coarse, turned))
    assert (first.data == second.data)[first.data > 0].mean() > 0.99


def test_finer_voxels_get_finer_labels_and_the_same_volumes(head, whole):
    source = template.load("t1_1mm")
    shrunk = Volume(source.data, np.diag([0.9, 0.9, 0.9, 1]) @ source.affine)
    fine = shrunk.resampled(Grid.around(head.grid.centre_mm, (168, 204, 176), 1.0))
    at_1mm, at_2mm = labelled(fine), labelled(fine.binned(2))
    assert at_1mm.labels.data.shape == fine.data.shape
    for region in ("left_hippocampus", "right_hippocampus", "ventricles", "brain"):
        assert at_1mm.volumes.ml[region] == pytest.approx(at_2mm.volumes.ml[region], rel=0.03)
    enlarged = at_2mm.labels.resampled(fine.grid, nearest=True).data
    spreads = [fine.data[labels == 2].std() for labels in (at_1mm.labels.data, enlarged)]
    assert spreads[0] < 0.9 * spreads[1]


def test_planted_atrophy_shows_on_its_side_and_leaves_the_head_size(head):
    rng, change = np.random.default_rng(0), Change(-4, 30, left_hippocampus=-25)
    back = Anatomy(head, prepared(head)).displacement_mm(change)
    before, after = (labelled(rescan(head, rng, Scanner(), d)).volumes.ml for d in (None, back))
    # This simulator shrinks the whole lobe, and the labeller then overshoots: see docs/anatomy.md.
    assert 0.85 < (1 - after["left_hippocampus"] / before["left_hippocampus"]) / 0.25 < 1.25
    assert after["right_hippocampus"] == pytest.approx(before["right_hippocampus"], rel=0.05)
    assert after["intracranial"] == pytest.approx(before["intracranial"], rel=0.01)


def test_a_region_that_is_partly_out_of_view_gets_no_volume(head, whole):
    clipped = labelled(head.cropped(np.s_[:, :, :72])).volumes
    for region in ("intracranial", "brain", "cortex", "left_superior_frontal"):
        assert clipped.withheld[region] == "part of it is out of view"
        assert region not in clipped.ml
    for region in ("hippocampus", "ventricles", "cerebellum"):
        assert clipped.ml[region] == pytest.approx(whole.volumes.ml[region], rel=0.04)


def test_a_stripped_scan_has_volumes_but_no_head_size(head, whole):
    stripped = labelled(head.with_data(head.data * prepared(head).mask_for(head).data)).volumes
    assert stripped.withheld == {"intracranial": "the skull was removed from the scan"}
    for region in ("hippocampus", "brain"):
        assert stripped.ml[region] == pytest.approx(whole.volumes.ml[region], rel=0.04)


def test_thick_slices_leave_only_the_large_regions(head):
    thick = labelled(known_change.in_slices(head, 4)).volumes
    assert set(thick.ml) == {"intracranial", "brain", "ventricles"}
    assert thick.withheld["hippocampus"] == "slices of 4 mm are too thick"


def test_ventricles_of_250_ml_are_labelled(head, whole):
    brain, ventricles = prepared(head).mask_for(head).data > 0, mask_of(whole, "ventricles")
    large = lesions.large_ventricles(head, brain, mask_of(whole, "lateral_ventricle"), 250)
    found = labelled(lesions.with_fluid(head, large, ventricles, np.random.default_rng(0)))
    assert dice(mask_of(found, "ventricles"), large) > 0.9
    assert found.volumes.ml["ventricles"] == pytest.approx(250, rel=0.1)


def test_labels_that_are_probably_wrong_give_no_volumes_and_no_change(head, whole):
    aligned, shift = prepared(head), np.eye(4)
    shift[:3, 3] = 0, 25, 30
    found = label_scan(head, replace(aligned, transform=aligned.transform @ shift, cache_key=""))
    assert codes(found, "warning") == {"labelling"}
    assert not found.volumes.ml
    assert set(found.volumes.withheld) >= set(MAIN_REGIONS)
    change = measure([head] * 2, [aligned] * 2, [0, 12], [whole, found]).pair().change
    assert not change.figures
    assert "probably wrong" in change.withheld["hippocampus"]


def test_corrected_labels_give_the_volumes_in_any_axis_order(head, whole):
    edited = np.where(whole.labels.data == 18, 17, whole.labels.data).astype(np.float32)
    found = label_scan(head, prepared(head), Volume(edited.T, head.affine[:, [2, 1, 0, 3]]))
    np.testing.assert_array_equal(found.labels.data, edited)
    joined = whole.volumes.ml["left_hippocampus"] + whole.volumes.ml["left_amygdala"]
    assert found.volumes.ml["left_hippocampus"] == pytest.approx(joined, abs=1e-3)
    assert found.volumes.source == "corrected"


def test_one_visits_correction_decides_the_regions_of_the_change(head, whole):
    erased = whole.labels.with_data(np.where(whole.labels.data == 17, 0, whole.labels.data))
    corrected = label_scan(head, prepared(head), erased)
    regions = find_regions([whole, corrected], AlignedVisits([head] * 2, [prepared(head)] * 2))
    assert not regions.share("left_hippocampus").any()
    assert regions.share("right_hippocampus").any()


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda labels: labels.cropped(np.s_[1:, :, :]), "not on the scan's grid"),
        (lambda labels: labels.with_data(labels.data / 2), "not in the colour table"),
        (lambda labels: labels.with_data(np.roll(labels.data, 4, 1)), "another scan's"),
        (lambda labels: labels.with_data(labels.data[::-1]), "sides swapped"),
    ],
)
def test_labels_that_are_not_the_scans_are_refused(head, whole, spoil, words):
    with pytest.raises(InputError, match=words):
        label_scan(head, prepared(head), spoil(whole.labels))


def test_cached_labels_are_the_same_without_the_network(head, whole, monkeypatch):
    monkeypatch.delattr("mcigui.morphometry.labels.network.predict")
    again = labelled(head)
    np.testing.assert_array_equal(again.labels.data, whole.labels.data)
    assert (again.volumes, again.measures) == (whole.volumes, whole.measures)


def test_an_unseen_real_head_against_its_reference_labels(data):
    head, reference = known_change.labelled("IXI383-HH-2099")
    found = labelled(head)
    assert dice(mask_of(found, "hippocampus"), reference["hippocampus"]) > 0.8
    assert dice(mask_of(found, "ventricles"), reference["ventricles"]) > 0.92


def test_a_bias_field_does_not_change_the_volumes(data):
    biased, even = (
        labelled(read_scan(data / f"scans/siemens_{kind}.nii.gz").volume).volumes.ml
        for kind in ("biased", "normalised")
    )
    for region in ("hippocampus", "ventricles", "brain", "intracranial"):
        assert biased[region] == pytest.approx(even[region], rel=0.03)
