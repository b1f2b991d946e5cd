"""Set a share of a table's people aside, for a test that nothing was chosen on."""

from dataclasses import replace

import numpy as np

from mcigui.core.errors import InputError
from mcigui.models.clinical.classes import LabelledRows

MIN_SHARE, MAX_SHARE = 0.05, 0.9


def hold_out(
    chosen: LabelledRows, share: float, seed: int
) -> tuple[LabelledRows, LabelledRows | None]:
    """The training rows and the test rows, with that share of each class's people in the test."""
    if not share:
        return chosen, None
    if not MIN_SHARE <= share <= MAX_SHARE:
        raise InputError(
            f"The test share must be 0, or from {MIN_SHARE} to {MAX_SHARE}, not {share:g}."
        )
    people, rng, held = chosen.people(), np.random.default_rng(seed), []
    positives = np.unique(people[chosen.positive])
    for group in (positives, np.setdiff1d(people, positives)):
        held += rng.permutation(group)[: max(round(share * len(group)), 1)].tolist()
    is_held = np.isin(people, held)
    source = chosen.source.take(np.flatnonzero(is_held).tolist())
    test = replace(chosen, source=source, positive=chosen.positive[is_held])
    return chosen.keep(~is_held, "that are held out for the test"), test
