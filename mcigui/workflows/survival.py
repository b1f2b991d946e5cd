"""Train a survival model on a table, and give one person's curve."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import numpy as np

from mcigui.core.errors import InputError, WouldOverwrite
from mcigui.core.files import PathLike
from mcigui.core.outputs import KEPT, OutputFolder, claimed
from mcigui.core.progress import Progress, silent
from mcigui.io.tables import TableSource, cell_text
from mcigui.models import card as network_card
from mcigui.models.clinical.card import marked_if_simulated
from mcigui.models.clinical.model import CARD_FILE
from mcigui.models.clinical.options import SURVIVAL_FILE, Codes, TableOptions, TimeUnit
from mcigui.models.clinical.predictors import predictor_numbers
from mcigui.models.clinical.source import ClinicalTable, read_clinical_table
from mcigui.models.clinical.training_set import column_names, make_training_set
from mcigui.models.survival.card import SurvivalModel, load_survival_model
from mcigui.models.survival.fit import fit_survival
from mcigui.models.survival.follow_up import from_later_scan, months_to_later_scans, read_follow_up
from mcigui.report.survival import survival_figures
from mcigui.results.survival import RiskCurve
from mcigui.workflows.clinical_score import encode_person

if TYPE_CHECKING:
    from pandas import Series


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
        For the folds.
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
    folder = None if out is None else _model_folder(Path(out), overwrite)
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
    follow_up = read_follow_up(source, times, events, deaths, time_unit)
    wanted = None if features is None else column_names(features)
    unwanted = [*column_names(exclude), times, *filter(None, [deaths])]
    training_set = make_training_set(follow_up.chosen, wanted, unwanted)
    names = [predictor.name for predictor in training_set.predictors]
    scans = months_to_later_scans(source, names)
    if is_later := bool(scans):
        follow_up = from_later_scan(follow_up, scans)
        training_set = make_training_set(follow_up.chosen, wanted, unwanted)
    model = fit_survival(training_set, follow_up, horizon_years, is_later, penalty, seed, progress)
    if folder:
        files = {SURVIVAL_FILE: model.encode(), **survival_figures(model)}
        with claimed(folder.path):
            _model_folder(folder.path, overwrite).write(files)
    return model


def _check_options(horizon: float, unit: TimeUnit | None, penalty: float | None, seed: int) -> None:
    if not 0 < horizon <= 30:
        raise InputError(f"The horizon must be above 0 and at most 30 years, not {horizon:g}.")
    if unit not in (None, *get_args(TimeUnit)):
        raise InputError(f"The time's unit must be one of {', '.join(get_args(TimeUnit))}.")
    if not 0 <= (penalty or 0) < np.inf or seed < 0:
        raise InputError("The penalty and the seed must be numbers of 0 or more.")


def _model_folder(out: Path, overwrite: bool) -> OutputFolder:
    if any((out / name).exists() for name in (CARD_FILE, network_card.CARD_FILE)):
        raise InputError(f"{out}: it holds another kind of model, so choose a folder of its own.")
    if not overwrite and (out / SURVIVAL_FILE).exists():
        raise WouldOverwrite(f"{out}: it already holds a model, which {KEPT}.")
    return OutputFolder(out, "survival model", overwrite)


def risk_curve(
    model: PathLike | SurvivalModel, values: "Mapping[Any, object] | Series"
) -> RiskCurve:
    """Give one person's risk over time, with its interval and what drives it.

    Parameters
    ----------
    model : path or SurvivalModel
        A survival model, or its folder.
    values : mapping or Series
        By predictor. They are read as a table's cells are, and one that is not given is imputed.

    Returns
    -------
    RiskCurve

    Raises
    ------
    InputError
        For a value that cannot be read, or a name that is no predictor.

    Examples
    --------
    >>> print(mcigui.risk_curve("model", {"age": 78, "MMSE": 25}))
    """
    model = load_survival_model(model)
    names = [predictor.name for predictor in model.predictors]
    _, encoded, notes = encode_person(model, names, values)
    hazards, person = model.hazards, encoded[0, model.used_columns]
    logs = (
        hazards.scaled(person) - hazards.scaled(np.array(hazards.median))
    ) * hazards.conversion.coefficients
    sums = np.bincount(predictor_numbers(model.predictors)[model.used_columns], logs, len(names))
    low, high = hazards.interval(person).tolist()
    return RiskCurve(
        hazards.months,
        model.curves(encoded)[0].tolist(),
        low,
        high,
        model.horizon_years,
        {names[n]: float(np.exp(sums[n])) for n in np.argsort(-np.abs(sums))},
        marked_if_simulated([*notes, model.meaning], model.simulated),
    )
