"""From any models' predictions to a validation report and its folder."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from pathlib import Path

import numpy as np

from mcigui.core.errors import InputError
from mcigui.core.files import PathLike
from mcigui.core.outputs import OutputFolder, claimed, private_digest
from mcigui.core.subjects import Outcome
from mcigui.io.tables import encode_table
from mcigui.models import card as network_card
from mcigui.models.clinical.model import CARD_FILE
from mcigui.models.clinical.options import SURVIVAL_FILE
from mcigui.results.validation import FIGURES, PAGE, Methods, ValidationReport
from mcigui.stats import validation
from mcigui.stats.predictions import People, Predictions

PREDICTIONS, SITE_PREDICTIONS = "predictions.csv", "predictions_site_left_out.csv"
PERFORMANCE, DIFFERENCES, OVER_TIME = "performance.csv", "differences.csv", "auc_over_time.csv"
MODEL_FILES = (network_card.CARD_FILE, CARD_FILE, SURVIVAL_FILE)


@dataclass(frozen=True, eq=False)
class Tested:
    """All that a report is made from."""

    methods: Methods
    predictions: Predictions
    sites_left_out: Predictions | None = None
    """Each person's score from a model that was trained without their site."""


def with_outcomes(people: People, outcomes: Sequence[Outcome | None]) -> People:
    """With their times, if everyone has one row and an outcome, and the positive ones converted."""
    known = [outcome for outcome in outcomes if outcome]
    if len(known) != len(np.unique(people.numbers)) or len(known) != len(outcomes):
        return people
    converted, months, died = map(np.array, zip(*map(astuple, known), strict=True))
    if not converted[people.positive].all():
        return people
    return replace(people, months=months, converted=converted, died=died)


def report_folder(
    path: PathLike | None, model: PathLike | None, overwrite: bool, *subject: object
) -> OutputFolder | None:
    """Check the folder before the long work. A report replaces only one of the same `subject`."""
    if path is None:
        return None
    place = Path(path).resolve()
    folders = place, *place.parents
    has_model = any((folder / name).exists() for folder in folders for name in MODEL_FILES)
    if has_model or (model is not None and Path(model).resolve() in folders):
        raise InputError(
            f"{path}: a report names its people, and a model's folder must not, so that it can be "
            "shared. Choose a folder outside it."
        )
    folder = OutputFolder(Path(path), f"validation report:{private_digest(*subject)}", overwrite)
    folder.check([PAGE, PREDICTIONS, SITE_PREDICTIONS, PERFORMANCE, DIFFERENCES, OVER_TIME])
    return folder


def validate(tested: Tested) -> ValidationReport:
    predictions = validation.with_thresholds(validation.with_baseline(tested.predictions))
    people, sites_left_out = predictions.people, []
    sites = validation.by_site(people)
    groups = validation.by_sex_and_age(people) | (sites if len(sites) > 1 else {})
    if tested.sites_left_out:
        elsewhere = validation.with_thresholds(tested.sites_left_out)
        everyone = {"all sites": np.ones(len(elsewhere.people.sites), bool)}
        each = {
            f"{site}, left out": rows for site, rows in validation.by_site(elsewhere.people).items()
        }
        sites_left_out = validation.assess_groups(elsewhere, everyone | each)
    return ValidationReport(
        tested.methods,
        predictions,
        *validation.assess(predictions),
        validation.assess_groups(predictions, groups),
        sites_left_out,
        validation.auc_over_time(predictions),
    )


def report_files(tested: Tested, report: ValidationReport | None = None) -> dict[str, bytes]:
    # Matplotlib is slow to import, and training needs it only for a report.
    from mcigui.report.validation import validation_page
    from mcigui.report.validation_figures import validation_figures

    report = report or validate(tested)
    figures = validation_figures(report)
    files = {
        PAGE: validation_page(report, {name: kinds["png"] for name, kinds in figures.items()}),
        PREDICTIONS: _predictions_table(report.predictions),
        PERFORMANCE: encode_table(*report.performance_table()),
        DIFFERENCES: encode_table(*report.differences_table()),
    }
    if report.over_time:
        files[OVER_TIME] = encode_table(*report.over_time_table())
    if tested.sites_left_out:
        files[SITE_PREDICTIONS] = _predictions_table(tested.sites_left_out)
    for name, kinds in figures.items():
        files |= {f"{FIGURES}/{name}.{kind}": content for kind, content in kinds.items()}
    return files


def save_validation(
    tested: Tested, folder: OutputFolder, report: ValidationReport | None = None
) -> None:
    """An earlier report's files go, so that none is taken for this one's."""
    files = report_files(tested, report)
    with claimed(folder.path):
        folder.check(files)
        folder.take_over(PAGE)
        folder.write(files, replace_all=True)


def _predictions_table(predictions: Predictions) -> bytes:
    people = predictions.people
    columns = {
        "subject": people.names,
        "positive": np.where(people.weights > 0, people.positive.astype(int), None),  # type: ignore[call-overload]
        "weight": people.weights,
        "age": [None if np.isnan(age) else round(age, 1) for age in people.ages.tolist()],
        "sex": people.sexes,
        "site": people.sites,
    }
    if people.months is not None and people.converted is not None and people.died is not None:
        columns |= {"event": people.converted + 2 * people.died, "event_months": people.months}
    columns |= {f"score: {name}": model.scores for name, model in predictions.models.items()}
    rows = zip(*(np.asarray(cells, object).tolist() for cells in columns.values()), strict=True)
    return encode_table(list(columns), rows)
