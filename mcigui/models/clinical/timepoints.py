"""Which visit a heading or a visit's name speaks of, as MMSE_m36 and "Year 2" do."""

import re
from collections import defaultdict
from dataclasses import dataclass
from statistics import quantiles
from typing import Literal

from mcigui.core.units import DAYS_PER_MONTH
from mcigui.io.tables import Table, plain
from mcigui.models.clinical import cells
from mcigui.models.clinical.codes import is_usual_code, value_of
from mcigui.models.clinical.headings import words

# The patterns match `headings.words`: lower case, with a space for any punctuation.
MONTHS_PER_UNIT = {
    "m|mos?|mon|mths?|months?|monate?n?|mois|mes|meses|mesi|maand(?:en)?": 1.0,
    "y|yrs?|years?|jahre?n?|ans?|anos?|anni|jaar": 12.0,
    "wks?|weeks?|wochen?|semaines?": 7 / DAYS_PER_MONTH,
    "days?|tage?|jours?": 1 / DAYS_PER_MONTH,
}
ELAPSED = {
    re.compile(rf"\b(?:{unit}) ?(\d{{1,4}})\b|\b(\d{{1,4}}) ?(?:{unit})\b"): months
    for unit, months in MONTHS_PER_UNIT.items()
}
DECIMAL_YEARS = re.compile(
    r"(?<![a-z\d])(?:(\d\d?[.,]\d\d?)[ _]?(?:y|yrs?|years?)|(?:y|yr|year)[ _]?(\d\d?[.,]\d\d?))"
    r"(?![a-z\d])",
    re.IGNORECASE,
)
# Short forms, which mean a time only in some headings.
JOINED_TIME = re.compile(r"[a-z]{3}[1-9]\d{0,2}(m|mos?|months?|y|yrs?|years?|wks?|weeks?)\b")
MONTH_CODE = re.compile(r"\b(m|month ?)0*[1-9]\d{0,2}\b")
DAY_CODE = re.compile(r"\bd(\d{2,4})\b|(?<!\d)(\d{2,4})d\b")
MONTH_SUFFIX = re.compile(r"(m|mo|month)0*[1-9]\d{0,2}|0*[1-9]\d{0,2}(m|mos?|months?)")
OTHER_SUFFIX = re.compile(r"(y|yr|year|wk|week|fu)[1-9]\d?|fu|[vw][2-9]|d\d{3,4}")
MIN_DAYS_IN_A_CODE = 60  # D17 is a version of a depression scale, and D30 a delay in minutes
USUAL_FOLLOWUP_MONTHS = (18, 24, 36, 48, 60, 72, 84, 96, 120)
MAX_FOLLOWUP_MONTHS = 300
NUMBER_WORDS = ("one", "two", "three", "four", "five", "six")
ORDINALS = ("first", "second", "third", "fourth", "fifth")
VISIT_NUMBER = re.compile(
    r"\b(?:v|w|vis|visit[ae]?|besuch|wave|welle|ses|session|tp|time ?point|time|mzp|round"
    r"|instance|assessment) ?(\d{1,2})\b|(?<=\d )i(\d)\b"
)
T_NUMBER = re.compile(r"\bt ?(\d{1,2})\b")
BARE_NUMBER = re.compile(r"(?<=\D)(\d{1,3})$")
CALENDAR_YEAR = re.compile(r"(?<!\d)(19[89]\d|20[0-4]\d)\b")
SURVEY_WAVE = re.compile(r"[rw](\d{1,2})([a-z]{3,}\w*)")  # as in the HRS's r5mmse
BIOBANK_INSTANCE = re.compile(r"x?\d+[-.]([1-9])\.\d+", re.IGNORECASE)  # field-instance.array
BASELINE = re.compile(r"\b(bl|base ?line|base|basal|pre|initial|init)\b")
BEFORE_BASELINE = re.compile(
    r"\b(sc|scmri|scr|(pre)?screen\w*|enrol\w*|consent\w*|intake|inclusion|registration"
    r"|recruit\w*|eligib\w*|demograph\w*|entry)\b"
)
FOLLOWUP = re.compile(
    r"\b\d*m?(f ?u|fup|flw ?up|follow ?up|retest|endpoint|eos|end of (study|trial)|last visit"
    r"|verlauf|nachuntersuchung|folge\w+|katamnese|suivi|seguimiento)( ?[myv]?\d+[my]?)?\b"
)
LATE = re.compile(
    r"\b(post|last|latest|(most )?recent|later|future|final|end|exit|after|repeat|next|annual"
    r"|second|third|2nd|3rd|worst|lowest|nadir)\b"
)
CHANGE = re.compile(
    r"\b(changes?|p?chg|cfb|delta|δ|slope|decline|trajectory|annuali[sz]ed|ver[aä]e?nderung"
    r"|cambio|atrophy rate)\b"
)
DIFFERENCE = re.compile(r"\b(d|diff|differen(ce|z)|drop|loss|gain|rate|per year|minus)\b")

