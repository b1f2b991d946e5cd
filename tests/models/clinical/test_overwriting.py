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


def test_scores_of_another_table_with_the_same_name_are_kept(table, tmp_path, monkeypatch):
    model = mcigui.train_clinical(table, "diagnosis", "AD", "CN", **QUICK)
    header, *lines = table.read_text(encoding="utf-8").splitlines()
    out = tmp_path / "scores.csv"

    def score(folder, rows):
        (tmp_path / folder).mkdir(exist_ok=True)
        monkeypatch.chdir(tmp_path / folder)
        (tmp_path / folder / "table.csv").write_text("\n".join([header, *rows]), encoding="utf-8")
        mcigui.score_clinical("table.csv", model, out)

    score("A", lines[:8])
    with pytest.raises(mcigui.WouldOverwrite):
        score("B", lines[8:16])
    score("A", lines[:9])
    assert len(out.read_text(encoding="utf-8").splitlines()) == 10
