"""What a file's or folder's name says about its subject and its visit."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from mcigui.core.units import MONTHS_IN
from mcigui.io.scans.series_names import T1_NAME

SEPARATORS = "-_. "
# A lone letter takes no separator: M_01 may be a man. After "T1", pre and post mean gadolinium.
VISIT = re.compile(
    r"""(?<![a-z])(?:ses[-_])?(?:
        (?<!\d)(?P<date>(?:19|20)\d\d(?P<dash>[-_.]?)[01]\d(?P=dash)[0-3]\d)(?:\d{6})?
      | (?P<first>base[-_ ]?line|base|bl|screening|sc|(?<!t1_)(?<!t1w_)pre)0*(?![a-z])
      | (?P<unit>(?:months?|years?|weeks?|wk|days?)[-_ ]?|m|y|d(?=\d{3}))
        (?P<count>\d{1,4})(?!\.\d|[a-z])
      | (?:(?:follow[-_ ]?up|fu)[-_ ]?)?(?<![\d.])(?P<count_first>\d{1,3}(?:\.\d)?)
        (?P<unit_last>[-_ ]?(?:months?|years?|yrs?)|mo|m|y)(?![a-z])
      | (?P<later>follow[-_ ]?up|fu|(?<!t1_)(?<!t1w_)post)(?:-?(?P<nth>\d\d?)(?![a-z\d]))?(?![a-z])
      | (?:(?:visit|session|ses|time[-_ ]?point|tp|wave|study)[-_ ]?|v|w|mr)(?P<number>\d{1,4})
    )(?!\d)""",
    re.IGNORECASE | re.VERBOSE,
)
LAST_NUMBER = re.compile(r"(?:^|[-_ ]|(?<![a-z])scan)(\d{1,2}|(?:19|20)\d\d)$", re.IGNORECASE)
BIDS_SUBJECT = re.compile(r"sub-[A-Za-z0-9+]+")
BIDS_NAME = re.compile(rf"({BIDS_SUBJECT.pattern})(_[a-z]+-[^_]+)*_[A-Za-z0-9]+")
NOBODY = ("", "scan", "image", "img", "mri", "mr", "anat", "brain", "head")
CONTRAST = re.compile(rf"(?:{T1_NAME.pattern})w?", re.IGNORECASE)


@dataclass(frozen=True)
class When:
    """Whatever is known of a visit's time. `rank` only gives an order."""

    day: date | None = None
    months: float | None = None
    rank: int | None = None

    def __bool__(self) -> bool:
        return self != When()

    def over(self, other: "When") -> "When":
        """This, with its gaps filled from `other`."""
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return When(*(theirs if ours is None else ours for ours, theirs in pairs))


@dataclass(frozen=True)
class BidsName:
    subject: str
    session: str | None


def read_bids_name(stem: str) -> BidsName | None:
    """`None` if a file's name, without its extension, does not follow BIDS."""
    if not (name := BIDS_NAME.fullmatch(stem)):
        return None
    session = re.search(r"_(ses-[A-Za-z0-9+]+)", stem)
    return BidsName(name[1], session[1] if session else None)


def read_path(parts: Sequence[str]) -> tuple[tuple[str, ...], When]:
    """The parts that tell the subject, and the visit, from a path within the study's folder."""
    found = [(n, *visit) for n, part in enumerate(parts) if (visit := _visit_in(part))]
    if len(found) > 1 and found[0][0] == 0 and found[0][2] not in [when for *_, when in found[1:]]:
        found = found[1:]  # a subject called M01, say
    if not found:
        return _by_last_number(parts)
    when = When()
    for *_, own in found:
        when = when.over(own)
    depth, before, _ = found[0]
    if before.casefold() in NOBODY:
        before = ""
    if not (depth or before):  # a folder for each visit, with the subjects in it
        before = _trimmed(VISIT.sub("", parts[1])) if len(parts) > 1 else ""
    return tuple(filter(None, (*parts[:depth], before))), when


def when_in(name: str) -> When:
    return visit[1] if (visit := _visit_in(name)) else When()


def _visit_in(name: str) -> tuple[str, When] | None:
    """What comes before the visit, and the visit."""
    matches = [(match, when) for match in VISIT.finditer(name) if (when := _when(match))]
    if len(matches) > 1 and matches[0][0].start() == 0 and not matches[0][0]["later"]:
        matches = matches[1:]  # M01_bl
    if not matches:
        return None
    when = When()
    for _, own in reversed(matches):
        when = when.over(own)
    first, last = matches[0][0], matches[-1][0]
    before, after = _trimmed(name[: first.start()]), _trimmed(name[last.end() :])
    return before or (after if re.match(r"[^\W\d]*[-_]?\d", after) else ""), when


def _when(match: re.Match[str]) -> When:
    if match["date"]:
        with suppress(ValueError):
            return When(day=date.fromisoformat(re.sub(r"\D", "", match["date"])))
    if match["first"]:
        return When(months=0, rank=-1)
    if unit := match["unit"] or match["unit_last"]:
        count = float(match["count"] or match["count_first"])
        return When(months=count * MONTHS_IN[unit.strip(SEPARATORS)[0].lower()])
    if match["later"]:
        return When(rank=1000 + int(match["nth"] or 0))
    return When(rank=int(match["number"])) if match["number"] else When()


def _by_last_number(parts: Sequence[str]) -> tuple[tuple[str, ...], When]:
    """As in s01/2/t1 or s01_2. In patient_2 the number is the subject's, and in T1_2 a series'."""
    name = parts[min(len(parts) - 1, 1)]
    name = re.sub(rf"[-_. ]({CONTRAST.pattern})$", "", name, flags=re.IGNORECASE)
    number = LAST_NUMBER.search(name)
    before = name[: number.start()].strip(SEPARATORS) if number else name
    when = When(rank=int(number[1])) if number else When()
    if len(parts) > 1:
        return (parts[0],), when if before.casefold() in (*NOBODY, parts[0].casefold()) else When()
    if before[-1:].isdigit() and not CONTRAST.search(before):
        return (before,), when
    return (name,), When()


def _trimmed(text: str) -> str:
    return CONTRAST.sub("", text).strip(SEPARATORS)
