"""What a column's heading says about it."""

import re

from mcigui.clinical.cells import YES_NO
from mcigui.tables import Table, plain

SUBJECT = (
    *("subject", "PTID", "participant_id", "subject_id", "patient_id", "person_id", "RID", "id"),
    *("subjid", "subj", "NACCID", "record_id", "study_id", "participant", "patient", "person"),
    *("individual", "MRN", "name"),
)
IDENTIFIER = re.compile(r"\b(u?id|identifier|mrn|name|surname|initials|imageuid|dob|unnamed)\b")
NOT_THE_SUBJECT = re.compile(
    r"image|scan|rater|sample|group|physician|doctor|clinician|examiner|provider|batch|plate|cohort"
)
NUMBERING = re.compile(r"((subj(ect)?|pat(ient)?|participant|case|record)(no|nr|num(ber)?|code)?)")
OUTCOME = re.compile(
    r"\b(dx\w*|diag\w*|group|label|class|target|outcome|conver\w+|progress\w*|event|censor\w*"
    r"|\w*dem|dement(ia|ed)$|[ps]?mci|ad$|surv\w*|death|died|onset|follow ?up|fu"
    r"|(time|days|months|years) (to|until)|prediction)\b|^(status|time)$|^dementia"
)
BOOKKEEPING = re.compile(
    r"\b(\w*date|visit|viscode\d?|session|site|cent(er|re)$|colprot|origprot|stamp|simulated"
    r"|(months?|years) bl|notes?|comments?|redcap|timestamp|repeat (instance|instrument)|consent\w*"
    r"|data access|(entered|created|modified|updated|completed) (by|at|on)|formver|packet|naccvnum"
    r"|naccavst|time ?point|zentrum|(n|num|number of|total) visits)\b"
    r"|^(index|row|line|no|nr|m|months?|years?|weeks?|days?|wave|welle|visits|visite|besuch|arm"
    r"|dag|instance|locked|mr delay)$"
)
FORM = re.compile(r"\bform\b|interview|survey|questionnaire|instrument|crf|assessment")
FORM_STATES = {"incomplete", "unverified", "complete"}
SIGNED = re.compile(r"change|learning|forgetting|diff|delta|slope|pacc|\bz\b")
CODE = re.compile(r"0\d+|[A-Za-z]+[-_ ]?\d[\w-]*|\d+[-_][A-Za-z][\w-]*")
MOST_LEVELS = 12


def words(heading: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading)
    return re.sub(r"[\W_]+", " ", spaced).strip().casefold()


def unfit(heading: str) -> str:
    """Why a column so headed is no predictor by default, or the empty string."""
    name = plain(heading)
    if name in map(plain, SUBJECT) or NUMBERING.fullmatch(name):
        return "an identifier"
    kinds = {"an identifier": IDENTIFIER, "an outcome": OUTCOME, "bookkeeping": BOOKKEEPING}
    return next((kind for kind, pattern in kinds.items() if pattern.search(words(heading))), "")


def is_form_status(heading: str, levels: set[str]) -> bool:
    """Such as REDCap's FORM_complete. Who has a form filled in often depends on the diagnosis."""
    said = words(heading)
    if re.search(r"\bcomplete( \d+)?$", said):
        return levels <= {"0", "1", "2", *FORM_STATES}
    if FORM.search(said) and re.search(r"\b(completed|done|status)$", said):
        return True
    return bool(levels) and levels <= FORM_STATES


def subject_column(table: Table) -> str | None:
    """The column that says who a row is: by its heading, or else by holding codes like P001."""
    for found in filter(None, map(table.find, SUBJECT)):
        if {cell.casefold() for cell in table.column(found)} - {"", *YES_NO}:  # "Patient: yes"
            return found
    for heading in filter(None, table.headings):
        said = words(heading)
        if BOOKKEEPING.search(said) or NOT_THE_SUBJECT.search(said):
            continue
        if said.endswith(" id") or NUMBERING.fullmatch(plain(heading)):
            count = len(set(table.column(heading)))
            if count > MOST_LEVELS or len(table.rows) <= MOST_LEVELS * count:  # not a few hospitals
                return heading
    for heading in filter(None, table.headings[:2]):
        values = set(table.column(heading)) - {""}
        is_other = unfit(heading) or NOT_THE_SUBJECT.search(words(heading))
        if not is_other and looks_like_codes(values):
            return heading
    return None


def looks_like_codes(values: set[str]) -> bool:
    return len(values) > MOST_LEVELS and 2 * sum(bool(CODE.fullmatch(v)) for v in values) > len(
        values
    )
