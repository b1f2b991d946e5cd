"""The headings of manifests and cohort files: which role each names, and which come close."""

import re

from mcigui.core.units import MONTHS_IN
from mcigui.io.tables import plain

PAIR_HEADINGS = ("subject", "baseline", "followup", "months")
"""As they are written. Each is also the name of a role, and so is "label"."""
EVENT_HEADINGS = ("event", "event_months")
SCORED_PAIR = "scored_pair"
CHOSEN, NEAREST = "yes", "nearest"
"""Under `SCORED_PAIR`, the first decides. The second only shows what the usual rule picks."""
OPTIONAL_HEADINGS = ("study", *EVENT_HEADINGS, "baseline_labels", "followup_labels", SCORED_PAIR)

# These match a heading without its letter case, spaces and punctuation.
_SCAN = r"(?:scan|path|file|filename|image|img|mri|t1w?|nifti|nii|dicom|folder|dir)"
_BASELINE = r"(?:baseline|bl)"
_FOLLOWUP = r"(?:followup|fu)"
_UNIT = r"(?:months?|mos?|mths?|years?|yrs?|weeks?|wks?|days?)"
_GAP = r"(?:interval|between|apart|gap|delta|interscan)"
_FILLER = r"(?:scans?|visits?|mris?|time|in)"
_VAGUE = r"(?:elapsed|diff|difference|duration|since|from|after|to|of|n|num|dt|isi)"

SPELLINGS = {
    "subject": re.compile(r"subj(?:ect)?(?:id)?"),
    "baseline": re.compile(rf"{_SCAN}*{_BASELINE}{_SCAN}*"),
    "followup": re.compile(rf"{_SCAN}*{_FOLLOWUP}{_SCAN}*"),
    "months": re.compile(
        rf"months|{_FILLER}*{_GAP}{_FILLER}*(?P<unit_last>{_UNIT}|[myd])"
        rf"|(?P<unit_first>{_UNIT}){_FILLER}*{_GAP}{_FILLER}*"
    ),
    "label": re.compile(r"(?:class)?label"),
    "study": re.compile(r"study|dataset"),
    # Only in the plural, since `baseline_label` is more likely a diagnosis.
    "baseline_labels": re.compile(rf"{_BASELINE}labels{_SCAN}*"),
    "followup_labels": re.compile(rf"{_FOLLOWUP}labels{_SCAN}*"),
    SCORED_PAIR: re.compile(r"scoredpair"),
    "event": re.compile(r"event"),
    "event_months": re.compile(r"eventmonths"),
}
SUBSTITUTES = {
    "subject": ("participant_id", "participant", "PTID", "patient_id", "patient", "id"),
    "label": ("diagnosis", "DX", "class", "group"),
}
"""The first of these takes a role that no column names. Beside one that does, they are free."""

_LATER_VISIT = re.compile(
    rf"{_SCAN}*(?:{_FOLLOWUP}\d*|second|later|post|(?:scan|visit|session|ses|timepoint|tp|v)0?[2-9]"
    rf"|(?:path|file|image|img|mri)0?[2-9]|m\d\d\d?|(?:month|year)\d+){_SCAN}*\d?"
)
_TIME_WORDS = re.compile(rf"(?:{_UNIT}|{_GAP}|{_FILLER}|{_VAGUE}|{_BASELINE}|{_FOLLOWUP})+")
_TELLS_TIME = re.compile(rf"{_UNIT}|{_GAP}|time|elapsed|^dt$|^isi$")
_LATER_DATE = re.compile(
    rf"{_FOLLOWUP}{_SCAN}*date|{_SCAN}*date(?:of)?{_FOLLOWUP}|{_SCAN}*date2|{_SCAN}2date"
)
MAX_HEADING_LENGTH = 40


def role_of(heading: str) -> str | None:
    text = _compact(heading)
    return next((role for role, spelling in SPELLINGS.items() if spelling.fullmatch(text)), None)


def months_per_unit(heading: str) -> float:
    """For a heading of the role "months", which may count days, weeks or years."""
    match = SPELLINGS["months"].fullmatch(_compact(heading))
    assert match is not None
    return MONTHS_IN[(match["unit_last"] or match["unit_first"] or "months")[0]]


def resembles_followup(heading: str) -> bool:
    """True of `scan2` and `m12`, and not of `followup_mmse`."""
    return bool(_LATER_VISIT.fullmatch(_compact(heading)))


def resembles_interval(heading: str) -> bool:
    """True of `years`, `interval` and `followup_date`, and not of `education_years`."""
    text = _compact(heading)
    if "interval" in plain(heading) or _LATER_DATE.fullmatch(text):
        return True
    return bool(_TIME_WORDS.fullmatch(text) and _TELLS_TIME.search(text))


def _compact(heading: str) -> str:
    """A long text is no heading of ours, and could keep the patterns busy."""
    text = plain(heading)
    return text if len(text) <= MAX_HEADING_LENGTH else ""
