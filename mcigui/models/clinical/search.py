"""The random search: every configuration on every fold, sharing all that can be shared."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mcigui.core.progress import Progress, silent
from mcigui.image.volume import Array
from mcigui.models.clinical import eliminate
from mcigui.models.clinical.cost_path import solve_each
from mcigui.models.clinical.sites import SiteLines, Sites
from mcigui.models.clinical.svm import Machine, Scaling, Sigmoid, distances
from mcigui.runtime.parallel import each
from mcigui.stats import metrics

# The paper gives no ranges, so these are ours. With widths from a list, a fold computes 15
# kernels and not 200. Narrower kernels only recognise one class and give everyone else the same
# score, which wins ties on AD against CN but cannot order the people between them.
COST_EXPONENTS = (-4, 6)
WIDTHS = 2 ** np.arange(-7, 0.5, 0.5)
MAX_KERNEL_ROWS = 3000  # above this a whole kernel is too large, and libsvm computes what it needs
NO_ROWS = np.array([], int)


@dataclass(frozen=True, eq=False)
class Problem:
    """`values` has a row for each of `positive` and `people`, and NaN where one is missing."""

    values: Array
    predictor_of_column: Array
    """For each column, its predictor's number. A category has a column for each level."""
    positive: Array
    people: Array
    sites: Sites | None = None
    """If the volumes are to be harmonised. `values` are then as they were measured."""

    def without(self, rows: Array) -> Problem:
        values, positive, people = (
            np.delete(part, rows, 0) for part in (self.values, self.positive, self.people)
        )
        sites = self.sites.without(rows) if self.sites else None
        return Problem(values, self.predictor_of_column, positive, people, sites)

    def among(self, is_used: Array) -> Problem:
        """With only some predictors, which `is_used` marks by their numbers."""
        columns = is_used[self.predictor_of_column]
        return replace(
            self,
            values=self.values[:, columns],
            predictor_of_column=self.predictor_of_column[columns],
            sites=self.sites.among(columns) if self.sites else None,
        )

    def harmonised(self, held_out: Array = NO_ROWS) -> tuple[Array, SiteLines | None]:
        """Every row's values, by a ComBat that has not seen the rows that are held out."""
        if self.sites is None:
            return self.values, None
        training = self.without(held_out)
        lines = self.sites.without(held_out).fit(training.values, training.positive)
        return self.sites.harmonised(lines, self.values, self.sites.of_rows), lines

    def split(self, held_out: Array) -> tuple[Problem, Array]:
        """The problem of the other rows, and these rows' values, both ready for scaling."""
        whole = replace(self, values=self.harmonised(held_out)[0], sites=None)
        return whole.without(held_out), whole.values[held_out]

    @property
    def predictors(self) -> int:
        return len(np.unique(self.predictor_of_column))


@dataclass(frozen=True)
class Configuration:
    cost: float
    width: float
    """Gamma times the number of columns, so that it means the same for any number."""
    kept: int
    """How many predictors are left after elimination."""


@dataclass(frozen=True, eq=False)
class Search:
    aucs: Array
    """By configuration and fold."""
    decisions: Array
    """By configuration and row: out of fold, and the mean where several folds held a row out."""


@dataclass(frozen=True, eq=False)
class Tuned:
    machine: Machine
    columns: Array
    sigmoid: Sigmoid
    configuration: Configuration
    tied: int
    fold_aucs: Array
    out_of_fold: Array

    def scores(self, values: Array) -> Array:
        return self.sigmoid.scores(self.machine.decide(values[:, self.columns]))


def draw(count: int, predictors: int, eliminating: bool, seed: int) -> list[Configuration]:
    rng = np.random.default_rng(seed)
    costs, widths = 2 ** rng.uniform(*COST_EXPONENTS, count), rng.choice(WIDTHS, count)
    kept = rng.choice(eliminate.sizes(predictors) if eliminating else [predictors], count)
    return list(map(Configuration, costs.tolist(), widths.tolist(), kept.tolist(), strict=True))


