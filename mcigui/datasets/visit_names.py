"""What the names of files, folders and sessions say about a subject and a visit."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from mcigui.core.units import MONTHS_IN
from mcigui.io.scans.privacy import MONTHS
from mcigui.io.scans.series_names import T1_NAME

SEPARATORS = "-_. "
_YEAR_LAST = r"(?P<first_number>[0-3]\d)(?P<mark>[-_.])(?P<second_number>[0-3]\d)(?P=mark)"
YEAR_LAST = re.compile(rf"(?<![a-z\d]){_YEAR_LAST}(?:19|20)\d\d(?!\d)", re.IGNORECASE)
RETEST = re.compile(r"(?<![a-z])(?<!test[-_ ])retest(?![a-z])", re.IGNORECASE)
_END_OF_WORD = r"(?!(?!t1)[a-z]|[-_ ]?(?:gad|gd|contrast))"
# A lone letter takes no separator: M_01 may be a man. After "T1", pre and post mean gadolinium.
VISIT = re.compile(
    rf"""(?<![a-z])(?:ses[-_])?(?:
        (?<!\d)(?P<date>(?:19|20)\d\d(?P<dash>[-_.]?)[01]\d(?P=dash)[0-3]\d)(?:\d{{6}})?
      | (?<!\d)(?:{_YEAR_LAST}|(?P<day>[0-3]?\d)[-_ ]?(?P<month>{"|".join(MONTHS)})[a-z]*[-_ ]?)
        (?P<year>(?:19|20)\d\d)
      | (?P<first>base[-_ ]?line|base|bl|screening|sc|initial|before|(?<!t1_)(?<!t1w_)pre)0*
        {_END_OF_WORD}
      | (?P<unit>(?:months?|years?|weeks?|wk|days?)[-_ ]?|m|y|d(?=\d\d\d))
        (?P<count>\d{{1,4}})(?!\.\d|[a-z])
      | (?:(?:follow[-_ ]?up|fu)[-_ ]?)?(?<![\d.])(?P<count_first>\d{{1,3}}(?:\.\d)?)
        (?P<unit_last>[-_ ]?(?:months?|years?|yrs?)|mo|m|y)(?![a-z])
      | (?P<later>follow[-_ ]?up|fu|after|(?<!test[-_ ])retest|(?<!t1_)(?<!t1w_)post)
        (?:-?(?P<nth>\d\d?)(?![a-z\d]))?{_END_OF_WORD}
      | (?P<test>test)(?![a-z]|[-_ ]retest) | (?P<time_zero>t0)
      | (?<!\d)(?P<before_mr>\d\d)_mr_\d  # as in MIRIAD
      | (?:(?:visit|session|ses|time[-_ ]?point|tp|wave|study)[-_ ]?|v|w|mr)(?P<number>\d{{1,4}})
    )(?!\d)""",
    re.IGNORECASE | re.VERBOSE,
)
LAST_NUMBER = re.compile(r"(?:^|[-_ ]|(?<![a-z])scan)(\d{1,2}|(?:19|20)\d\d)$", re.IGNORECASE)
BIDS_NAME = re.compile(r"(sub-[A-Za-z0-9+]+)((?:_[a-z]+-[^_]+)*)(?:_[A-Za-z0-9]+)+")
ORDINALS = ("first", "second", "third", "fourth", "fifth")
NOBODY = ("", "scan", "image", "img", "mri", "mr", "anat", "brain", "head")
CONTRAST = re.compile(rf"(?:{T1_NAME.pattern})w?", re.IGNORECASE)
FIRST_RANK, FOLLOWUP_RANK = -1, 1000  # before and after any visit that has a number


@dataclass(frozen=True)
class When:
    """Whatever is known of a visit's time. `rank` only gives an order."""

    day: date | None = None
    months: float | None = None
    rank: int | None = None
    has_unclear_date: bool = False
    """Whether it is named by a date that may be day or month first."""
    is_bare_number: bool = False
    """Whether `rank` is only a number at the end of a name, which may also count people."""

    def __bool__(self) -> bool:
        return self != When()

    def over(self, other: When) -> When:
        """This, with its gaps filled from `other`."""
        return When(
            self.day or other.day,
            other.months if self.months is None else self.months,
            other.rank if self.rank is None else self.rank,
            self.has_unclear_date or other.has_unclear_date,
            self.is_bare_number or other.is_bare_number,
        )


@dataclass(frozen=True)
class BidsName:
    subject: str
    session: str
    """Such as ses-01, or empty."""
    kind: str
    """The other entities and the suffix, such as acq-fast_run-1_T1w."""


def read_bids_name(stem: str) -> BidsName | None:
    """`None` if a file's name, without its extension, does not follow BIDS."""
    if not (name := BIDS_NAME.fullmatch(stem)):
        return None
    session = next((part for part in stem.split("_") if part.startswith("ses-")), "")
    return BidsName(name[1], session, "_".join(p for p in stem.split("_")[1:] if p != session))


