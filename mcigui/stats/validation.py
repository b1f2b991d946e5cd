"""What a referee asks of a prediction model, for networks, SVMs and survival models alike."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from mcigui.image.volume import Array
from mcigui.stats import measures
from mcigui.stats.concordance import Concordance, concordance
from mcigui.stats.intervals import weighted_auc
from mcigui.stats.performance import Estimate
from mcigui.stats.predictions import People, Predictions, Scored

EVERYONE, BASELINE = "everyone", "age and sex"
RESAMPLES, RESAMPLES_AT_ONCE = 1000, 100
MIN_USABLE_SHARE = 0.9  # of the resamples, for an interval
COMPARED = ("auc", "brier")
AGE_GROUPS = {"under 70": (0, 70), "70 to 79": (70, 80), "80 and over": (80, np.inf)}
MAX_SEXES = 3
# The AUC at a time needs this many who have converted by then, and as many still followed.
MIN_ON_EACH_SIDE = 5

Measures = dict[str, Estimate]


@dataclass(frozen=True)
class GroupResult:
    """One model's measures in one group. It has those that the group's people can give."""

    model: str
    group: str
    people: int
    positives: int
    threshold: float
    measures: Measures


@dataclass(frozen=True)
class Difference:
    model: str
    against: str
    measures: Measures


def with_baseline(predictions: Predictions) -> Predictions:
    """With a logistic regression on age and sex, unless there is such a model or neither is known.

    It is fitted to these very people, which favours it a little over the models it stands beside.
    """
    from sklearn.linear_model import LogisticRegression  # slow to import

    people = predictions.people
    columns = [people.sexes == sex for sex in np.unique(people.sexes)[1:MAX_SEXES]]
    if len(ages := np.unique(people.ages[~np.isnan(people.ages)])) > 1:
        columns.append(np.nan_to_num(people.ages - np.nanmedian(people.ages)) / ages.std())
    if BASELINE in predictions.models or not columns or not 0 < people.rate < 1:
        return predictions
    values = np.array(columns, float).T
    fitted = LogisticRegression().fit(values, people.positive, people.weights)
    baseline = Scored(fitted.predict_proba(values)[:, 1])
    return replace(predictions, models={**predictions.models, BASELINE: baseline})


def with_thresholds(predictions: Predictions) -> Predictions:
    models = {
        name: replace(model, threshold=predictions.people.rate)
        if model.threshold is None
        else model
        for name, model in predictions.models.items()
    }
    return replace(predictions, models=models)


def assess(
    predictions: Predictions, group: str = EVERYONE
) -> tuple[list[GroupResult], list[Difference]]:
    """Every model is resampled by the same people, so the differences' intervals are paired."""
    people, results, differences = predictions.people, [], []
    drawn = {
        name: _resampled(people, _measures_of(people, m)) for name, m in predictions.models.items()
    }
    orders = {name: _c_index(people, model) for name, model in predictions.models.items()}
    for name, model in predictions.models.items():
        found = _estimates(drawn[name])
        if order := orders[name]:
            found["c_index"] = order.estimate()
        counts = len(people.positive), int(people.positive.sum())
        assert model.threshold is not None
        results.append(GroupResult(name, group, *counts, model.threshold, found))
    first, *others = predictions.models
    for one, other in dict.fromkeys([*predictions.pairs, *((first, other) for other in others)]):
        shared = [name for name in COMPARED if name in drawn[one] and name in drawn[other]]
        found = _estimates({name: drawn[one][name] - drawn[other][name] for name in shared})
        if (order := orders[one]) and (reference := orders[other]):
            found["c_index"] = (order - reference).estimate((-1, 1))
        differences.append(Difference(one, other, found))
    return results, differences


def assess_groups(predictions: Predictions, groups: dict[str, Array]) -> list[GroupResult]:
    """The first model's results in each."""
    name, model = next(iter(predictions.models.items()))
    alone = Predictions(predictions.people, {name: model})
    return [assess(alone.take(rows), group)[0][0] for group, rows in groups.items() if rows.any()]


def by_sex_and_age(people: People) -> dict[str, Array]:
    sexes = np.unique(people.sexes[people.sexes != ""]).tolist()
    groups = {sex: people.sexes == sex for sex in sexes if len(sexes) <= MAX_SEXES}
    for name, (low, high) in AGE_GROUPS.items():
        groups[f"aged {name}"] = (people.ages >= low) & (people.ages < high)
    return groups


def by_site(people: People) -> dict[str, Array]:
    sites = np.unique(people.sites[people.sites != ""]).tolist()
    return {f"site {site}": people.sites == site for site in sites}


def auc_over_time(predictions: Predictions) -> dict[str, dict[float, Estimate]]:
    """By model and month: how well its score told who would have converted by then."""
    people, found = predictions.people, defaultdict[str, dict[float, Estimate]](dict)
    if people.months is None or people.converted is None:
        return {}
    # Past a cohort's last conversion, its classes no longer say who has converted.
    last = people.months.max(initial=0, where=people.positive | (not people.lacks_the_lost))
    step = 6 if last <= 60 else 12
    for months in np.arange(step, last + step / 2, step).tolist():
        then = people.at(months)
        sides = then.positive, ~then.positive & (people.months >= months)
        if min(map(np.count_nonzero, sides)) >= MIN_ON_EACH_SIDE:
            for name, model in predictions.models.items():
                found[name][months] = _auc(then, model.scores)
    return dict(found)


def _auc(people: People, scores: Array) -> Estimate:
    auc = weighted_auc(people.positive, scores)
    return _estimates(_resampled(people, lambda weights: {"auc": auc(weights)}))["auc"]


def _measures_of(people: People, model: Scored) -> Callable[[Array], dict[str, Array]]:
    def of(weights: Array) -> dict[str, Array]:
        assert model.threshold is not None
        found = measures.discrimination(people.positive, model.scores, model.threshold, weights)
        if model.is_probability:
            found |= measures.calibration(people.positive, model.scores, weights)
        return found

    return of


def _c_index(people: People, model: Scored) -> Concordance | None:
    if people.months is None or people.converted is None:
        return None
    found = concordance(people.months, people.converted, model.scores, people.folds)
    return found if found.is_known else None


def _resampled(people: People, of: Callable[[Array], dict[str, Array]]) -> dict[str, Array]:
    """Each measure for the people as they are, and then for each resample of them."""
    with np.errstate(all="ignore"):
        parts = [of(counts * people.weights) for counts in _counts(people.numbers)]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _counts(numbers: Array) -> Iterator[Array]:
    """How often each row is drawn. One person's rows are drawn together."""
    distinct, person = np.unique(numbers, return_inverse=True)
    rng, count = np.random.default_rng(0), len(distinct)
    yield np.ones((1, len(numbers)))
    for _ in range(RESAMPLES // RESAMPLES_AT_ONCE):
        yield rng.multinomial(count, np.full(count, 1 / count), RESAMPLES_AT_ONCE)[:, person]


def _estimates(drawn: dict[str, Array]) -> Measures:
    found = {}
    for name, values in drawn.items():
        if np.isfinite(values[0]):
            usable, interval = values[1:][np.isfinite(values[1:])], None
            if len(usable) >= MIN_USABLE_SHARE * RESAMPLES:
                low, high = np.percentile(usable, [2.5, 97.5]).tolist()
                interval = (low, high) if round(low, 3) < round(high, 3) else None
            found[name] = Estimate(float(values[0]), interval)
    return found
