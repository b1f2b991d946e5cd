"""A person's age and sex, as users write them."""

import re
from dataclasses import dataclass

from mcigui.core.errors import InputError
from mcigui.core.findings import Finding
from mcigui.core.options import Sex
from mcigui.core.subjects import Covariates
from mcigui.datasets.covariates import OLDEST_AGES, SEXES

# Outside these it is a code for a missing value, a year of birth, or an age in months or days.
MIN_AGE_YEARS, MAX_AGE_YEARS = 1, 120
YEARS = re.compile(r"(-?\d+(?:[.,]\d+)?) ?(?:y|yrs?|years?)?", re.IGNORECASE)
AGE_RANGE = re.compile(
    r"\d\d?\d? ?(?:-|\u2013|to) ?\d\d\d?|\d\d ?(?:\+|s)|[<>\u2264\u2265]=? ?\d\d"
)
AGE_UNUSED, SEX_UNUSED = "age_unused", "sex_unused"
AGE_IS_A_RANGE = Finding("ok", AGE_UNUSED, "The stated age is a range, so it is not used.")
CONFLICTING = "conflicting"
"""Stands for an age or a sex on which a subject's rows in a manifest disagree."""
AGES_CONFLICT = Finding(
    "warning",
    AGE_UNUSED,
    "The manifest's rows give this subject different ages, so none of them is used. Give the age "
    "at baseline on each row.",
)
SEXES_CONFLICT = Finding(
    "warning", SEX_UNUSED, "The manifest's rows give this subject both sexes, so neither is used."
)


@dataclass(frozen=True)
class Demographics:
    """What one source says about a person. What it leaves unknown is `None`."""

    age: float | None = None
    """In years at baseline, to 0.1: with a scan's date, a finer age would give the birth date."""
    sex: Sex | None = None
    findings: tuple[Finding, ...] = ()
    """Why something that it states is not used."""

    def filled_from(self, other: Demographics) -> Demographics:
        """With the other's age or sex where this has none."""
        needed = {AGE_UNUSED: self.age is None, SEX_UNUSED: self.sex is None}
        findings = (*self.findings, *(f for f in other.findings if needed[f.code]))
        age = other.age if self.age is None else self.age
        return Demographics(age, self.sex or other.sex, tuple(dict.fromkeys(findings)))


def from_options(age: float | str | None, sex: str | None) -> Demographics:
    """Raises `InputError` for an impossible age or an unknown sex."""
    known_sex = None if sex is None else _read_sex(sex)
    if _is_a_range(age):
        return Demographics(None, known_sex, (AGE_IS_A_RANGE,))
    return Demographics(None if age is None else _read_age(age), known_sex)


def from_covariates(covariates: Covariates) -> Demographics:
    """A cell that cannot be used gives a finding, so that it costs nobody their volumes."""
    age, sex, findings = None, None, []
    if covariates.get("age") == CONFLICTING:
        findings.append(AGES_CONFLICT)
    elif _is_a_range(covariates.get("age")):
        findings.append(AGE_IS_A_RANGE)
    elif "age" in covariates:
        try:
            age = _read_age(covariates["age"])
        except InputError as error:
            findings.append(Finding("warning", AGE_UNUSED, f"{error} The table's is not used."))
    if covariates.get("sex") == CONFLICTING:
        findings.append(SEXES_CONFLICT)
    elif "sex" in covariates:
        try:
            sex = _read_sex(covariates["sex"])
        except InputError as error:
            findings.append(Finding("ok", SEX_UNUSED, f"{error} The table's is not used."))
    return Demographics(age, sex, tuple(findings))


def _is_a_range(age: float | str | None) -> bool:
    text = str(age).strip()
    return text not in OLDEST_AGES and bool(AGE_RANGE.fullmatch(text))


def _read_age(age: float | str) -> float:
    """No message quotes a value that could be a date or a year of birth."""
    if isinstance(age, str):
        text = age.strip()
        if not (number := YEARS.fullmatch(text.removesuffix("+") if text in OLDEST_AGES else text)):
            raise InputError("The age must be a number of years, such as 73 or 73.5.")
        age = float(number[1].replace(",", "."))
    if not MIN_AGE_YEARS <= age <= MAX_AGE_YEARS:
        found = f"{age:g}" if age < 1000 else "1000 or more"
        raise InputError(
            f"The age must be from {MIN_AGE_YEARS} to {MAX_AGE_YEARS} years, and this one is "
            f"{found if age == age else 'no number'}."
        )
    return round(float(age), 1)


def _read_sex(sex: object) -> Sex:
    text = str(sex).strip().casefold()
    if text in SEXES:
        return SEXES[text]
    why = ", since studies differ in which is 0, 1 or 2" if text[:1].isdecimal() else ""
    raise InputError(f"For centiles, the sex must be F, M, female or male{why}.")
