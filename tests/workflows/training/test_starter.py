import numpy as np
import pytest

import mcigui
from mcigui.simulation.rescan import Scanner, rescan
from tests.helpers import save


@pytest.mark.timeout(900)  # twenty scans are simulated, labelled and measured
@pytest.mark.thorough
def test_a_starter_is_rebuilt_from_healthy_scans_and_scores(head, pair, tmp_path, monkeypatch):
    fewer = {"none": (("normal",),), "ad": (("ad",),)}
    monkeypatch.setattr("mcigui.simulation.cohort.FOLLOWUPS", fewer)
    monkeypatch.setattr("mcigui.simulation.cohort.ARTEFACTS", ["wrap", "voxels"])
    for person in range(5):
        scan = rescan(head, np.random.default_rng(person), Scanner(noise=0.01))
        save(tmp_path / f"healthy/p{person}.nii", scan)
    arguments = tmp_path / "healthy", tmp_path / "model", tmp_path / "work"
    card = mcigui.build_starter(*arguments, credit="the template", repeats=1, epochs=1)
    assert "6 pairs from 3 people for training and 2 pairs from 1 people" in card.training_data
    result = mcigui.score(*pair, months=12, model=tmp_path / "model")
    assert result.score_kind == "atrophy_pattern"
    assert 0 <= result.score <= 1
    assert mcigui.score(pair[0], model=tmp_path / "model").card.architecture.visits == "baseline"
    assert (tmp_path / "model/pretrained/weights_1.npz").exists()
    with pytest.raises(mcigui.InputError, match="already holds a model"):
        mcigui.build_starter(*arguments)
