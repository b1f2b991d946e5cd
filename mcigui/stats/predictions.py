"""Models' scores for people whom they have not seen, with what became of those people."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mcigui.image.volume import Array
from mcigui.stats.dropout import dropout_weights

# With fewer of a class among the other sites, no model can be tuned without this one.
MIN_OF_A_CLASS_ELSEWHERE = 3


@dataclass(frozen=True, eq=False)
class People:
    """Each array has an entry for each row. An unknown age is NaN, and unknown text is empty."""

    names: Array
    numbers: Array
    """The same for one person's rows."""
    positive: Array
    weights: Array
    """They allow for dropout. Someone whose class is unknown has none."""
    ages: Array
    sexes: Array
    sites: Array
    months: Array | None = None
    """Until conversion, death or last contact."""
    converted: Array | None = None
    died: Array | None = None
    folds: Array | None = None
    """If the scores are of a different model in each."""
    lacks_the_lost: bool = True
    """Whether they were chosen for having a class, so that only `weights` know of dropout."""

    def take(self, rows: Array) -> People:
        parts = vars(self).items()
        taken: dict[str, Any] = {name: p[rows] for name, p in parts if isinstance(p, np.ndarray)}
        return replace(self, **taken)

    def at(self, months: float) -> People:
        """Classed by who had converted by then. Someone who died first had not."""
        assert self.months is not None and self.converted is not None and self.died is not None
        if self.lacks_the_lost:
            positive = self.positive & (self.months <= months)
            is_known = self.positive | self.died | (self.months >= months)
            return replace(self, positive=positive, weights=self.weights * is_known)
        has_ended = (self.converted | self.died) & (self.months <= months)
        is_stable = ~has_ended & (self.months >= months)
        weights = dropout_weights(np.minimum(self.months, months), has_ended, is_stable)
        return replace(self, positive=has_ended & self.converted, weights=weights.of_people)

    @property
    def rate(self) -> float:
        """The share that is positive."""
        return float(self.weights @ self.positive / (self.weights.sum() or np.nan))


@dataclass(frozen=True, eq=False)
class Scored:
    """One model's scores."""

    scores: Array
    threshold: float | None = None
    """By default the share that is positive, at which a probability's accuracy is balanced."""
    is_probability: bool = True


@dataclass(frozen=True, eq=False)
class Predictions:
    people: People
    models: Mapping[str, Scored]
    """The one that is being reported comes first, and is compared with each of the others."""
    pairs: Sequence[tuple[str, str]] = ()
    """Other models to compare."""

    def take(self, rows: Array) -> Predictions:
        models = {name: replace(m, scores=m.scores[rows]) for name, m in self.models.items()}
        return replace(self, people=self.people.take(rows), models=models)

    def complete(self) -> Predictions:
        """Of those whom every model has scored."""
        return self.take(~np.isnan([model.scores for model in self.models.values()]).any(0))


def site_parts(people: People, max_parts: int) -> list[Array]:
    """The rows to leave out in turn: a site's or, where there are too many, several whole sites'.

    All of a person's rows count as being of the site of the first.
    """
    _, first_rows, person = np.unique(people.numbers, return_index=True, return_inverse=True)
    sites = people.sites[first_rows][person]
    names, counts = np.unique(sites[sites != ""], return_counts=True)
    parts: list[list[int]] = [[] for _ in range(min(len(names), max_parts))]
    for name in names[np.argsort(-counts, kind="stable")]:
        min(parts, key=len).extend(np.flatnonzero(sites == name).tolist())

    def leaves_enough(rows: list[int]) -> bool:
        numbers, positive = np.delete(people.numbers, rows), np.delete(people.positive, rows)
        sizes = (len(np.unique(numbers[positive == side])) for side in (True, False))
        return min(sizes) >= MIN_OF_A_CLASS_ELSEWHERE

    return [np.array(rows) for rows in parts if len(names) > 1 and leaves_enough(rows)]
