"""Archives name files and folders after patients. Tell whether a text holds such a detail."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import permutations

from mcigui.io.common_names import COMMON_NAMES
from mcigui.io.scans.file_names import EXTENSION

WITHHELD = "name_withheld"
MIN_LONG_WORD = 4
"""A shorter word counts only where it stands alone, as Li does in Li_Na and not in baseline."""
MAX_NAME_WORDS = 8
MAX_WORD_LENGTH = 64  # of a whole name in DICOM

# What anonymisers put for a name, titles, and the vocabulary of studies' folders.
NOBODYS_NAME = re.compile(
    r"""anon|anonym(ous|ised|ized|e)?|deidentified|removed|redacted|unknown|none|null|name|noname
    |patient|pat|subject|subj|sub|participant|volunteer|control|healthy|phantom|test|study|pilot|id
    |mci|ad|cn|hc|adni|mr|mrs|ms|dr|prof|jr|sr|nd|rd|th|ii|iii|iv
    |baseline|bl|sc|screening|followup|follow|up|fu|visit|session|ses|months?|years?|run|acq
    |mri|scans?|images?|img|im|anat|mprage|flair|dicom|dcm|nifti|nii|hdr|mgz|gz|data|notes|docs
    |mni|mask|gradcam|aligned|change|native""",
    re.VERBOSE,
)
# Letters that Unicode does not take apart into a plain one and an accent.
PLAIN_LETTERS = str.maketrans({"ø": "o", "æ": "a", "œ": "o", "ł": "l", "đ": "d", "\u0131": "i"})
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
# A BIDS label, a hash or UUID, or one run of letters with a number inside it.
CODE = re.compile(r"sub-[a-z\d]+|[a-f\d-]{8,}|[a-z\d]*\d\d[a-z][a-z\d]*", re.IGNORECASE)
SERIAL_NUMBER = re.compile(r"(?<!\d)(?!(19|20)\d\d)(0\d|\d{3,4})(?!\d)")  # longer is a hospital's
CAPITALISED = re.compile(r"[A-Z][a-z]{2,}")


@dataclass(frozen=True, repr=False)
class PatientDetails:
    """The names and birth dates of any number of patients, as a file's name may spell them."""

    names: frozenset[str] = frozenset()
    birth_dates: frozenset[str] = frozenset()

    @staticmethod
    def of(names: Iterable[str], born: str, *, deidentified: bool = False) -> PatientDetails:
        """One patient's. A name that is a study's code is no private detail."""
        spellings: set[str] = set()
        for name in names:
            if not (is_code(name) or (deidentified and re.search(r"\d", name))):
                spellings |= _name_spellings(name)
        return PatientDetails(frozenset(spellings), _date_spellings(born))

    @staticmethod
    def of_all(patients: Iterable[PatientDetails]) -> PatientDetails:
        distinct = set(patients)
        return PatientDetails(
            frozenset(name for patient in distinct for name in patient.names),
            frozenset(date for patient in distinct for date in patient.birth_dates),
        )

    def appear_in(self, text: str) -> bool:
        if not (self.names or self.birth_dates):
            return False
        return bool(self.names & _possible_names(text) or self.birth_dates & _possible_dates(text))

    def withheld_from(self, parts: Iterable[str]) -> str:
        """A path without the parts that hold one of these details."""
        return "/".join(
            WITHHELD + extension_of(part) if self.appear_in(part) else part for part in parts
        )


def is_code(name: str) -> bool:
    """True of P017, 002_S_0001, DELCODE_017 and Anonymous; not of Smith01 or LI^NA^^^3RD."""
    words = name_words(name)
    if not words:
        return True
    if not re.search(r"\d", name):
        return False
    if name_words(" ".join(CAPITALISED.findall(name))) and not name.startswith("sub-"):
        return False
    if any(len(word) > 2 and word in _COMMON_NAMES for word in words):
        return False
    if CODE.fullmatch(name):
        return True
    has_long_word = any(len(word) >= MIN_LONG_WORD or not word.isascii() for word in words)
    if len(words) == 1:
        return not has_long_word or bool(SERIAL_NUMBER.search(name))
    # Short words are a code's if they cling to its numbers, as in IXI012-HH-1211.
    free_words = name_words(re.sub(r"[^\W_]*\d[^\W_]*", " ", name))
    return not has_long_word and "^" not in name and len(free_words) < 2


def may_name_someone(text: str) -> bool:
    """False of t1.nii and sub-01_ses-M012_T1w, for which no header need be looked at."""
    return bool(name_words(text) or _possible_dates(text))


def name_words(text: str) -> list[str]:
    """The words that may be a person's name: no accents, and umlauts alike however spelt."""
    letters = "".join(
        c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c)
    )
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFC", letters))
    words = re.findall(r"[^\W\d_]+", spaced.casefold().translate(PLAIN_LETTERS))
    return [
        re.sub(r"([aou])e|(a)a", r"\1\2", word)
        for word in words
        if (len(word) > 1 or _is_east_asian(word)) and not NOBODYS_NAME.fullmatch(word)
    ]


def extension_of(name: str) -> str:
    return found[0] if (found := EXTENSION.search(name)) else ""


def _is_east_asian(word: str) -> bool:
    """There, one character may be a name, and no space sets it off."""
    return unicodedata.east_asian_width(word[0]) == "W"


def _name_spellings(name: str) -> set[str]:
    """Each word, and any two run together, as in LINA or JLEE."""
    words = name_words(name)[:MAX_NAME_WORDS]
    spellings = set(words)
    for first, second in permutations(words, 2):
        spellings |= {first + second, first[0] + second, second + first[0]}
    return spellings


def _possible_names(text: str) -> set[str]:
    words = name_words(text)
    joined = "".join(words)
    found = set(words)
    for start, letter in enumerate(joined):
        shortest = 1 if _is_east_asian(letter) else MIN_LONG_WORD
        longest = min(len(joined) - start, MAX_WORD_LENGTH)
        found.update(joined[start : start + length] for length in range(shortest, longest + 1))
    return found


def _date_spellings(born: str) -> frozenset[str]:
    """The digits of a date that is given year first, in each usual order."""
    digits = re.sub(r"\D", "", born)
    if len(digits) != len("YYYYMMDD"):
        return frozenset()
    year, month, day = digits[:4], digits[4:6], digits[6:]
    # Anonymisers write the first of January, and 000101 may well be a subject's number.
    years = [year] if month + day == "0101" else [year, year[2:]]
    return frozenset(
        spelling for y in years for spelling in (y + month + day, day + month + y, month + day + y)
    )


def _possible_dates(text: str) -> set[str]:
    """Any eight digits in a row, any number of six, and any three numbers, as in 2 Mar 45."""
    numbers = [
        f"{MONTHS.index(found) + 1:02}" if found in MONTHS else found.zfill(2)
        for found in re.findall(rf"\d+|(?<![a-z])(?:{'|'.join(MONTHS)})", text.casefold())
    ]
    digits = re.sub(r"\D", "", text)
    found = {digits[start : start + 8] for start in range(len(digits) - 7)}
    found.update(number for number in numbers if len(number) == 6)
    triples = (numbers[start : start + 3] for start in range(len(numbers) - 2))
    found.update("".join(triple) for triple in triples if {2, 4} >= set(map(len, triple)))
    return found


_COMMON_NAMES = frozenset(name_words(" ".join(COMMON_NAMES)))
