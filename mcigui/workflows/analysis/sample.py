"""Who is analysed, and with which terms. Everyone else is named, with the reason."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mcigui.core.errors import InputError
from mcigui.datasets.identifiers import natural_order, some_names
from mcigui.image.volume import Array
from mcigui.io.tables import cell_text, plain
from mcigui.models.clinical.codes import value_of
from mcigui.results.analysis import (
    ALONE,
    NO_COVARIATE,
    NO_GROUP,
    NO_VOLUMES,
    NOT_IN_TABLE,
    Loss,
    Variable,
    losses_in_words,
)
from mcigui.stats.comparison import MIN_GROUP
from mcigui.workflows.analysis.measurements import Measurements
from mcigui.workflows.analysis.roster import Roster
from mcigui.workflows.analysis.scanners import UNKNOWN
from mcigui.workflows.analysis.variables import SEX_WORDS, Kind, read_variable

NONE = "none"
MAX_GROUPS, MAX_LEVELS = 12, 200
# Age and sex are adjusted for unasked if this share has them. A judgement: it loses few people.
MIN_KNOWN = 0.8
# The usual names of a reference group, the likeliest first.
REFERENCES = (
    *("cn", "hc", "nc", "nl", "control", "controls", "healthy", "normal", "placebo"),
    *("cu", "ctl", "ctrl", "con", "nondemented", "unimpaired", "healthycontrol"),
    *("stable", "smci", "mcis", "mcinc", "nonconverter", "no", "false", "none", "negative", "0"),
)


@dataclass(frozen=True, eq=False)
class Sample:
    """The variables have a value for each of `measured.subjects`."""

    measured: Measurements
    by: Variable
    groups: list[str]
    """The reference first. There are none if `by` is a number."""
    covariates: list[Variable]
    site: Variable | None
    described: list[Variable]
    """The covariates, with age and sex whether or not they are adjusted for."""
    losses: dict[str, Loss]
    everyone: dict[str, str]
    """Each subject's group, or the empty string. It has those who are lost too."""
    notes: list[str]


def choose_sample(
    roster: Roster,
    measured: Measurements,
    by: str,
    reference: str | None,
    adjust: Sequence[str] | None,
    site: str | None,
) -> Sample:
    subjects = np.array(roster.subjects, object)
    compared = read_variable(roster, by, "levels" if reference else "few numbers are levels")
    losses, notes = dict(roster.losses), list(roster.joined.table.notes if roster.joined else ())

    def remaining() -> Array:
        return np.array([subject not in losses for subject in subjects])

    def lose(is_lost: Array, loss: Loss) -> None:
        losses.update(dict.fromkeys(subjects[is_lost & remaining()], loss))

    def lose_unknown(variable: Variable, stage: str) -> None:
        source = roster.require(variable.name)[0]
        lose(np.array([not source.rows_of(subject) for subject in subjects]), Loss(NOT_IN_TABLE))
        lose(~variable.is_known, Loss(stage, f"there is no value under {variable.name}"))

    has_figures = np.isfinite(measured.volume_ml).any(1) | np.isfinite(measured.change_percent).any(
        1
    )
    with_figures = {measured.subjects[n] for n in measured.people[has_figures]}
    lose(np.array([subject not in with_figures for subject in subjects]), Loss(NO_VOLUMES))
    lose_unknown(compared, NO_GROUP)
    if roster.joined and not any(map(roster.joined.rows_of, subjects)):
        raise InputError(
            f"{roster.joined.table.name}: none of the study's subjects is in it. They are called "
            f"{some_names(roster.subjects)}."
        )
    sites = _site(roster, site, compared)
    usual = []
    for name in filter(roster.find, ("age", "sex")):
        try:
            usual.append(read_variable(roster, name))
        except InputError as error:
            if adjust is None:
                raise
            notes.append(f"The demographics leave out {name}. {error}")
    if adjust is None:
        covariates = _usual_covariates(usual, compared, remaining(), notes)
    else:
        covariates = _named_covariates(roster, adjust, compared, sites)
    for covariate in covariates:
        lose_unknown(covariate, NO_COVARIATE)
    if not compared.is_number:
        for level, size in Counter(compared.values[remaining()]).items():
            if size < MIN_GROUP:
                lose(compared.values == level, Loss(ALONE, f"{level} is a group of one"))

    places = {subject: n for n, subject in enumerate(roster.subjects)}
    analysed = [subject for subject in measured.subjects if subject not in losses]
    rows = np.array([places[subject] for subject in analysed], int)
    groups = _groups(compared.of(rows), reference, losses)
    if groups and reference is None and plain(groups[0]) not in REFERENCES:
        notes.append(f"{groups[0]} is the reference only because it comes first by name.")
    if sites and (siteless := subjects[rows][sites.values[rows] == UNKNOWN].tolist()):
        notes.append(f"Counted as one site, since theirs is unknown: {some_names(siteless)}.")
    if roster.joined and (absent := [s for s in analysed if not roster.joined.rows_of(s)]):
        notes.append(f"Not in the table, but analysed without it: {some_names(absent)}.")
    described = {v.name: v for v in (*usual, *covariates) if v.name != compared.name}
    levels = [""] * len(subjects) if compared.is_number else compared.values
    sites = sites.of(rows) if sites else None
    return Sample(
        measured.of(analysed),
        compared.of(rows),
        groups,
        [covariate.of(rows) for covariate in covariates],
        sites if sites and len(sites.levels) > 1 else None,
        [variable.of(rows) for variable in described.values() if variable.is_known[rows].any()],
        losses,
        dict(zip(roster.subjects, levels, strict=True)),
        notes,
    )


