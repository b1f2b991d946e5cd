import json
import shutil

import numpy as np
import pytest

from mcigui import InputError
from mcigui.core.bundled import STARTER
from mcigui.models.card import read_card
from mcigui.models.networks.model import load_model


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(STARTER, tmp_path / "model")


def edit_card(folder, **changes):
    path = folder / "card.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_the_starter_is_small_credited_and_claims_no_probability():
    card = read_card(STARTER)
    assert sum(path.stat().st_size for path in STARTER.rglob("*.*")) <= 10_000_000
    assert (card.score_kind, card.licence) == ("atrophy_pattern", "CC BY-SA 3.0")
    assert "IXI" in card.training_data
    assert card.tested_on and card.not_tested_on
    assert "not validated on patients" in card.meaning
    assert not any(word in card.meaning for word in ("probability", "risk", "convert"))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format_version": 99, "new": 1}, "newer mcigui"),
        ({"score_kind": "risk"}, "score_kind"),
        ({"architecture": {"width": 0.05}}, "do not fit"),
        ({"members": 2}, "missing or damaged"),
    ],
)
def test_a_bad_card_is_refused_with_the_cause(copy, changes, cause):
    edit_card(copy, **changes)
    with pytest.raises(InputError, match=cause):
        load_model(copy)


def test_pickled_weights_are_never_loaded(copy):
    np.savez(copy / "weights_1.npz", kernel=np.array([{"any": "object"}]))
    with pytest.raises(InputError, match="damaged"):
        load_model(copy)
