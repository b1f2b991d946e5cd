"""Settle a result's age and sex, and give its volumes their centiles."""

from dataclasses import replace

from mcigui.core.findings import Finding
from mcigui.core.options import VISIT_WORDS
from mcigui.datasets.demographics import AGE_UNUSED, SEX_UNUSED, Demographics
from mcigui.morphometry.norms import Centiles, Norms
from mcigui.results.result import Result
from mcigui.workflows.volumes_score import rescored

# A header has whole years, and a stated age may be that at enrolment, some months before the scan.
MAX_AGE_GAP_YEARS = 1.5
OLDEST_STATED_YEARS = 89  # BIDS gives everyone older this age
AGE_CONTRADICTED, SEX_CONTRADICTED = "age_contradicted", "sex_contradicted"
AGE_UNPLACED = Finding(
    "warning",
    "age_unplaced",
    "The stated age is not used: it is that at the first visit, which is left out and whose time "
    "is unknown. State the follow-ups' months.",
)
NO_INTERVAL = Centiles(
    missing="The follow-up has no centiles, since its age is unknown without the interval."
)


def with_centiles(result: Result, stated: Demographics, norms: Norms) -> Result:
    """What is stated wins over the headers. It needs no scan, so a saved result can be updated."""
    baseline = result.visits.get("baseline")
    header_sexes = [visit.header_sex for visit in result.visits.values() if visit.header_sex]
    header_age = baseline.header_age if baseline else None
    if header_age is not None and (months := result.months_at("baseline")):
        header_age = round(header_age - months / 12, 1)
    header, doubts = Demographics(header_age, next(iter(header_sexes), None)), []
    if baseline and stated.age is not None and result.months_at(next(iter(result.visits))) is None:
        stated, doubts = replace(stated, age=None), [AGE_UNPLACED]
    person = stated.filled_from(header)
    our_codes = AGE_UNUSED, SEX_UNUSED, AGE_CONTRADICTED, SEX_CONTRADICTED, AGE_UNPLACED.code
    findings = (
        *(finding for finding in result.findings if finding.code not in our_codes),
        *person.findings,
        *doubts,
        *_contradictions(stated, header),
    )
    result = replace(result, age=person.age, sex=person.sex, norms=norms, findings=findings)
    visits = {
        timepoint: replace(visit, centiles=_centiles(result, timepoint, norms))
        for timepoint, visit in result.visits.items()
    }
    return rescored(replace(result, visits=visits))


def _centiles(result: Result, timepoint: str, norms: Norms) -> Centiles | None:
    if (volumes := result.visits[timepoint].volumes) is None:
        return None
    age = result.age_at(timepoint)
    if age is None and result.age is not None:
        if timepoint == "followup":
            return NO_INTERVAL
        return Centiles(missing=f"{VISIT_WORDS[timepoint]} has no centiles: its time is unknown.")
    return norms.centiles(volumes, age, result.sex)


def _contradictions(stated: Demographics, header: Demographics) -> list[Finding]:
    advice = "The stated one is used; check that this is the right person's scan."
    findings = []
    if stated.age is not None and header.age is not None:
        is_capped = OLDEST_STATED_YEARS <= stated.age <= min(header.age, OLDEST_STATED_YEARS + 1)
        if abs(stated.age - header.age) > MAX_AGE_GAP_YEARS and not is_capped:
            message = f"The stated age is {stated.age:g}, but the DICOM header's is {header.age:g}."
            findings.append(Finding("warning", AGE_CONTRADICTED, f"{message} {advice}"))
    if stated.sex and header.sex and stated.sex != header.sex:
        message = f"The stated sex is {stated.sex}, but the DICOM header's is {header.sex}."
        findings.append(Finding("warning", SEX_CONTRADICTED, f"{message} {advice}"))
    return findings
