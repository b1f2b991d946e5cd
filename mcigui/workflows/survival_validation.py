"""Test a survival model, on its own table's folds or on other people."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from mcigui.core.errors import InputError
from mcigui.core.files import PathLike
from mcigui.core.progress import Progress, span
from mcigui.io.tables import TableSource, cell_text
from mcigui.models.clinical import mri
from mcigui.models.clinical.applying import encode_unseen, read_for
from mcigui.models.clinical.classes import LabelledRows
from mcigui.models.clinical.options import Codes, TableOptions, TimeUnit
from mcigui.models.clinical.source import ClinicalTable
from mcigui.models.survival.card import SurvivalModel, load_survival_model
from mcigui.models.survival.fit import FOLDS, Fitted
from mcigui.models.survival.follow_up import (
    CONVERTED,
    DIED,
    FollowUp,
    from_later_scan,
    read_follow_up,
)
from mcigui.results.validation import Methods, ValidationReport
from mcigui.stats.predictions import People, Predictions, Scored, site_parts
from mcigui.stats.validation import BASELINE
from mcigui.workflows import table_validation
from mcigui.workflows.validation import Tested, report_folder, save_validation, validate

NAME = "Cox model"
CROSS_VALIDATED = f"Each person was scored by a model fitted without their fold, of {FOLDS}."


def evaluate_survival(
    table: TableSource | ClinicalTable,
    model: PathLike | SurvivalModel,
    time: Hashable,
    event: Hashable,
    *,
    time_unit: TimeUnit | None = None,
    death: Hashable | None = None,
    report: PathLike | None = None,
    other_study: bool = False,
    subject: Hashable | None = None,
    codes: Codes | None = None,
    missing_codes: Sequence[str | float] = (),
    order_by: Hashable | None = None,
    mri: TableSource | None = None,
    network: PathLike | None = None,
    overwrite: bool = False,
) -> ValidationReport:
    """Test a survival model, at its horizon, on people whom it has not learnt from.

    Parameters
    ----------
    table : path, DataFrame or ClinicalTable
        A row for each person or visit.
    model : path or SurvivalModel
        A survival model, or its folder.
    time, event, time_unit, death
        As for `train_survival`.
    report : path, optional
        A folder for the validation report and each person's prediction.
    other_study : bool
        As for `evaluate_clinical`.
    subject, codes, missing_codes, order_by, mri, network
        How to read the table; see `open_clinical_table`. They are ignored if it is already open.
    overwrite : bool
        Replace another report, or a file of yours that is in the way.

    Returns
    -------
    ValidationReport

    Raises
    ------
    LeakageError
        If the model was trained on any of these people.
    InputError
        For a table, a model or a folder that cannot be used.

    Examples
    --------
    >>> print(mcigui.evaluate_survival("other.csv", "model", "event_months", "event"))
    """
    model = load_survival_model(model)
    reading = TableOptions(
        subject=subject,
        codes=codes,
        missing_codes=missing_codes,
        order_by=order_by,
        mri=mri,
        network=network,
    )
    times, events = cell_text(time), cell_text(event)
    source = read_for(model, table, reading, events)
    folder = report_folder(report, None, overwrite, model.encode(), source.identity, events)
    deaths = None if death is None else cell_text(death)
    follow_up = read_follow_up(source, times, events, deaths, time_unit)
    tested = on_unseen(model, follow_up, table_validation.EXTERNAL, other_study)
    found = validate(tested)
    if folder:
        save_validation(tested, folder, found)
    return found


def on_unseen(
    model: SurvivalModel, follow_up: FollowUp, partition: str, other_study: bool = False
) -> Tested:
    names = [predictor.name for predictor in model.predictors]
    follow_up = from_later_scan(follow_up, follow_up.chosen.source.months_to_later_scans(names))
    chosen, values, notes = encode_unseen(
        model, follow_up.chosen, other_study, partition == table_validation.HELD_OUT
    )
    risks = Scored(model.curves(values)[:, model.horizon_step], model.conversion_rate)
    predictions = Predictions(_people(model, chosen, follow_up), {NAME: risks})
    return Tested(_methods(model, chosen, partition, notes), predictions)


def on_folds(fitted: Fitted, follow_up: FollowUp, progress: Progress) -> Tested:
    """Beside the same model without MRI, and without what the follow-up scan gave."""
    model, chosen = fitted.model, fitted.training_set.chosen
    people = replace(_people(model, chosen, follow_up), folds=fitted.folds)
    risks = {NAME: fitted.risks}
    without = {"first visit alone": mri.OF_FOLLOWUP if model.from_later_scan else ()}
    for name, dropped in (without | {"without MRI": mri.COLUMNS}).items():
        is_used = ~np.isin(fitted.predictor_of_column, dropped)
        if is_used.any() and not is_used.all():
            risks[name] = fitted.risks_from(is_used, span(progress, 0, 0, f"{name}, "))
    if len(risks) == 3 and np.array_equal(risks["first visit alone"], risks["without MRI"]):
        del risks["first visit alone"]
    if fitted.baseline_risks is not None:
        risks[BASELINE] = fitted.baseline_risks
    models = {name: Scored(scores, model.conversion_rate) for name, scores in risks.items()}
    elsewhere = None
    if parts := site_parts(people, table_validation.MAX_SITE_PARTS):
        scores = fitted.risks_leaving_out(parts, span(progress, 0, 1, "leaving out sites, "))
        scored = {NAME: Scored(scores, model.conversion_rate)}
        elsewhere = Predictions(replace(people, folds=None), scored).complete()
    methods = _methods(model, chosen, CROSS_VALIDATED, model.notes)
    return Tested(methods, Predictions(people, models), elsewhere)


def _people(model: SurvivalModel, chosen: LabelledRows, follow_up: FollowUp) -> People:
    months, fates = follow_up.of(chosen)
    people = table_validation.people_of(chosen)
    people = replace(
        people,
        months=months,
        converted=fates == CONVERTED,
        died=fates == DIED,
        lacks_the_lost=False,
    )
    if not 0 < (people := people.at(12 * model.horizon_years)).rate < 1:
        raise InputError(
            f"A test needs people who had converted by {model.horizon_years:g} years, and others "
            "who were followed for that long and had not."
        )
    return people


def _methods(
    model: SurvivalModel, chosen: LabelledRows, partition: str, notes: Sequence[str]
) -> Methods:
    start = "follow-up scan" if model.from_later_scan else "first visit"
    deaths = " A second one predicts death, as a competing risk." if model.deaths else ""
    return Methods(
        title="Validation of a survival model",
        source=f"The model learnt from {model.table}, and these people are of "
        f"{chosen.source.table.name}.",
        outcome=f"Positive is conversion within {model.horizon_years:g} years of the {start}, by "
        f"the column {chosen.label}.",
        predictors=table_validation.predictors_text(model.predictors),
        missing_values=table_validation.MISSING_VALUES,
        partition=partition,
        building="Predictors were standardised, and entered a Cox model linearly, with a ridge "
        f"penalty of {model.hazards.conversion.penalty:g}.{deaths}",
        output=f"{model.meaning} The threshold is the training people's mean risk.",
        specification="survival.json has the coefficients and the baseline hazard, and `mcigui "
        "clinical score` applies them.",
        training_people=f"{model.people}, of whom {model.conversions} converted.",
        notes=notes,
        simulated=model.simulated or chosen.source.simulated,
    )
