import pytest

import mcigui
from tests.invented_studies import Invented


@pytest.fixture
def batch(tmp_path):
    return tmp_path / "batch"


@pytest.fixture
def people(batch):
    """Of a study with known effects, whose tables are in `batch`."""
    return Invented(smaller_ml=0.8, faster=2, sites=2).write(batch)


@pytest.fixture
def analyse(batch, tmp_path, monkeypatch):
    """Without the figures, which take most of the time."""
    figures = {"forest": {"png": b""}}
    monkeypatch.setattr("mcigui.workflows.analysis.analyse.draw_figures", lambda *_: figures)
    return lambda by="group", **options: mcigui.analyse(batch, by, tmp_path / "out", **options)