def tune(
    problem: Problem,
    configurations: Sequence[Configuration],
    folds: Sequence[Array],
    progress: Progress = silent,
) -> Tuned:
    """Choose by mean AUC, break ties by out-of-fold log loss, and refit on everyone."""
    found = search(problem, configurations, folds, progress)
    means = found.aucs.mean(1)
    tied = np.flatnonzero(means >= means.max() - 1e-12).tolist()
    sigmoids = {n: Sigmoid.fit(problem.positive, found.decisions[n]) for n in tied}
    best = min(
        tied,
        key=lambda n: metrics.log_loss(problem.positive, sigmoids[n].logits(found.decisions[n])),
    )
    chosen, sigmoid = configurations[best], sigmoids[best]
    values, _ = problem.harmonised()
    scaled = Scaling.fit(values).apply(values)
    columns = _columns(problem, scaled, [chosen.kept])[chosen.kept]
    gamma = chosen.width / len(columns)
    machine = Machine.fit(values[:, columns], problem.positive, chosen.cost, gamma)
    scores = sigmoid.scores(found.decisions[best])
    return Tuned(machine, columns, sigmoid, chosen, len(tied), found.aucs[best], scores)


def search(
    problem: Problem,
    configurations: Sequence[Configuration],
    folds: Sequence[Array],
    progress: Progress = silent,
) -> Search:
    from threadpoolctl import threadpool_limits

    def run(rows: Array) -> tuple[Array, Array]:
        decisions = _decide(*problem.split(rows), configurations)
        return decisions, metrics.auc_of_each(problem.positive[rows], decisions)

    aucs = np.empty((len(configurations), len(folds)))
    sums = np.zeros((len(configurations), len(problem.positive)))
    progress(f"fold 1 of {len(folds)}", 0)
    with threadpool_limits(1, "blas"):  # the folds already fill the cores
        for number, (decisions, fold_aucs) in enumerate(each(run, folds)):
            aucs[:, number] = fold_aucs
            sums[:, folds[number]] += decisions
            progress(f"fold {number + 1} of {len(folds)}", (number + 1) / len(folds))
    times = np.bincount(np.concatenate(folds), minlength=len(problem.positive))
    return Search(aucs, sums / np.where(times, times, np.nan))


def _decide(training: Problem, held_out: Array, configurations: Sequence[Configuration]) -> Array:
    """Each configuration's decisions. Imputation, scaling and elimination see only `training`."""
    groups: dict[int, dict[float, list[int]]] = defaultdict(lambda: defaultdict(list))
    for number, configuration in enumerate(configurations):
        groups[configuration.kept][configuration.width].append(number)
    scaling = Scaling.fit(training.values)
    scaled, tested = scaling.apply(training.values), scaling.apply(held_out)
    decisions = np.empty((len(configurations), len(held_out)))
    for kept, columns in _columns(training, scaled, list(groups)).items():
        values = scaled[:, columns]
        test_distances = distances(tested[:, columns], values)
        gammas = {width / len(columns): numbers for width, numbers in groups[kept].items()}
        for gamma, kernel in _kernels(values, gammas):
            costs = [configurations[number].cost for number in gammas[gamma]]
            if kernel is None:
                weights, biases = solve_each(values, training.positive, costs, gamma)
            else:
                weights, biases = solve_each(kernel, training.positive, costs)
            decisions[gammas[gamma]] = weights @ np.exp(-gamma * test_distances).T + biases[:, None]
    # People with the same values must tie, whatever order their sums were taken in.
    _, first, same = np.unique(tested, axis=0, return_index=True, return_inverse=True)
    return decisions[:, first[same]]


def _kernels(values: Array, gammas: Iterable[float]) -> Iterator[tuple[float, Array | None]]:
    """Each gamma's in turn, in one buffer. That of twice a gamma is the square of its kernel."""
    if len(values) > MAX_KERNEL_ROWS:
        yield from ((gamma, None) for gamma in gammas)
        return
    squares, left = distances(values, values), sorted(gammas)
    kernel = np.empty_like(squares)
    while left:
        gamma: float | None = left[0]
        np.exp(np.multiply(squares, -left[0], out=kernel), out=kernel)
        while gamma is not None:
            left.remove(gamma)
            yield gamma, kernel
            gamma = next((other for other in left if math.isclose(other, 2 * gamma)), None)
            if gamma is not None:
                np.square(kernel, out=kernel)


def _columns(problem: Problem, scaled: Array, sizes: list[int]) -> dict[int, Array]:
    """The columns that are left at each of `sizes`."""
    if sizes == [problem.predictors]:
        return {sizes[0]: np.arange(len(problem.predictor_of_column))}
    order = eliminate.rank(scaled, problem.positive, problem.predictor_of_column)
    return {
        size: np.flatnonzero(np.isin(problem.predictor_of_column, order[:size])) for size in sizes
    }