# Totals that a study takes again at each visit.
INSTRUMENT = re.compile(
    r"\b(mmse|mmst|moca|cdr ?(?:sb|sob|sum|global)?|adas ?(?:cog)? ?(?:11|13|14)?|faq"
    r"|gds(?: ?(?:15|30))?|npi(?: ?1[02]\b)?|ace ?(?:iii|r)?|pacc|rbans|camcog|demtect|tics|i?adl)"
    r"(?=\b|\d|[mvyt]\d|fu|bl)"
)
# Words beside which a marker of time means something else.
HISTORY = re.compile(
    r"\b(past|previous|prior|within|ago|before|history|under|risk|(over|age) [4-9]\d"
    r"|educ\w*|school\w*|stai|last (\d|year|month|week))"
)
METRES = re.compile(r"\b(kg|bmi|bsa|e?gfr|area|per|min)\b.*\bm ?[23]$|\b73 ?m ?2\b")
WALK = re.compile(r"(?=.*(walk|gait|speed)).*\b(4|5|6|8|10) ?m\b")
CORTICAL_AREA = re.compile(r"([lr]h? |left |right )?(v[1-5]|m1) (thick|area|exvivo|cort|surf|vol)")
NOT_A_TIME_AFTER_T = re.compile(
    r"lesion|relax|wmh|flair|signal|intens|ratio|weight|map|star|thyro"
    r"|\b(ms|free|total|serum|wm|gm|trial|r?avlt|[hc]vlt)\b"
)
PART_OF_A_TEST = re.compile(
    r"trial|item|question|vlt|cerad|list|factor|component|feat|predictor|marker|region|roi|test"
    r"|allele|apoe|snp|gene|protein|vitamin|omega|alpha|beta|braak|stroop|trail|fcsrt|logical"
    r"|\b(q|x|v|f|pc|var|col|il|dim|ca|lm|sf|phq|gad)\b"
)
TEST_WITH_TRIALS = re.compile(r"vlt|cerad|stroop|trail|fcsrt|logical")
CHANGE_AT_ONE_VISIT = re.compile(
    r"power|eeg|band|wave|theta|learn|appetite|personality|behavio|mood|sleep|subjective|reported"
    r"|informant|matter|brain age|heart rate|weight loss|hearing loss"
)
NOT_A_TIME = re.compile(r"\b(adj\w*|corr\w*|norm\w*|raw|left|right|[lr]h?|onset|sc|screen\w*)\b")
MAX_ITEM_LEVELS = 7
MAX_NUMBERED_VISITS = 12

LATER_VISIT, CHANGE_SINCE = "from a later visit", "a change since the first visit"


@dataclass(frozen=True)
class Mark:
    """What is left of a heading without its marker of time, and what that marker says."""

    stem: str
    kind: Literal["none", "baseline", "months", "visit", "t", "number", "year", "followup", "late"]
    number: float = 0


def mark(text: str) -> Mark:
    text = without_decimal_years(text)
    said = INSTRUMENT.sub(lambda match: f"{match[1].replace(' ', '')} ", words(text))
    for number, ordinal in enumerate(ORDINALS, 1):
        said = re.sub(rf"\b({ordinal}|{number}(st|nd|rd|th)) visit", f"visit {number}", said)
    for number, word in enumerate(NUMBER_WORDS, 1):
        said = re.sub(rf"\b{word}(?= (year|month))|(?<=year ){word}\b", str(number), said)
    said = " ".join(said.split())
    if INSTRUMENT.fullmatch(said) or said == "cdr 0 5":  # the number is part of its name
        return Mark(said, "none")

    def without(match: re.Match[str]) -> str:
        return " ".join(f"{said[: match.start()]} {said[match.end() :]}".split())

    if not (HISTORY.search(said) or METRES.search(said) or CORTICAL_AREA.match(said)):
        for pattern, months_per_unit in ELAPSED.items():
            for match in pattern.finditer(said):
                months = int(match[1] or match[2]) * months_per_unit
                is_distance = match[2] and WALK.match(said[: match.end()] + " " + said)
                if months <= MAX_FOLLOWUP_MONTHS and not is_distance:
                    return Mark(without(match), "months", months)
    if found := FOLLOWUP.search(said):
        return Mark(without(found), "followup", int(re.sub(r"\D", "", found[0]) or 0))
    if found := BASELINE.search(said):
        return Mark(without(found), "baseline")
    if (found := VISIT_NUMBER.search(said)) and not CORTICAL_AREA.match(said):
        return Mark(without(found), "visit", int(found[1] or found[2]))
    if found := T_NUMBER.search(said):
        return Mark(without(found), "t", int(found[1]))
    if (found := LATE.search(said)) and not HISTORY.search(said):
        return Mark(without(found), "late")
    if found := CALENDAR_YEAR.search(said):
        return Mark(without(found), "year", int(found[1]))
    if found := SURVEY_WAVE.fullmatch(said):
        return Mark(found[2], "visit", int(found[1]))
    if found := BARE_NUMBER.search(said):
        return Mark(without(found), "number", int(found[1]))
    return Mark(said, "none")


