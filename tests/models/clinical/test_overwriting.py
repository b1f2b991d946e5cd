"""What the clinical commands may replace."""

import pytest

import mcigui

QUICK = {"configurations": 2, "folds": 3}


@pytest.fixture
def table(tmp_path):
    return mcigui.write_clinical_example(tmp_path / "table.csv")


def test_a_second_training_on_one_folder_is_refused(table, tmp_path):
    arguments, refusals = (table, "diagnosis", "AD", "CN", tmp_path / "model"), []

    def train_again(stage, fraction):
        if fraction > 0 and not refusals:
            with pytest.raises(mcigui.InputError, match="another run is writing") as refusal:
                mcigui.train_clinical(*arguments, **QUICK)
            refusals.append(refusal)

    mcigui.train_clinical(*arguments, progress=train_again, **QUICK)
    assert refusals


def test_another_models_scores_are_kept(table, tmp_path):
    first, second = (
        mcigui.train_clinical(table, "diagnosis", "AD", "CN", seed=seed, **QUICK) for seed in (0, 1)
    )
    for _ in range(2):
        mcigui.score_clinical(table, first, tmp_path / "scores.xlsx")
    with pytest.raises(mcigui.WouldOverwrite):
        mcigui.score_clinical(table, second, tmp_path / "scores.xlsx")
