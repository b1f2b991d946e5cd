"""Apply a clinical model to a table, or to one person."""

import logging
import math
import os
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mcigui.core.errors import InputError
from mcigui.core.files import PathLike
from mcigui.core.outputs import digest_of, save_file
from mcigui.image.volume import Array
from mcigui.io.tables import Table, TableSource, cell_text, encode_table
from mcigui.io.tables.frames import column_of
from mcigui.models.clinical import explain, presets
from mcigui.models.clinical.applying import encode_for, read_for
from mcigui.models.clinical.card import ClinicalCard, TableCard, marked_if_simulated
from mcigui.models.clinical.label_types import labels_in_frame
from mcigui.models.clinical.model import (
    ClinicalModel,
    load_clinical_model,
)
from mcigui.models.clinical.options import (
    DEFAULT_HORIZON_YEARS,
    SURVIVAL_FILE,
    Codes,
    TableOptions,
    TablePreset,
    VisitRule,
)
from mcigui.models.clinical.predictors import Remark, RemarkKind, encode, predictor_numbers
from mcigui.models.clinical.source import SIMULATED, ClinicalTable
from mcigui.models.clinical.visits import join_first_visits
from mcigui.models.survival.card import SurvivalModel, load_survival_model
from mcigui.results.clinical import (
    ClinicalScores,
    FrameLayout,
    PersonScore,
)

if TYPE_CHECKING:
    from pandas import Series

HEADINGS = (
    *("line", "score", "score_kind", "prediction", "imputed", "out_of_range", "notes"),
    *("in_training", SIMULATED),
)
NO_VALUES = "not scored, since it has no value for any predictor"

logger = logging.getLogger(__name__)


def score_clinical(
    table: TableSource | ClinicalTable,
    model: PathLike | ClinicalModel | SurvivalModel,
    out: PathLike | None = None,
    *,
    other_study: bool = False,
    subject: Hashable | None = None,
    preset: TablePreset | None = None,
    horizon_years: float = DEFAULT_HORIZON_YEARS,
    codes: Codes | None = None,
    missing_codes: Sequence[str | float] = (),
    visits: VisitRule = "first",
    order_by: Hashable | None = None,
    mri: TableSource | None = None,
    network: PathLike | None = None,
    overwrite: bool = False,
) -> ClinicalScores:
    """Score every row of a table. Training people are marked under `in_training`, not refused.

    Parameters
    ----------
    table : path, DataFrame or ClinicalTable
        A row for each person or visit. A path is a CSV, TSV or xlsx file.
    model : path, ClinicalModel or SurvivalModel
        A model, or its folder. A survival model's score is the risk by its horizon, and its
        prediction is a third of risk.
    out : path, optional
        A file to save the scores in: CSV, or xlsx or TSV if it is named so.
    other_study : bool
        These people are of another study than the model's, though they may have the same
        identifiers. Only their values are then compared with those that the model learnt from.
    subject, preset, horizon_years, codes, missing_codes, visits, order_by, mri, network
        How to read the table; see `open_clinical_table`. They are ignored if it is already open.
        Here `preset` is "none" by default, so that all of ADNIMERGE's visits are scored.
    overwrite : bool
        Replace whatever is at `out`. This model's earlier scores of this table are always replaced.

    Returns
    -------
    ClinicalScores
        A row for each of the table's, in order. One with no value for any predictor has no score.

    Raises
    ------
    InputError
        For a table, a model or an output file that cannot be used.
    LeakageError
        If `mri_score` is a predictor, and the network was trained on some of these people.

    Examples
    --------
    >>> frame = pandas.read_csv("example.csv")
    >>> frame["score"] = mcigui.score_clinical(frame, "model").to_frame()["score"]
    """
    if preset is None and not isinstance(table, ClinicalTable):
        preset = "none"
    reading = TableOptions(
        subject=subject,
        preset=preset,
        horizon_years=horizon_years,
        codes=codes,
        missing_codes=missing_codes,
        visits=visits,
        order_by=order_by,
        mri=mri,
        network=network,
    )
    model = load_table_model(model)
    card = card_of(model)
    source = read_for(card, table, reading)
    if card.reading_rules > 1:
        source = join_first_visits(source)
    simulated = card.simulated or source.simulated
    scores = ClinicalScores(
        headings=[source.subject, *HEADINGS] if source.subject else list(HEADINGS),
        rows=_score_rows(model, source, other_study, simulated),
        notes=marked_if_simulated([card.meaning, *source.notes], simulated),
        labels=_typed_labels(card, source) if isinstance(card, ClinicalCard) else {},
        layout=_frame_layout(card, source),
    )
    logger.info("Scored a table of %d rows.", len(scores.rows))
    if out is not None:
        owner = f"clinical scores:{digest_of(card.model_dump_json(), source.identity)}"
        content = encode_table(scores.headings, scores.rows, Path(out).suffix)
        save_file(Path(out), content, owner, overwrite)
    return scores


def load_table_model(
    model: PathLike | ClinicalModel | SurvivalModel,
) -> ClinicalModel | SurvivalModel:
    """Whichever kind the folder holds."""
    if isinstance(model, str | os.PathLike) and Path(model, SURVIVAL_FILE).is_file():
        return load_survival_model(model)
    return model if isinstance(model, SurvivalModel) else load_clinical_model(model)


