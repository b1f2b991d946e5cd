import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from benchmarks import known_change
from benchmarks.spoilt_pairs import spoilt_pair
from mcigui.core.options import SIDES
from mcigui.image import template
from mcigui.image.volume import Volume
from mcigui.io.scans.read import read_scan
from mcigui.models.card import Architecture
from mcigui.models.networks.eligibility import reason_for_no_score
from mcigui.morphometry.flow import volume_ratios
from mcigui.morphometry.measure import measure
from mcigui.morphometry.measured import REGIONS
from mcigui.simulation import artefacts
from mcigui.simulation.atrophy import Anatomy, Change
from mcigui.simulation.rescan import Scanner, rescan
from tests.helpers import codes, prepared

CHANGE = Change(brain=-1.5, ventricles=12, left_hippocampus=-8, cortex=-2)


def measurement(scans, months):
    return measure(scans, [prepared(scan) for scan in scans], months)


def measured(scans, months=12):
    return measurement(scans, [0, months]).pair()


def holds(figure, truth=0):
    return figure.low <= truth <= figure.high


def percents(measurement):
    return {region: figure.percent for region, figure in measurement.change.figures.items()}


@pytest.fixture(scope="module")
def scans(head):
    rng, back = np.random.default_rng(0), Anatomy(head, prepared(head)).displacement_mm(CHANGE)
    return rescan(head, rng, Scanner()), rescan(head, rng, Scanner(), back)


@pytest.fixture(scope="module")
def forward(scans):
    return measured(scans, months=24)


def test_the_change_is_found_on_its_side_in_the_figures_and_the_map(forward):
    found = percents(forward)
    assert -2 < found["brain"] < -0.8
    assert 9 < found["ventricles"] < 14
    assert found["left_hippocampus"] < -5 < -2 < found["right_hippocampus"]
    assert found["left_hippocampus"] < found["hippocampus"] < found["right_hippocampus"]
    left, right = (forward.map.data[template.region("Hippocampus", side=s)].mean() for s in SIDES)
    assert left < right - 3
    assert forward.map.data[template.region("Lateral Ventricle")].mean() > 5
    assert not forward.findings


def test_two_years_compound_from_the_yearly_rate(forward):
    figure = forward.change.figures["ventricles"]
    assert (1 + figure.percent_per_year / 100) ** 2 == pytest.approx(1 + figure.percent / 100)


def test_swapping_the_visits_reverses_it_and_a_short_interval_has_no_rate(scans, forward):
    backward = measured(scans[::-1], months=5.9)
    for region, percent in percents(backward).items():
        assert (1 + percent / 100) * (1 + percents(forward)[region] / 100) == pytest.approx(
            1, abs=1e-4
        )
        assert backward.change.figures[region].percent_per_year is None
    assert codes(backward) == {"no_yearly_rate"}


def test_scale_blur_contrast_and_a_clipped_view_do_not_read_as_atrophy(scans, head):
    drifted = Scanner(scale=0.98, blur_mm=0.9, gamma=1.1)
    later = rescan(head, np.random.default_rng(1), drifted).cropped(np.s_[:, :, :68])
    found = measured((scans[0], later), months=None)
    assert found.change.scanner_scale_percent == pytest.approx(-2, abs=0.1)
    assert abs(percents(found)["brain"]) < 0.3
    assert max(map(abs, percents(found).values())) < 1.5
    assert codes(found) == {"no_yearly_rate", "partly_measured"}
    assert not found.map.data[..., 72:].any()


def test_without_a_skull_only_the_ventricles_are_given_and_drift_cannot_move_them(scans, forward):
    first, second = (
        scan.with_data(scan.data * prepared(scan).mask_for(scan).data) for scan in scans
    )
    found = measured((first, Volume(second.data, second.affine @ np.diag([0.98] * 3 + [1]))))
    assert codes(found) == {"scale_uncorrected", "change_withheld"}
    assert (list(found.change.figures), found.map) == (["ventricles"], None)
    assert found.change.scanner_scale_percent is None
    assert holds(found.change.figures["ventricles"], percents(forward)["ventricles"])
    assert percents(found)["ventricles"] == pytest.approx(percents(forward)["ventricles"], abs=2)


def test_a_change_of_gamma_does_not_read_as_growing_ventricles(scans, forward):
    steeper = scans[1].with_data(scans[1].data ** 1.15)
    found = percents(measured((scans[0], steeper)))
    assert found["ventricles"] == pytest.approx(percents(forward)["ventricles"], abs=1)


def test_slices_that_are_too_thick_withhold_everything_with_the_reason():
    scan = Volume(np.zeros((2, 2, 2)), np.diag([1, 1, 4, 1]))
    found = measure([scan, scan], [], [0, 12]).pair()
    assert (found.change.figures, found.map) == ({}, None)
    assert set(found.change.withheld) == set(REGIONS)
    assert set(found.change.columns().values()) == {None}
    assert "4 mm are too thick" in found.findings[0].message


@pytest.fixture(scope="module")
def brain(head):
    return prepared(head).mask_for(head).data > 0


def unchanged(scans, head):
    return measured((scans[0], rescan(head, np.random.default_rng(2), Scanner())))


def gets_a_score(found):
    network = Architecture(visits="change", head="average")
    return reason_for_no_score(network, 12, True, lambda: found.change) is None


