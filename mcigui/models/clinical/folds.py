"""Which rows each fold holds out. One person's rows always stay together."""

import math

import numpy as np

from mcigui.image.volume import Array

MAX_EXHAUSTIVE_PAIRS = 2500
PAIRS_SAMPLED = 500


def people_per_class(positive: Array, people: Array) -> tuple[int, int]:
    return len(np.unique(people[positive])), len(np.unique(people[~positive]))


def stratified(positive: Array, people: Array, max_folds: int, seed: int) -> list[Array]:
    """As many folds as the smaller class has people, up to `max_folds`. Each has both classes."""
    count = min(*people_per_class(positive, people), max_folds)
    _, person = np.unique(people, return_inverse=True)
    has_positive, has_negative = (np.bincount(person, rows) > 0 for rows in (positive, ~positive))
    # People are sorted by class and dealt to the folds in turn. Those with rows of both classes
    # are sorted between the two, so that each class is spread evenly.
    stratum = has_negative.astype(int) - has_positive
    order = np.lexsort((np.random.default_rng(seed).random(len(stratum)), stratum))
    fold = np.empty(len(order), int)
    fold[order] = np.arange(len(order)) % count
    return [np.flatnonzero(fold[person] == number) for number in range(count)]


def pairs(positive: Array, people: Array, seed: int) -> list[Array]:
    """Leave-pair-out: one person of each class, the positive one's rows first.

    The pairs grow with the square of the people, so a large table gets a random set of them in
    which everyone takes part.
    """
    rng = np.random.default_rng(seed)
    first, second = (rng.permutation(np.unique(people[rows])) for rows in (positive, ~positive))
    small, large = sorted((len(first), len(second)))
    rounds = small if small * large <= MAX_EXHAUSTIVE_PAIRS else math.ceil(PAIRS_SAMPLED / large)
    places = [(n, (n + shift) % small) for shift in range(rounds) for n in range(large)]
    if len(first) < len(second):
        places = [(b, a) for a, b in places]
    return [
        np.concatenate([np.flatnonzero(people == first[a]), np.flatnonzero(people == second[b])])
        for a, b in places
    ]
