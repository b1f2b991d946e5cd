"""The person's labels in the ranked regions, the quality-control picture and the report."""

from dataclasses import replace
from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from mcigui.core.bundled import STARTER
from mcigui.image import template
from mcigui.image.volume import Volume
from mcigui.models.card import read_card
from mcigui.models.networks.heatmaps import rank_regions
from mcigui.morphometry.labels.in_maps import in_map_space, labels_on
from mcigui.morphometry.measured import Figure, MeasuredChange
from mcigui.preprocess.preprocessed import Preprocessed
from mcigui.report.alignment import alignment_picture
from mcigui.report.close_ups import LEGEND, PANEL
from mcigui.report.subject import subject_page
from tests.labelled_by_hand import BOXES, boxes, result_of, visit


def picture_of(labels, to_scan):
    """Only the left hippocampus is bright."""
    scan = labels.with_data(np.float32(labels.data == 17))
    return alignment_picture(scan, Preprocessed((), to_scan), scan, labels)


def test_regions_are_ranked_by_the_persons_labels_without_white_matter():
    labels = labels_on(in_map_space(*boxes((40, -25, 15))), template.GRID)
    heat = np.select([labels == 2, labels == 4, labels == 16], [0.9, 0.5, 0.2])
    heat = Volume(heat, template.GRID.affine)
    ventricle, *stem = rank_regions(heat, labels)
    assert (ventricle.region, ventricle.side) == ("Lateral ventricle", "left")
    assert ventricle.share == pytest.approx(1 / (9 + 1 + 0.25))
    np.testing.assert_allclose(ventricle.peak_mni_mm, BOXES[4], atol=6)
    assert {(half.region, half.side) for half in stem} == {
        ("Brain stem", s) for s in ("left", "right")
    }
    assert rank_regions(heat)[0].region == "Caudate"


def test_each_hippocampus_is_outlined_in_the_middle_of_its_own_views():
    pixels = np.asarray(Image.open(BytesIO(picture_of(*boxes((40, -25, 15))))))
    for column, is_left in enumerate((True, True, False, False)):
        panel = pixels[:PANEL, column * PANEL : (column + 1) * PANEL]
        outline = np.argwhere((panel == LEGEND["hippocampus"]).all(axis=-1))
        np.testing.assert_allclose(outline.mean(axis=0), PANEL / 2, atol=10)
        assert (panel[PANEL // 2, PANEL // 2, 0] > 100) == is_left
    assert (pixels[PANEL : 2 * PANEL, :PANEL] == LEGEND["lateral ventricle"]).all(axis=-1).any()


@pytest.mark.parametrize("miss_mm", [0, 400, -400])
def test_labels_that_found_nothing_still_get_a_picture(miss_mm):
    labels, to_scan = boxes()
    to_scan[:3, 3] += miss_mm
    picture = Image.open(BytesIO(picture_of(labels.with_data(labels.data * 0), to_scan)))
    assert picture.width == 4 * PANEL
    assert not (np.asarray(picture)[: 3 * PANEL] == LEGEND["hippocampus"]).all(axis=-1).any()


def test_the_report_leads_with_volumes_and_curves_then_change_then_score():
    part = replace(visit(), picture_png=picture_of(*boxes()))
    change = MeasuredChange(
        figures={"brain": Figure(percent=-1, percent_per_year=-1, baseline_ml=1)}
    )
    result = result_of(part, part, age=70, sex="F")
    result = replace(result, change=change, card=read_card(STARTER), score=0.42)
    result = replace(result, norms=result.norms.model_copy(update={"description": "<b>Ours</b>"}))
    page = subject_page(result, "report.html").decode()
    parts = "<td>3.21</td>", "Centile curves", "&lt;b&gt;Ours", "Measured change", "<b>0.42</b>"
    places = [page.index(text) for text in parts]
    assert places == sorted(places)
    assert "sex and intracranial volume. &lt;b&gt;Ours" in page  # in the methods

    page = subject_page(result_of(part), "report.html").decode()
    assert ("<td>3.21</td>" in page, "age and sex" in page) == (True, True)
    assert "Centile curves" not in page
