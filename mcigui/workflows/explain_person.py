"""One person's risk curve, from typed values or from their row of a table."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mcigui.core.errors import InputError
from mcigui.core.files import PathLike
from mcigui.core.outputs import digest_of, save_file
from mcigui.datasets.identifiers import person_key
from mcigui.io.tables import TableSource, cell_text
from mcigui.models.clinical import adnimerge, presets
from mcigui.models.clinical.applying import encode_for, read_for
from mcigui.models.clinical.card import ClinicalCard, TableCard, marked_if_simulated
from mcigui.models.clinical.model import ClinicalModel
from mcigui.models.clinical.options import TableOptions
from mcigui.models.clinical.predictors import predictor_numbers
from mcigui.models.clinical.source import ClinicalTable
from mcigui.models.clinical.visits import join_first_visits, order_visits
from mcigui.models.survival.card import SurvivalModel, load_survival_model
from mcigui.results.clinical import PersonScore
from mcigui.results.survival import RiskCurve
from mcigui.workflows.clinical_score import card_of, encode_person, load_table_model, score_person

if TYPE_CHECKING:
    from pandas import Series

FIGURE_SUFFIXES = (".pdf", ".svg", ".png")


def risk_curve(
    model: PathLike | SurvivalModel,
    values: "Mapping[Any, object] | Series",
    out: PathLike | None = None,
    overwrite: bool = False,
) -> RiskCurve:
    """Give one person's risk over time, with its interval and what drives it.

    Parameters
    ----------
    model : path or SurvivalModel
        A survival model, or its folder.
    values : mapping or Series
        By predictor. They are read as a table's cells are, and one that is not given is imputed.
    out : path, optional
        A PDF, SVG or PNG file to draw it in.
    overwrite : bool
        Replace whatever is at `out`.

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
    curve = RiskCurve(
        hazards.months,
        model.curves(encoded)[0].tolist(),
        low,
        high,
        model.horizon_years,
        {names[n]: float(np.exp(sums[n])) for n in np.argsort(-np.abs(sums))},
        marked_if_simulated([*notes, model.meaning], model.simulated),
    )
    if out is not None:
        _save_figure(curve, model.simulated, Path(out), overwrite)
    return curve


def _save_figure(curve: RiskCurve, simulated: bool, out: Path, overwrite: bool) -> None:
    from mcigui.report.survival import risk_curve_figure  # Matplotlib is slow to import

    if (suffix := out.suffix.casefold()) not in FIGURE_SUFFIXES:
        raise InputError(f"{out}: a figure's name must end in {', '.join(FIGURE_SUFFIXES)}.")
    content = risk_curve_figure(curve, simulated)[suffix.removeprefix(".")]
    save_file(out, content, f"risk curve:{digest_of(curve.risk)}", overwrite)


def explain_person(
    table: TableSource | ClinicalTable,
    model: PathLike | ClinicalModel | SurvivalModel,
    person: object,
    out: PathLike | None = None,
    *,
    subject: Hashable | None = None,
    missing_codes: Sequence[str | float] = (),
    order_by: Hashable | None = None,
    mri: TableSource | None = None,
    network: PathLike | None = None,
    overwrite: bool = False,
) -> PersonScore | RiskCurve:
    """Score one person of a table at their first visit, with what drives the score.

    Parameters
    ----------
    table : path, DataFrame or ClinicalTable
        A row for each person or visit.
    model : path, ClinicalModel or SurvivalModel
        A model, or its folder.
    person : any
        Their identifier.
    out : path, optional
        For a survival model: a PDF, SVG or PNG file to draw the curve in.
    subject, missing_codes, order_by, mri, network
        How to read the table; see `open_clinical_table`. They are ignored if it is already open.
    overwrite : bool
        Replace whatever is at `out`.

    Returns
    -------
    PersonScore or RiskCurve
        The latter for a survival model.

    Raises
    ------
    InputError
        For a table or a model that cannot be used, or someone who is not in the table.

    Examples
    --------
    >>> print(mcigui.explain_person("ADNIMERGE.csv", "model", "002_S_0001", mri="results.csv"))
    """
    model = load_table_model(model)
    reading = TableOptions(
        subject=subject, missing_codes=missing_codes, order_by=order_by, mri=mri, network=network
    )
    source, key = read_for(card_of(model), table, reading), person_key(cell_text(person))
    keys = source.keys
    found = [rows[0] for rows in order_visits(source).people if key in keys[rows[0]]]
    if not found:
        where = f"under {source.subject}" if source.subject else "as it has no subject column"
        raise InputError(f"{source.table.name}: nobody is called '{person}', {where}.")
    values, cautions = values_of_row(card_of(model), source, found[0])
    explained = explain_values(model, values, out, overwrite)
    return replace(explained, notes=[*cautions, *explained.notes])


def explain_values(
    model: ClinicalModel | SurvivalModel,
    values: Mapping[str, str],
    out: PathLike | None = None,
    overwrite: bool = False,
) -> PersonScore | RiskCurve:
    if isinstance(model, SurvivalModel):
        return risk_curve(model, values, out, overwrite)
    if out is not None:
        raise InputError("Only a survival model has a curve to draw.")
    return score_person(model, values)


def values_of_row(
    card: TableCard, source: ClinicalTable, row: int
) -> tuple[dict[str, str], list[str]]:
    """By predictor, as the row is scored in its table: with the other rows of its visit.

    With them come any reasons to distrust this person's score.
    """
    if card.reading_rules > 1:
        source = join_first_visits(source)
    alone = source.take([row])
    table, encoded, cautions = alone.table, encode_for(card, alone), []
    if card.trained.among(alone, encoded.values)[0] == "yes":
        cautions.append("The model learnt from this person, so the score is optimistic.")
    if isinstance(card, SurvivalModel) and source.preset == "adnimerge":
        (diagnosis,) = table.column(table.require(adnimerge.DIAGNOSIS))
        if diagnosis == "AD":
            raise InputError("This person had dementia at baseline, and so has no risk of it.")
    unused = {remark.predictor for remark in encoded.remarks if remark.kind == "unknown"}
    names = card.inputs if isinstance(card, ClinicalCard) else [p.name for p in card.predictors]
    found = {name: table.find(*presets.spellings(name)) for name in names if name not in unused}
    return {name: table.column(heading)[0] for name, heading in found.items() if heading}, cautions
