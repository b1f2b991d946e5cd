"""The paper's estimate of a model's AUC, and a nested one that tuning cannot flatter."""

from collections.abc import Sequence

import numpy as np

from mcigui.core.errors import InputError
from mcigui.core.progress import Progress, span
from mcigui.image.volume import Array
from mcigui.models.clinical import folds
from mcigui.models.clinical.options import SearchOptions
from mcigui.models.clinical.search import Problem, Tuned, draw, tune
from mcigui.stats import intervals, metrics
from mcigui.stats.performance import Estimate

OUTER_FOLDS = 5
INNER_FOLDS = 10
MAX_ROWS_IN_PAIRS = 2000  # each person adds a pair, and so a fit of every configuration


def tune_as_the_paper(
    problem: Problem, options: SearchOptions, progress: Progress
) -> tuple[Tuned, Estimate]:
    """The estimate is the best configuration's mean AUC: optimistic, since it was chosen by it."""
    positive, people = problem.positive, problem.people
    configurations = draw(
        options.configurations, problem.predictors, options.eliminate, options.seed
    )
    if options.validation == "folds":
        held_out = folds.stratified(positive, people, options.folds, options.seed)
    elif len(positive) > MAX_ROWS_IN_PAIRS:
        raise InputError(
            f"Leave-pair-out is for small samples, of {MAX_ROWS_IN_PAIRS:,} rows at most. "
            f"For these {len(positive):,}, use folds."
        )
    elif both := len(np.intersect1d(people[positive], people[~positive])):
        raise InputError(
            f"Leave-pair-out needs each person in one class, but {both} have rows in both."
        )
    else:
        held_out = folds.pairs(positive, people, options.seed)
    tuned = tune(problem, configurations, held_out, progress)
    if options.validation == "folds":
        interval = intervals.mean_interval(tuned.fold_aucs)
    else:
        interval = _pairs_interval(problem, held_out, tuned.fold_aucs)
    return tuned, Estimate(float(tuned.fold_aucs.mean()), interval)


def nested_scores(
    problem: Problem, options: SearchOptions, progress: Progress, outer: Sequence[Array] = ()
) -> Array:
    """Each row's score from a whole search and refit that never saw its person.

    `outer` are the rows to leave out in turn, in place of folds. Any other row's score is NaN.
    """
    configurations = draw(
        options.configurations, problem.predictors, options.eliminate, options.seed
    )
    outer = outer or folds.stratified(
        problem.positive, problem.people, OUTER_FOLDS, options.seed + 1
    )
    scores = np.full(len(problem.positive), np.nan)
    for number, rows in enumerate(outer):
        rest = problem.without(rows)
        max_folds = min(options.folds, INNER_FOLDS)
        inner = folds.stratified(rest.positive, rest.people, max_folds, options.seed)
        name = f"part {number + 1} of {len(outer)}, "
        part = span(progress, number / len(outer), (number + 1) / len(outer), name)
        scores[rows] = tune(rest, configurations, inner, part).scores(problem.split(rows)[1])
    return scores


def auc_estimate(positive: Array, scores: Array, people: Array) -> Estimate:
    statistic = intervals.weighted_auc(positive, scores)
    interval = intervals.person_interval(positive, people, statistic)
    return Estimate(metrics.auc(positive, scores), interval)


def auc_gain(positive: Array, scores: Array, reference: Array, people: Array) -> Estimate:
    """Paired: both sets of scores are resampled by the same people."""
    first, second = (intervals.weighted_auc(positive, each) for each in (scores, reference))
    return Estimate(
        metrics.auc(positive, scores) - metrics.auc(positive, reference),
        intervals.person_interval(positive, people, lambda drawn: first(drawn) - second(drawn)),
    )


def _pairs_interval(problem: Problem, pairs: Sequence[Array], aucs: Array) -> intervals.Interval:
    """Pairs share people, so resampling the pairs themselves would give too narrow an interval."""
    first, second = np.array([(rows[0], rows[-1]) for rows in pairs]).T

    def statistic(counts: Array) -> Array:
        weights = counts[:, first] * counts[:, second]
        return (weights * aucs).sum(1) / weights.sum(1)

    return intervals.person_interval(problem.positive, problem.people, statistic)
