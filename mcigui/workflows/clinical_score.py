"""Apply a model to a table, or to one person."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mcigui.core.errors import InputError
from mcigui.core.outputs import digest_of, save_file
from mcigui.io.tables import Table, aligned_text, encode_table
from mcigui.models.clinical import explain, mri, presets
from mcigui.models.clinical.card import SIMULATED_NOTE, ClinicalCard
from mcigui.models.clinical.model import ClinicalModel, load_clinical_model
from mcigui.models.clinical.options import Location, TableOptions
from mcigui.models.clinical.predictors import Encoded, Remark, encode, owners
from mcigui.models.clinical.source import SIMULATED, Source, open_clinical_table
from mcigui.models.clinical.visits import join_first_visits

HEADINGS = (
    *("line", "score", "score_kind", "prediction", "imputed", "out_of_range", "notes"),
    *("in_training", SIMULATED),
)
NO_VALUES = "not scored, since it has no value for any predictor"


@dataclass(frozen=True)
class TableScores:
    headings: Sequence[str]
    rows: list[list[Any]]
    notes: list[str]

    def column(self, heading: str) -> list[Any]:
        return [row[self.headings.index(heading)] for row in self.rows]

    def __str__(self) -> str:
        counts = {
            "have a score": sum(score is not None for score in self.column("score")),
            "have imputed values": sum(map(bool, self.column("imputed"))),
            "have values out of range": sum(map(bool, self.column("out_of_range"))),
            "were in training, so their scores flatter": self.column("in_training").count("yes"),
            "may have been in training": self.column("in_training").count("possibly"),
        }
        told = "; ".join(f"{count} {what}" for what, count in counts.items() if count)
        return "\n".join([*self.notes, f"Of {len(self.rows)} rows, {told or 'none has a score'}."])


@dataclass(frozen=True)
class PersonScore:
    score: float
    prediction: str
    typical_score: float
    """Of someone with the training data's median of every predictor."""
    contributions: dict[str, float]
    """To the log odds, the largest first. They add up to the gap from `typical_score`."""
    notes: list[str]

    def __str__(self) -> str:
        rows = [(name, f"{size:+.3f}") for name, size in self.contributions.items()]
        head = (
            f"Score {self.score:.3f}: {self.prediction}. Median person: {self.typical_score:.3f}."
        )
        return "\n".join([head, aligned_text(("predictor", "log odds"), rows), *self.notes])


def score_clinical(
    table: Location | Source,
    model: Location | ClinicalModel,
    out: Location | None = None,
    *,
    overwrite: bool = False,
    **options: Any,
) -> TableScores:
    """A row for each of the table's, in order. `options` are the fields of `TableOptions`."""
    loaded = load_clinical_model(model)
    card, reading = loaded.card, TableOptions(**options)
    source = open_for(card, table, replace(reading, preset=reading.preset or "none"))
    if card.reading_rules > 1:
        source = join_first_visits(source)
    encoded = encode_for(card, source)
    remarks = defaultdict(list)
    for remark in encoded.remarks:
        remarks[remark.row].append(remark)
    known = card.trained.among(source, encoded.values)
    simulated = card.simulated or source.simulated
    rows = []
    for n, (score, subject) in enumerate(
        zip(loaded.scores(encoded.values).tolist(), source.subjects, strict=True)
    ):
        if math.isnan(score):
            result = [None, card.score_kind, "", "", "", NO_VALUES]
        else:
            result = [score, card.score_kind, card.prediction(score), *_remarks(remarks[n])]
        marks = [str(known[n]), "yes" if simulated else "no"]
        rows.append([*[subject] * bool(source.subject), source.table.lines[n], *result, *marks])
    notes = [*[SIMULATED_NOTE] * simulated, card.meaning, *source.notes]
    scores = TableScores([*filter(None, [source.subject]), *HEADINGS], rows, notes)
    if out is not None:
        owner = f"clinical scores:{digest_of(card.model_dump_json(), source.table.name)}"
        content = encode_table(scores.headings, rows, Path(out).suffix)
        save_file(Path(out), content, owner, overwrite)
    return scores


def score_person(model: Location | ClinicalModel, values: Mapping[str, object]) -> PersonScore:
    """`values` are read as a table's cells are. A predictor that is not given is imputed."""
    loaded = load_clinical_model(model)
    card, machine = loaded.card, loaded.machine
    names = [predictor.name for predictor in card.predictors]
    cells = dict.fromkeys(names, "")
    form = Table("The model", names, [], [])
    for name, value in values.items():
        heading = form.find(*presets.spellings(name)) or form.require(name)
        cells[heading] = "" if value is None else str(value).strip()
    source = Source(Table("", names, [list(cells.values())], [1]))
    encoded = encode(source, card.predictors, refused=["unknown"])
    score, typical = (
        loaded.scores(row)[0] for row in (encoded.values, machine.scaling.median[None])
    )
    if math.isnan(score):
        raise InputError("Give a value for at least one predictor.")
    shares = explain.contributions(machine, owners(card.predictors), encoded.values[0])
    by_name = zip(names, (card.sigmoid.slope * shares).tolist(), strict=True)
    titles = "Imputed: ", "Out of range: ", ""
    notes = [
        f"{t}{text}." for t, text in zip(titles, _remarks(encoded.remarks), strict=True) if text
    ]
    return PersonScore(
        float(score),
        card.prediction(score),
        float(typical),
        dict(sorted(by_name, key=lambda pair: -abs(pair[1]))),
        [*[SIMULATED_NOTE] * card.simulated, *notes, card.meaning],
    )


def open_for(
    card: ClinicalCard, table: Location | Source, reading: TableOptions, *also: str
) -> Source:
    if isinstance(table, Source):
        source = table
    else:
        expected = [name for p in card.predictors for name in presets.spellings(p.name)]
        source = open_clinical_table(table, reading, [*expected, *also], card.subject)
    # Under the first rules, a batch of lone scans gave its scores as mri_score.
    present = source.table.headings
    has_lone_scans_only = mri.SINGLE_SCAN_SCORE in present and mri.SCORE not in present
    if card.reading_rules == 1 and source.joined and has_lone_scans_only:
        scores = source.table.column(mri.SINGLE_SCAN_SCORE)
        return replace(source, table=source.table.with_columns({mri.SCORE: scores}))
    return source


def encode_for(card: ClinicalCard, source: Source) -> Encoded:
    names = [predictor.name for predictor in card.predictors]
    if not source.joined and any(n in mri.COLUMNS and not source.table.find(n) for n in names):
        raise InputError("The model has MRI predictors, so join a batch's results.csv (--mri).")
    if source.joined and card.mri_score_kind not in ("", source.joined.score_kind):
        raise InputError(
            f"The model learnt from MRI scores of the kind {card.mri_score_kind}, and these are "
            f"{source.joined.score_kind or 'absent'}."
        )
    source.refuse_networks_people(names)
    return encode(source, card.predictors, refused=[])


def _remarks(remarks: Sequence[Remark]) -> list[str]:
    """Under imputed, out_of_range and notes."""

    def told(*findings: str) -> str:
        return "; ".join(f"{r.predictor}: {r.words}" for r in remarks if r.finding in findings)

    imputed = [r.predictor for r in remarks if r.finding in ("missing", "code", "unknown")]
    return ["; ".join(imputed), told("invalid", "unusual"), told("code", "censored", "unknown")]