def _site(roster: Roster, name: str | None, compared: Variable) -> Variable | None:
    if name is None:
        if not roster.find("site") or roster.find("site") == roster.find(compared.name):
            return None
    elif name.casefold() == NONE:
        return None
    sites = read_variable(roster, name or "site", "sites")
    if len(sites.levels) > MAX_LEVELS:
        raise InputError(f"{sites.name} has over {MAX_LEVELS} values, which is too many for sites.")
    return Variable(sites.name, np.where(sites.is_known, sites.values, UNKNOWN))


def _usual_covariates(
    usual: Sequence[Variable], compared: Variable, is_counted: Array, notes: list[str]
) -> list[Variable]:
    known = {variable.name: variable.of(np.flatnonzero(is_counted)) for variable in usual}
    chosen = []
    for name in ("age", "sex"):
        if name == compared.name:
            continue
        if name not in known or known[name].is_known.sum() < MIN_KNOWN * is_counted.sum():
            notes.append(f"There is no adjustment for {name}, since too few people have one.")
        elif len(known[name].levels) < 2:
            notes.append(f"There is no adjustment for {name}, since it is constant.")
        else:
            chosen.append(name)
    return [variable for variable in usual if variable.name in chosen]


def _named_covariates(
    roster: Roster, names: Sequence[str], compared: Variable, sites: Variable | None
) -> list[Variable]:
    """The site has a term of its own, in which its numbers are only names."""
    covariates = {}
    for name in () if [name.casefold() for name in names] == [NONE] else names:
        column = roster.require(name)
        if column == roster.find(compared.name):
            raise InputError(f"{compared.name} is what is compared, so it cannot be a covariate.")
        if not (sites and column == roster.find(sites.name)):
            kind: Kind = "sites" if plain(name) in ("site", "scanner") else "as written"
            covariates[column] = variable = read_variable(roster, name, kind)
            if not variable.is_number and len(variable.levels) > MAX_LEVELS:
                raise InputError(f"The covariate {name} has over {MAX_LEVELS} different texts.")
    return list(covariates.values())


def _groups(compared: Variable, reference: str | None, losses: dict[str, Loss]) -> list[str]:
    if len(compared.levels) < 2:
        found = ", ".join(map(cell_text, compared.levels)) or "nobody"
        raise InputError(
            f"There is nothing to compare: under {compared.name}, only {found} is left."
            + "".join(f" {line}" for line in losses_in_words(losses))
        )
    if compared.is_number:
        return []
    groups = sorted(compared.levels, key=natural_order)
    if len(groups) > MAX_GROUPS:
        raise InputError(
            f"{compared.name} has {len(groups)} groups, past the limit of {MAX_GROUPS}: "
            f"{some_names(groups)}."
        )
    if reference is None:
        usual = [group for name in REFERENCES for group in groups if plain(group) == name]
        first = (usual or groups)[0]
    else:
        number = value_of(reference)
        spellings = {reference.strip().casefold(), "" if number is None else cell_text(number)}
        if compared.name == "sex":
            spellings.add(SEX_WORDS.get(reference.upper(), ""))
        if not (matches := [group for group in groups if group.casefold() in spellings]):
            raise InputError(
                f"The reference '{reference}' is not among the groups that can be analysed: "
                f"{', '.join(groups)}." + "".join(f" {line}" for line in losses_in_words(losses))
            )
        first = matches[0]
    return [first, *(group for group in groups if group != first)]