@dataclass(frozen=True)
class NameReader:
    """Reads a study's names. Some mean something only in the light of the others."""

    is_day_first: bool | None = None
    has_retest: bool = False
    """Without a retest, "test" may as well be a test set."""

    @staticmethod
    def for_names(names: Iterable[str]) -> NameReader:
        text = "/".join(set(names))
        dates = list(YEAR_LAST.finditer(text))
        day_first = any(int(found["first_number"]) > 12 for found in dates)
        month_first = any(int(found["second_number"]) > 12 for found in dates)
        return NameReader(
            None if day_first == month_first else day_first, bool(RETEST.search(text))
        )

    def read_path(self, parts: Sequence[str]) -> tuple[tuple[str, ...], When]:
        """The parts that tell the subject, and the visit, from a path within the study's folder."""
        found = [(n, *visit) for n, part in enumerate(parts) if (visit := self._visit_in(part))]
        if len(found) > 1 and found[0][0] == 0 and found[0][2] not in [w for *_, w in found[1:]]:
            found = found[1:]  # a subject called M01, say
        if not found:
            return _by_last_number(parts)
        depth, subject, when = found[0]
        for place, _, inner in found[1:]:
            if T1_NAME.search(parts[place]):  # its "pre" or "v2" is the series', not the visit's
                inner = When(inner.day, inner.months or None)
            when = when.over(inner)
        if subject.casefold() in NOBODY:
            subject = ""
        if not (depth or subject):  # a folder for each visit, with the subjects in it
            subject = _trimmed(self.without_visits(parts[1])) if len(parts) > 1 else ""
        return tuple(filter(None, (*parts[:depth], subject))), when

    def when_in(self, name: str) -> When:
        return visit[1] if (visit := self._visit_in(name)) else When()

    def read_session(self, session: str) -> When:
        """A session's label is known to name a visit, so any number in it counts."""
        if when := self.when_in(session):
            return when
        label = session.casefold().removeprefix("ses-")
        if label in ORDINALS:
            return When(rank=ORDINALS.index(label) + 1)
        number = re.fullmatch(r"[a-z]*(\d{1,4})", label)
        return When(rank=int(number[1])) if number else When()

    def without_visits(self, name: str) -> str:
        return VISIT.sub(lambda match: "" if self._when(match) else match[0], name)

    def _visit_in(self, name: str) -> tuple[str, When] | None:
        """The subject's part of a name, and the visit."""
        matches = [(match, when) for match in VISIT.finditer(name) if (when := self._when(match))]
        if len(matches) > 1 and matches[0][0].start() == 0 and not matches[0][0]["later"]:
            matches = matches[1:]  # M01_bl
        if not matches:
            return None
        when = When()
        for _, in_match in reversed(matches):
            when = when.over(in_match)
        first, last = matches[0][0], matches[-1][0]
        before, after = _trimmed(name[: first.start()]), _trimmed(name[last.end() :])
        return before or (after if re.match(r"[^\W\d]*[-_]?\d", after) else ""), when

    def _when(self, match: re.Match[str]) -> When:
        if match["date"] or match["year"]:
            with suppress(ValueError):
                return self._dated(match)
        if match["first"]:
            return When(months=0, rank=FIRST_RANK)
        if unit := match["unit"] or match["unit_last"]:
            count = float(match["count"] or match["count_first"])
            return When(months=count * MONTHS_IN[unit.strip(SEPARATORS)[0].lower()])
        if match["later"]:
            return When(rank=FOLLOWUP_RANK + int(match["nth"] or 0))
        if match["time_zero"] or (match["test"] and self.has_retest):
            return When(rank=FIRST_RANK)
        number = match["number"] or match["before_mr"]
        return When(rank=int(number)) if number else When()

    def _dated(self, match: re.Match[str]) -> When:
        if match["date"]:
            return When(date.fromisoformat(re.sub(r"\D", "", match["date"])))
        year = int(match["year"])
        if match["month"]:
            return When(date(year, MONTHS.index(match["month"].casefold()) + 1, int(match["day"])))
        first, second = int(match["first_number"]), int(match["second_number"])
        if self.is_day_first is None and first != second:
            return When(has_unclear_date=True)
        return When(date(year, second, first) if self.is_day_first else date(year, first, second))


def _by_last_number(parts: Sequence[str]) -> tuple[tuple[str, ...], When]:
    """As in s01/2/t1 or s01_2. In patient_2 the number is the subject's, and in T1_2 a series'."""
    name = parts[min(len(parts) - 1, 1)]
    name = re.sub(rf"[-_. ]({CONTRAST.pattern})$", "", name, flags=re.IGNORECASE)
    number = LAST_NUMBER.search(name)
    before = name[: number.start()].strip(SEPARATORS) if number else name
    when = When(rank=int(number[1]), is_bare_number=len(number[1]) < 4) if number else When()
    if len(parts) > 1:
        return (parts[0],), when if before.casefold() in (*NOBODY, parts[0].casefold()) else When()
    if before[-1:].isdigit() and not CONTRAST.search(before):
        return (before,), when
    return (name,), When()


def _trimmed(text: str) -> str:
    return CONTRAST.sub("", text).strip(SEPARATORS)
