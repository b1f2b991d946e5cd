import numpy as np
import pytest
from scipy.special import expit

from mcigui.core.bundled import STARTER
from mcigui.image import template
from mcigui.image.volume import Volume
from mcigui.io.scans.nifti import write_volume
from mcigui.io.scans.read import read_scan
from mcigui.models.card import Architecture, Calibration, read_card
from mcigui.models.networks.heatmaps import heatmap, unweighted, weight_of_logit, weight_of_score
from mcigui.workflows.analysis.records import Records
from tests.invented_studies import Invented


def test_a_difference_is_found_where_it_was_planted_and_not_where_only_scores_differ(
    batch, analyse, monkeypatch
):
    people, records = Invented(8, 8, 2).write(batch), Records()
    rng, brain = np.random.default_rng(0), template.brain()
    x, y, z = template.coordinates_mm()
    from_left_hippocampus = np.sqrt((x + 26) ** 2 + (y + 22) ** 2 + (z + 16) ** 2)
    for subject, group in people[["subject", "group"]].to_numpy():
        is_ill, years = group == "converter", rng.choice([1, 3])
        yearly = rng.normal(-1, 1, brain.data.shape) - 4 * is_ill * (from_left_hippocampus < 12)
        change = 100 * ((1 + yearly / 100) ** years - 1) * template.mask()
        weight = 0.9 if is_ill else 0.1
        evidence = brain.with_data(rng.gamma(2, 4e-4, brain.data.shape))
        for kind, files, volume, number in (
            ("change", records.change_maps, brain.with_data(change.astype("f4")), years),
            ("heat", records.heatmaps, heatmap([evidence], brain, weight), weight),
        ):
            files[subject] = batch / f"{subject}_{kind}.nii.gz", number
            write_volume(files[subject][0], volume, standard_space=True)
    records.change_maps["s1"][0].write_bytes(b"damaged")
    monkeypatch.setattr("mcigui.workflows.analysis.analyse.read_records", lambda *_: records)

    found = analyse(adjust=[], permutations=200)
    maps = {
        made.file_name.removeprefix("maps/").removesuffix(".nii.gz"): read_scan(
            found.folder / made.file_name
        ).volume.data
        for made in found.maps
    }
    centre, is_significant = from_left_hippocampus < 4, maps["change_logp_converter"] > 1.3
    assert maps["change_mean_stable"][centre].mean() == pytest.approx(-1, abs=0.3)
    assert maps["change_mean_converter"][centre].mean() == pytest.approx(-5, abs=0.3)
    assert maps["change_difference_converter"][centre].mean() == pytest.approx(-4, abs=0.6)
    assert is_significant[centre].all() and from_left_hippocampus[is_significant].max() < 22
    stable, converter = (maps[f"heatmap_mean_{group}"].sum() for group in found.groups)
    assert stable == pytest.approx(converter, rel=0.01) and stable > 1e4
    assert maps["heatmap_logp_converter"].max() < 1.3
    assert "Without a change map: s1." in found.notes
    assert "200 permutations" in found.methods
    assert analyse(maps=False).maps == [] and not list(found.folder.glob("maps/*"))


@pytest.mark.parametrize("logit", [-6, -1, 2])
def test_the_scores_weight_is_taken_out_of_a_calibrated_models_heatmap(logit):
    line = Calibration(slope=0.5, intercept=-1, horizon_years=3, conversion_rate=0.3, people=50)
    card = read_card(STARTER).model_copy(
        update={"architecture": Architecture(), "calibration": line}
    )
    brain = template.brain()
    evidence = [Volume(brain.data / brain.data.max() * 2e-5, brain.affine)]
    stored = heatmap(evidence, brain, weight_of_logit(card, logit))
    restored = unweighted(stored, weight_of_score(card, expit(0.5 * logit - 1)))
    assert restored.data.any()
    np.testing.assert_allclose(restored.data, heatmap(evidence, brain).data, atol=1e-6)