def without_decimal_years(text: str) -> str:
    """With 1.5y as 18 months, since `words` would split it at the point."""

    def in_months(found: re.Match[str]) -> str:
        years = float((found[1] or found[2]).replace(",", "."))
        return f"{round(12 * years)} months"

    return DECIMAL_YEARS.sub(in_months, text)


def later_columns(table: Table) -> dict[str, str]:
    """The columns that were not known at the first visit, each with the reason."""
    marks = {heading: mark(heading) for heading in table.headings if heading}
    by_stem: dict[str, dict[str, Mark]] = defaultdict(dict)
    for heading, found in marks.items():
        by_stem[found.stem][heading] = found
    at_baseline = {
        heading: plain(found.stem) for heading, found in marks.items() if _is_baseline(heading)
    }
    measures = {plain(found.stem) for found in marks.values() if _may_be_first(found)}
    reasons = {}
    for heading, found in marks.items():
        siblings = {name: other for name, other in by_stem[found.stem].items() if name != heading}
        if _is_change(heading, set(by_stem)):
            reasons[heading] = CHANGE_SINCE
        elif _is_later(table, heading, found, siblings) or (
            found.kind in ("none", "number")
            and (
                _has_a_short_time(heading, measures)
                or _repeats_a_baseline(table, heading, at_baseline)
            )
        ):
            reasons[heading] = LATER_VISIT
    # Where T2 is a time for a test, it is one for the hippocampus too.
    times = {marks[heading].number for heading in reasons if marks[heading].kind == "t"}
    for heading, found in marks.items():
        if found.kind == "t" and found.number in times and len(by_stem[found.stem]) > 1:
            reasons.setdefault(heading, LATER_VISIT)
    return reasons


def _may_be_first(found: Mark) -> bool:
    return found.kind not in ("followup", "late") and found.number == 0


def _has_a_short_time(heading: str, measures: set[str]) -> bool:
    """Such as RAVLT36m, MMSE_d1095 and risk_m36, or ravltm36 where RAVLT is among `measures`."""
    said, name = words(heading), plain(heading)
    is_distance = WALK.match(re.sub(r"(?<=[a-z])(?=\d)", " ", said))
    if is_distance or METRES.search(said) or CORTICAL_AREA.match(said):
        return False
    suffixes = [name[end:] for end in range(2, len(name)) if name[:end] in measures]
    if any(map(MONTH_SUFFIX.fullmatch, suffixes)):
        return True
    if HISTORY.search(said):  # "10y" is then a span of time, but "m36" is still a visit
        return bool(MONTH_CODE.search(said))
    if day := DAY_CODE.search(said):
        return int(day[1] or day[2]) >= MIN_DAYS_IN_A_CODE or bool(INSTRUMENT.match(said))
    return bool(JOINED_TIME.search(said)) or any(map(OTHER_SUFFIX.fullmatch, suffixes))


def _is_change(heading: str, stems: set[str]) -> bool:
    said = words(re.sub("[Δ∆]", "delta ", heading))
    if CHANGE_AT_ONE_VISIT.search(said):
        return False
    if CHANGE.search(said):
        return True
    if not DIFFERENCE.search(said):
        return False
    rest = " ".join(DIFFERENCE.sub("", said).split())
    # A final D is delayed recall, as in LM-D.
    names_a_measure = INSTRUMENT.fullmatch(rest) or (rest and rest in stems)
    return bool(names_a_measure and not said.endswith(" d")) or bool(
        BASELINE.search(said) and re.search("diff|minus", said)
    )