def card_of(model: ClinicalModel | SurvivalModel) -> ClinicalCard | SurvivalModel:
    return model.card if isinstance(model, ClinicalModel) else model


def score_person(
    model: PathLike | ClinicalModel, values: "Mapping[Any, object] | Series"
) -> PersonScore:
    """Score one person, with what each predictor contributes.

    Parameters
    ----------
    model : path or ClinicalModel
        A model, or its folder.
    values : mapping or Series
        By predictor. They are read as a table's cells are, and one that is not given is imputed.

    Returns
    -------
    PersonScore

    Raises
    ------
    InputError
        For a name that is no predictor of the model, a value that cannot be read, or no values.

    Examples
    --------
    >>> person = mcigui.score_person("model", {"HVLTR-R": 14, "LM-D": 3, "infarction": "No"})
    >>> person.contributions["HVLTR-R"] > 0
    True
    """
    model = load_clinical_model(model)
    card, machine = model.card, model.machine
    names = [predictor.name for predictor in card.predictors]
    table, encoded, notes = encode_person(card, card.inputs, values)
    harmonised = card.harmonised(table, encoded)
    score = float(model.scores(harmonised)[0])
    shares = explain.contributions(machine, predictor_numbers(card.predictors), harmonised[0])
    contributions = zip(names, (card.sigmoid.slope * shares).tolist(), strict=True)
    return PersonScore(
        score=score,
        prediction=card.prediction(score),
        typical_score=float(model.scores(machine.scaling.median[None])[0]),
        contributions=dict(sorted(contributions, key=lambda pair: -abs(pair[1]))),
        notes=marked_if_simulated([*notes, card.meaning], card.simulated),
    )


def encode_person(
    card: TableCard, inputs: Sequence[str], values: Mapping[Any, object] | Series
) -> tuple[Table, Array, list[str]]:
    """The values as a table of one row, encoded, and with notes on them."""
    cells, headings = dict.fromkeys(inputs, ""), Table("The model", inputs, [], [])
    for key, value in values.items():
        name = cell_text(key)
        heading = headings.find(*presets.spellings(name)) or headings.require(name)
        cells[heading] = "" if value is None else cell_text(value)
    table = Table("", inputs, [list(cells.values())], [1])
    encoded = encode(ClinicalTable(table), card.predictors, refused=["unknown"])
    if np.isnan(encoded.values).all():
        raise InputError("Give a value for at least one predictor.")
    titled = zip(("Imputed: ", "Out of range: ", ""), _remark_cells(encoded.remarks), strict=True)
    return table, encoded.values, [f"{title}{text}." for title, text in titled if text]


def _score_rows(
    model: ClinicalModel | SurvivalModel, source: ClinicalTable, other_study: bool, simulated: bool
) -> list[list[Any]]:
    card = card_of(model)
    encoded = encode_for(card, source)
    remarks = defaultdict(list)
    for remark in encoded.remarks:
        remarks[remark.row].append(remark)
    in_training = card.trained.among(source, encoded.values, other_study).tolist()
    subjects, rows = source.subjects, []
    if isinstance(model, ClinicalModel):
        scores = model.scores(model.card.harmonised(source.table, encoded.values))
    else:
        scores = model.curves(encoded.values)[:, model.horizon_step]
    for number, score in enumerate(scores.tolist()):
        row: list[Any] = [subjects[number]] if source.subject else []
        row.append(source.table.lines[number])
        if math.isnan(score):
            row += [None, card.score_kind, "", "", "", NO_VALUES]
        else:
            row += [score, card.score_kind, card.prediction(score), *_remark_cells(remarks[number])]
        row += [in_training[number], "yes" if simulated else "no"]
        rows.append(row)
    return rows


def _remark_cells(remarks: Sequence[Remark]) -> list[str]:
    """One row's text under imputed, out_of_range and notes."""

    def describe(*kinds: RemarkKind) -> str:
        return "; ".join(f"{r.predictor}: {r.words}" for r in remarks if r.kind in kinds)

    imputed = [r.predictor for r in remarks if r.kind in ("missing", "code", "unknown")]
    return [
        "; ".join(imputed),
        describe("invalid", "unusual"),
        describe("code", "censored", "unknown"),
    ]


def _typed_labels(card: ClinicalCard, source: ClinicalTable) -> dict[str, Any]:
    """As the scored DataFrame's label column has them, or else as they were in training."""
    names = card.classes.positive, card.classes.negative
    labels = labels_in_frame(source, card.label, names) or card.class_values
    return dict(zip(names, labels, strict=True)) if labels else {}


def _frame_layout(card: TableCard, source: ClinicalTable) -> FrameLayout | None:
    if source.frame is None:
        return None
    from pandas import CategoricalDtype

    subjects = column_of(source.frame, source.subject) if source.subject else None
    categories = None
    if isinstance(card, ClinicalCard):
        labels, names = (
            column_of(source.frame, card.label),
            (card.classes.positive, card.classes.negative),
        )
        if labels is not None and isinstance(labels.dtype, CategoricalDtype):
            categories = labels.dtype if labels_in_frame(source, card.label, names) else None
    return FrameLayout(source.frame.index, subjects, categories)