def test_gradients_a_thicker_scalp_and_other_voxels_do_not_read_as_atrophy(head, brain):
    rng, centre = np.random.default_rng(2), head.grid.centre_mm
    swollen = artefacts.with_thicker_scalp(head, brain, 1)
    first = rescan(artefacts.in_bore(head, centre), rng, Scanner())
    second = rescan(artefacts.in_bore(swollen, centre + np.array([0, 0, 25])), rng, Scanner())
    found = measured((first, artefacts.with_voxels(second, np.array([2.2, 2.2, 2.3]))))
    assert abs(percents(found)["brain"]) < 0.3
    assert abs(percents(found)["hippocampus"]) < 1
    assert found.change.artefacts["distortion_mm"] > 0.25
    assert gets_a_score(found)


def test_a_new_lesion_is_left_out_of_the_figures_and_the_map_and_withholds_the_score(scans, head):
    place_mm = np.array([38.0, -10, 36])
    found = unchanged(scans, artefacts.with_lesion(head, place_mm, 12))
    assert codes(found) == {"new_lesion"}
    assert 5 < found.change.artefacts["lesion_ml"] < 25
    assert abs(percents(found)["brain"]) < 0.25
    assert found.map.data[tuple(((place_mm - found.map.affine[:3, 3]) / 2).astype(int))] == 0
    assert not gets_a_score(found)


def test_ghosts_widen_the_intervals_and_withhold_the_score(scans, head):
    clean, ghosted = unchanged(scans, head), unchanged(scans, artefacts.ghosted(head, 0.1, 3))
    assert set(ghosted.change.withheld) == {"hippocampus", "left_hippocampus", "right_hippocampus"}
    for region in ("brain", "ventricles"):
        one, other = clean.change.figures[region], ghosted.change.figures[region]
        assert other.high - other.low > 1.5 * (one.high - one.low)
    assert holds(clean.change.figures["brain"]) and holds(clean.change.figures["hippocampus"])
    assert (gets_a_score(clean), gets_a_score(ghosted)) == (True, False)


def test_a_spoilt_visit_is_left_out_alone_and_the_rest_give_their_own_figures(scans, head, forward):
    spoilt = rescan(artefacts.ghosted(head, 0.25, 3), np.random.default_rng(3), Scanner())
    found = measurement((scans[0], spoilt, scans[1]), [0, 12, 24])
    assert [bool(visit.left_out) for visit in found.course.visits] == [False, True, False]
    assert percents(found.pair(0, 2)) == percents(forward)
    assert (found.pair(0, 1).change.figures, found.pair(0, 1).map) == ({}, None)


def test_three_visits_are_treated_alike_and_give_each_region_a_rate(scans, head, forward):
    back = Anatomy(head, prepared(head)).displacement_mm(CHANGE.over(0.5))
    middle = rescan(head, np.random.default_rng(4), Scanner(), back)
    course = measurement((scans[0], middle, scans[1]), [0, 12, 24]).course
    shuffled = measurement((scans[1], scans[0], middle), [24, 0, 12]).course
    for region in REGIONS:
        rate, whole = course.rate(region), forward.change.figures[region]
        assert rate.percent == pytest.approx(shuffled.rate(region).percent, abs=0.005)
        assert rate.percent == pytest.approx(whole.percent_per_year, rel=0.1, abs=0.2)
    halves = [course.between("ventricles", n, n + 1).percent for n in (0, 1)]
    assert halves[0] == pytest.approx(halves[1], abs=1)
    assert course.rate("left_amygdala").high < course.rate("right_amygdala").percent


@pytest.mark.parametrize("kind", ["gradients", "scalp", "wrap"])
@pytest.mark.thorough
def test_a_real_head_with_a_scanners_effects_shows_no_change(data, kind):
    head, _ = known_change.labelled("IXI252-HH-1693")
    found = measured(
        spoilt_pair("", head, prepared(head).mask_for(head).data > 0, kind, "moderate")
    )
    assert abs(percents(found)["brain"]) < 0.25


def test_the_intervals_of_a_real_rescan_hold_zero(data):
    paths = sorted((data / "pairs/localiser_rescan").glob("*.nii.gz"))
    figures = measured([read_scan(path).volume for path in paths], 1.1).change.figures
    assert set(figures) == set(REGIONS)
    assert all(map(holds, figures.values()))
    assert abs(figures["brain"].percent) < 0.25


@pytest.mark.parametrize(
    ("subject", "kind"), [("IXI072-HH-2324", "atlas"), ("IXI211-HH-1568", "surfaces")]
)
@pytest.mark.thorough
def test_a_real_head_against_the_truth_over_its_labels(data, subject, kind):
    courses = {"AD-like": known_change.COURSES["AD-like"]}
    ((_, scans, truth),) = known_change.pairs(subject, kind, courses=courses)
    found = percents(measured(scans))
    for region, most in {"brain": 0.45, "ventricles": 1.5, "hippocampus": 1.6}.items():
        assert found[region] == pytest.approx(truth[region], abs=most)


@given(arrays(float, (3, 3), elements=st.floats(-0.3, 0.3)))
def test_the_volume_ratios_of_a_linear_field_are_its_determinants(matrix):
    field = np.tensordot(matrix, 2.0 * np.indices((3, 4, 5)), 1)
    np.testing.assert_allclose(volume_ratios(field, 2), np.linalg.det(np.eye(3) + matrix))
