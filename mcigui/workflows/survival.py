"""Train a survival model on a table."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import get_args

import numpy as np

from mcigui.core.errors import InputError, WouldOverwrite
from mcigui.core.files import PathLike
from mcigui.core.outputs import KEPT, OutputFolder, claimed
from mcigui.core.progress import Progress, silent, span
from mcigui.io.tables import TableSource, cell_text
from mcigui.models import card as network_card
from mcigui.models.clinical.hold_out import hold_out
from mcigui.models.clinical.model import CARD_FILE
from mcigui.models.clinical.options import SURVIVAL_FILE, Codes, TableOptions, TimeUnit
from mcigui.models.clinical.source import ClinicalTable, read_clinical_table
from mcigui.models.clinical.training_set import column_names, make_training_set
from mcigui.models.leakage import refuse_beside_report
from mcigui.models.survival.card import SurvivalModel, SurvivalTest
from mcigui.models.survival.fit import fit_survival
from mcigui.models.survival.follow_up import from_later_scan, read_follow_up
from mcigui.report.survival import survival_figures
from mcigui.stats.concordance import concordance
from mcigui.workflows.survival_validation import on_folds, on_unseen
from mcigui.workflows.table_validation import HELD_OUT
from mcigui.workflows.validation import report_folder, save_validation


def train_survival(
    table: TableSource | ClinicalTable,
    time: Hashable,
    event: Hashable,
    out: PathLike | None = None,
    *,
    horizon_years: float,
    time_unit: TimeUnit | None = None,
    death: Hashable | None = None,
    features: Iterable[Hashable] | None = None,
    exclude: Iterable[Hashable] = (),
    penalty: float | None = None,
    seed: int = 0,
    test_share: float = 0,
    report: PathLike | None = None,
    subject: Hashable | None = None,
    codes: Codes | None = None,
    missing_codes: Sequence[str | float] = (),
    order_by: Hashable | None = None,
    mri: TableSource | None = None,
    network: PathLike | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> SurvivalModel:
    """Fit a penalised Cox model of the time to conversion, from each person's first visit.

    Parameters
    ----------
    table : path, DataFrame or ClinicalTable
        A row for each person or visit.
    time : column name
        From the first visit to conversion, death or last contact.
    event : column name
        1 or yes for conversion, 0 or no for last contact, and 2 or died for death.
    out : path, optional
        A folder to save the model and its figures in.
    horizon_years : float
        A person's score is their risk by then. Time counts from the follow-up scan if a predictor
        comes from it.
    time_unit : {"days", "weeks", "months", "years", "age"}, optional
        By default it is months, unless the heading says otherwise.
    death : column name, optional
        Whether the person died without converting, if `event` does not say so.
    features, exclude : column names, optional
        As for `train_clinical`.
    penalty : float, optional
        The ridge penalty on standardised predictors. By default Akaike's criterion chooses it.
    seed : int
        For the folds and the test set.
    test_share, report : optional
        As for `train_clinical`.
    subject, codes, missing_codes, order_by, mri, network
        How to read the table; see `open_clinical_table`. They are ignored if it is already open.
    overwrite : bool
        Replace another survival model in `out`, or a file of yours that is in the way.
    progress : callable, optional
        Called with the stage and the fraction done. It may raise `Cancelled`.

    Returns
    -------
    SurvivalModel
        `score_clinical` and `risk_curve` take it, or its folder.

    Raises
    ------
    InputError
        For a table, an option or an output folder that cannot be used.
    LeakageError
        If `mri_score` is a predictor, and the network was trained on some of these people.

    Examples
    --------
    >>> table = "cohorts/mci_survival.csv"
    >>> print(mcigui.train_survival(table, "event_months", "event", "model", horizon_years=3))
    """
    _check_options(horizon_years, time_unit, penalty, seed)
    if out is not None:
        _model_folder(Path(out), overwrite)
    progress("Reading the table", 0)
    reading = TableOptions(
        subject=subject,
        codes=codes,
        missing_codes=missing_codes,
        order_by=order_by,
        mri=mri,
        network=network,
    )
    times, events = cell_text(time), cell_text(event)
    deaths = None if death is None else cell_text(death)
    source = read_clinical_table(table, reading, [times, events])
    folder = report_folder(report, out, overwrite, source.identity, times, events, horizon_years)
    everyone = read_follow_up(source, times, events, deaths, time_unit)
    training, test = hold_out(everyone.chosen, test_share, seed)
    wanted = None if features is None else column_names(features)
    unwanted = [*column_names(exclude), times, *filter(None, [deaths])]
    training_set = make_training_set(training, wanted, unwanted)
    scans = source.months_to_later_scans([predictor.name for predictor in training_set.predictors])
    follow_up = from_later_scan(replace(everyone, chosen=training), scans)
    if scans:
        training_set = make_training_set(follow_up.chosen, wanted, unwanted)
    fitting = span(progress, 0, 0.5 if folder else 1)
    fitted = fit_survival(
        training_set, follow_up, horizon_years, bool(scans), penalty, seed, fitting
    )
    model, tested = fitted.model, None
    if folder:
        tested = on_folds(fitted, follow_up, span(progress, 0.5, 1))
    if test:
        held_out = on_unseen(model, replace(everyone, chosen=test), HELD_OUT)
        people, (risks,) = held_out.predictions.people, held_out.predictions.models.values()
        assert people.months is not None and people.converted is not None
        c_index = concordance(people.months, people.converted, risks.scores).estimate()
        model = model.model_copy(
            update={"test": SurvivalTest(people=len(people.names), c_index=c_index)}
        )
        tested = tested and replace(held_out, sites_left_out=tested.sites_left_out)
    if out is not None:
        save_survival_model(model, out, overwrite)
    if folder and tested:
        save_validation(tested, folder)
    return model


def _check_options(horizon: float, unit: TimeUnit | None, penalty: float | None, seed: int) -> None:
    if not 0 < horizon <= 30:
        raise InputError(f"The horizon must be above 0 and at most 30 years, not {horizon:g}.")
    if unit not in (None, *get_args(TimeUnit)):
        raise InputError(f"The time's unit must be one of {', '.join(get_args(TimeUnit))}.")
    if not 0 <= (penalty or 0) < np.inf or seed < 0:
        raise InputError("The penalty and the seed must be numbers of 0 or more.")


def _model_folder(out: Path, overwrite: bool) -> OutputFolder:
    refuse_beside_report(out)
    if any((out / name).exists() for name in (CARD_FILE, network_card.CARD_FILE)):
        raise InputError(f"{out}: it holds another kind of model, so choose a folder of its own.")
    if not overwrite and (out / SURVIVAL_FILE).exists():
        raise WouldOverwrite(f"{out}: it already holds a model, which {KEPT}.")
    return OutputFolder(out, "survival model", overwrite)


def save_survival_model(model: SurvivalModel, out: PathLike, overwrite: bool = False) -> Path:
    """Save a model as a folder, with its figures. It holds no training person's row.

    Parameters
    ----------
    model : SurvivalModel
        From `train_survival` or `load_survival_model`.
    out : path
        The folder.
    overwrite : bool
        Replace another survival model in `out`, or a file of yours that is in the way.

    Returns
    -------
    Path
        The folder.

    Raises
    ------
    InputError
        If the folder holds another model, or cannot be written.
    """
    files, out = {SURVIVAL_FILE: model.encode(), **survival_figures(model)}, Path(out)
    with claimed(out):
        _model_folder(out, overwrite).write(files)
    return out
