"""Treat all of a person's visits alike: each is compared with the mean of the rest."""

from collections.abc import Iterator, Sequence

import numpy as np

from mcigui.image.volume import Array


def with_the_rest(visits: Sequence[Array]) -> Iterator[tuple[Array, Array]]:
    """For each visit: the mean of the rest, and the visit.

    Of two visits only the second is given, since the first's comparison is its opposite.
    """
    if len(visits) == 2:
        yield visits[0], visits[1]
        return
    total = sum(visits[1:], visits[0])
    for visit in visits:
        yield (total - visit) / (len(visits) - 1), visit


def from_the_mean(from_the_rest: Sequence[Array]) -> Array:
    """From each visit's distance from the rest to its distance from the mean. These sum to zero."""
    if len(from_the_rest) == 1:
        return np.array([from_the_rest[0] / -2, from_the_rest[0] / 2])
    distances = np.array(from_the_rest)
    return (distances - distances.mean(axis=0)) * (1 - 1 / len(distances))


def for_each_visit[Output](compared: Sequence[Output]) -> list[Output]:
    """Two visits share their one comparison."""
    return list(compared) * (2 if len(compared) == 1 else 1)
