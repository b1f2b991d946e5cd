import nibabel as nib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcigui import read_scan
from mcigui.core.options import TrainingOptions
from mcigui.core.subjects import Subject
from mcigui.datasets.cohort_file import Member
from mcigui.image import template
from mcigui.models.card import Classes
from mcigui.models.networks.training import presets
from mcigui.models.networks.training.prepare import fingerprint
from mcigui.models.networks.training.samples import Sample, augment
from mcigui.models.networks.training.splits import min_per_class, split
from tests.helpers import positions, with_ball


def names(samples):
    return sorted(sample.name for sample in samples)


@given(
    st.integers(0, 60),
    st.integers(0, 60),
    st.integers(2, 5),
    st.sampled_from([0.25, 0.3]),
    st.randoms(),
)
def test_splits_are_disjoint_stratified_and_blind_to_row_order(more, others, folds, share, random):
    counts = [min_per_class(folds, share) + extra for extra in (more, others)]
    samples = [Sample(Member(Subject(f"s{n}"), n < counts[0], ()), {}) for n in range(sum(counts))]
    options = Classes(positive="AD", negative="CN"), folds, share, 7
    made = split(samples, *options)
    assert names(made.test + made.development) == names(samples)
    assert abs(sum(s.positive for s in made.test) - share * counts[0]) <= 1
    for fold in made.folds:
        assert names(fold.training + fold.validation) == names(made.development)
        assert (
            {s.positive for s in fold.validation}
            == {s.positive for s in made.test}
            == {True, False}
        )
    random.shuffle(samples)
    assert names(split(samples, *options).folds[0].validation) == names(made.folds[0].validation)


def test_both_visits_get_the_same_small_rotation_and_flip():
    marked = with_ball(template.brain().with_data(np.zeros(template.GRID.shape)), (-40, 0, 0), 8, 1)
    centres = []
    for seed in range(10):
        first, second = augment([marked, marked], np.random.default_rng(seed))
        assert np.array_equal(first.data, second.data)
        centres.append(positions(first)[first.data > 0.5].mean(axis=0))
    assert {np.sign(x) for x, _, _ in centres} == {-1, 1}
    assert 0.5 < np.abs(np.abs(centres) - (40, 0, 0)).max() < 8


def test_the_paper_preset_is_the_papers():
    paper = TrainingOptions(preset="paper")
    full, tuning = (presets.schedule_for(paper, 500, trains) for trains in ("all", "head"))
    assert [(s.epochs, s.patience, s.l2) for s in (full, tuning)] == [
        (200, 80, None),
        (100, 40, None),
    ]
    assert [full.rate(epoch) for epoch in (0, 100, 200)] == pytest.approx([1e-4, 1e-5, 1e-6])
    assert presets.architecture_for(paper, "sequential", "twin").width == 1


def test_a_fingerprint_survives_a_change_of_format_and_no_more(pair, tmp_path):
    volume = read_scan(pair[0]).volume
    nib.save(nib.MGHImage(volume.data.T * 3, volume.affine[:, [2, 1, 0, 3]]), tmp_path / "a.mgz")
    assert fingerprint(read_scan(tmp_path / "a.mgz").volume) == fingerprint(volume)
    assert fingerprint(read_scan(pair[1]).volume) != fingerprint(volume)