def _is_later(table: Table, heading: str, found: Mark, siblings: dict[str, Mark]) -> bool:
    """`siblings` are the other columns of the same measure."""
    if found.kind == "followup" or BIOBANK_INSTANCE.fullmatch(heading):
        return True
    if found.kind == "months":
        is_recalled = re.search(r"\b[1-7] ?days?\b", words(heading))
        return found.number > 0 and not is_recalled and bool(found.stem or len(heading) > 2)
    if found.kind == "none":  # pandas and R rename the second table's column so in a merge
        first = re.sub(r"(?<=[_.])y$", "x", heading)
        return first != heading and first in table.headings and _differ(table, heading, first)
    if found.kind == "baseline" or not found.stem:
        return False

    is_instrument = bool(INSTRUMENT.match(found.stem))
    if found.kind == "late":
        is_posterior = re.search(r"cingul|central|pariet|tempor|limb|horn", found.stem)
        return is_instrument or (bool(siblings) and not is_posterior)
    has_first = any(other.kind in ("none", "baseline") for other in siblings.values())
    has_lower = any(o.kind == found.kind and o.number < found.number for o in siblings.values())
    follows = found.number > 0 and (has_first or has_lower)
    if found.kind == "year":
        return follows
    if found.kind == "visit":
        return follows or found.number > 1
    if found.kind == "t":
        if is_instrument:
            return follows or found.number > 1
        is_alike = any(_share_a_scale(table, heading, name) for name in siblings)
        return follows and is_alike and not NOT_A_TIME_AFTER_T.search(found.stem)

    # A bare number may also count a test's items or trials, or be part of a name, as in ABETA42.
    if re.search(r"\.\d$", heading) and has_first:  # as R and pandas rename a repeated heading
        return True
    levels = {cells.level(text) for text in set(table.column(heading))} - {""}
    is_item = len(levels) <= MAX_ITEM_LEVELS
    if is_item and len(siblings) > 3:
        return False
    if PART_OF_A_TEST.search(found.stem):
        return _repeats_a_test(table, heading, found, siblings)
    if is_instrument:
        return follows or (found.number > 1 and not is_item and found.number != 30)
    if len(siblings) >= MAX_NUMBERED_VISITS:  # a panel of markers
        return False
    could_be_time = found.number <= MAX_NUMBERED_VISITS or found.number in USUAL_FOLLOWUP_MONTHS
    is_set_off = not heading.rstrip("0123456789) ")[-1:].isalpha() or " " in heading
    return follows and could_be_time and (has_first or (is_set_off and not is_item))


def _repeats_a_test(table: Table, heading: str, found: Mark, siblings: dict[str, Mark]) -> bool:
    """Whether RAVLT_2 beside RAVLT is the test again. One of its trials has a smaller scale."""
    firsts = [name for name, other in siblings.items() if _may_be_first(other)]
    if not firsts or len(siblings) >= MAX_NUMBERED_VISITS:
        return False
    if found.number in USUAL_FOLLOWUP_MONTHS:
        return True
    return (
        0 < found.number <= MAX_NUMBERED_VISITS
        and bool(TEST_WITH_TRIALS.search(found.stem))
        and any(_share_a_scale(table, heading, first) for first in firsts)
    )


def _is_baseline(heading: str) -> bool:
    return bool(re.search(r"^(bl|baseline) | (bl|baseline)$", words(heading)))


def _repeats_a_baseline(table: Table, heading: str, at_baseline: dict[str, str]) -> bool:
    """Beside MMSE_bl, other values of the MMSE are later ones, whatever their heading adds."""
    name = plain(heading)
    for first, stem in at_baseline.items():
        if name == stem:
            return _differ(table, heading, first)
    if NOT_A_TIME.search(words(heading)):
        return False
    return any(
        len(stem) > 2
        and (name.startswith(stem) or name.endswith(stem))
        and _share_a_scale(table, heading, first)
        and _differ(table, heading, first)
        for first, stem in at_baseline.items()
    )


def _differ(table: Table, first: str, second: str) -> bool:
    """In more rows than slips of typing would explain."""
    pairs = zip(table.column(first), table.column(second), strict=True)
    differ = [cells.level(a) != cells.level(b) for a, b in pairs if a and b]
    return sum(differ) > 0.15 * len(differ)


def _share_a_scale(table: Table, first: str, second: str) -> bool:
    """Whether their high values are of one size, as those of a total and its subscore are not."""
    tops = []
    for heading in (first, second):
        values = [value_of(text) for text in table.column(heading)]
        sizes = [abs(v) for v in values if v is not None and (abs(v) < 10 or not is_usual_code(v))]
        if len(sizes) < 2:
            return False
        tops.append(quantiles(sizes, n=10)[-1])
    return min(tops) > 0.6 * max(tops)
