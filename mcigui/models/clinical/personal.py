"""Find columns of personal details, which must not be predictors: a model stores their values."""

import re
import unicodedata
from collections.abc import Callable, Sequence

from mcigui.io.common_names import COMMON_NAMES
from mcigui.models.clinical import cells
from mcigui.models.clinical.headings import words

# Headings are matched without accents, in English, German, French, Spanish, Italian, Portuguese
# and Dutch.
BIRTH = re.compile(
    r"birth|\bborn\b|\b(pt)?dob(yy|mm|dd)?\b|\bd o b\b|\b(yob|bday|ddn|geb|gebdat\w*|brth\w*)\b"
    r"|geburt|geboren|geboorte|jahrgang|naissance|nacimiento|nascita|nascimento"
)
ABOUT_BIRTH = re.compile(
    r"weight|gewicht|poids|peso|\bage\b|order|country|abroad|foreign|term\b|births|child|control"
)
NUMBER = re.compile(
    r"phone|\btel\b|telefo|mobil|\bcell (no|number)|handy|\bfax|contact|\bzip|post ?code|postal"
    r"|\b(plz|cap|cep|ssn|nhs|chi|nino|bsn|nir|dni|nie|nif|cpf|ahv|pesel|mrn|nhc|ipp|kvnr)\b"
    r"|postleit|social security|securite sociale|personnummer|codice fiscale|passport|insurance"
    r"|versicher|medicare|fall ?(nr|nummer)|dossier|accession"
    r"|(hosp\w*|national|chart|medical record|account) ?(no|nr|num\w*|id|code)\b"
)
PERSON_OR_PLACE = re.compile(
    r"physician|doctor|clinician|neurologist|psychiatrist|psychologist|radiologist|consultant"
    r"|(seen|referred|treated|assessed|examined|rated|signed) by|assessor|interviewer|surgeon"
    r"|geriatrician|therapist|investigator|behandler|zuweiser"
    r"|examiner|nurse|\b(gp|dr|rater|referrer|provider|attending)\b|arzt|untersucher|medecin"
    r"|\bmedico|\b(huis)?arts\b|next of kin|initial(s|en|es)|iniciales|surname|forename"
    r"|^name$|(first|last|given|family|full|middle|maiden|patient|subject|carer|caregiver) ?name"
    r"|\b(vor|nach|familien)name|\b(pre)?nom\b|\bnombre$|apellido|\b(cog)?nome\b|naam"
    r"|add?ress|anschrift|street|stra(ss|ß)e|direccion|indirizzo|endereco|\be ?mail|courriel"
    r"|\b(city|town|wohnort|ville|ciudad)\b"
)
AN_ASSESSMENT = re.compile(r"rating|impression|score|scale|global|recall|visits|diagnos|type|size")
# These head names, but also categories and measures: MD is mean diffusivity too.
A_ROLE = re.compile(
    r"referring|responsib|responsab|specialist|supervis|treating|in charge|coordinator|practitioner"
    r"|ologist|iatrist|resident$|registrar|technician|operator|reviewer|evaluator|tester|staff"
    r"|\b(md|pi|pcp|doc|prof|reader|lead|author)\b|\bby$|verantwortlich|zustandig|lakare|laege"
)
A_CATEGORYS_WORD = re.compile(
    r"\b(none|not?|yes|other|both|self|family|spouse|partner|child|son|daughter|relative|friend"
    r"|patient|carer|caregiver|informant|gp|doctor|physician|nurse|specialist|hospital|clinic|care"
    r"|mild|moderate|severe|(ab)?normal|impaired|low|medium|high|present|absent|positive|negative"
    r"|good|fair|poor|better|worse|same|stable|improved|unchanged|never|sometimes|often|always"
    r"|former|current|past|(fe)?male|left|right|internal|external|public|private|urban|rural"
    r"|mri|ct|pet|csf|ad|mci|cn|dementia|\w+olog\w+|\w+iatr\w+)\b"
)
SURNAME_AND_INITIALS = re.compile(r"([A-Z][A-Za-z'-]{2,}),? ([A-Z]\.?){1,2}")
LIKE_A_SURNAME = re.compile(
    r"(Mc|Mac|O')[A-Z]\w+|[A-Z]\w{2,}(?i:[qk]vist|strom|berg|sson|sen|mann|sk[iy]|ovic|escu|ez)"
)

DATE = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d\d?([ T].*)?|\d\d?[-/.]\d\d?[-/.](\d\d){1,2}( .*)?"
    r"|\d\d?[- ./]*[^\W\d]{3,9}[- ./,]*(\d\d){1,2}|[^\W\d]{3,9}\.? \d\d?, \d{4}"
)
DATE_IN_DIGITS = re.compile(r"(19|20)?\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])")
EMAIL = re.compile(r"[^@\s]+@[^@\s]+\.\w+")
PHONE_OR_NATIONAL_NUMBER = re.compile(r"(?=(\D*\d){7})(\+[\d ]+|\+?[\d ]*[(/-][\d ()/-]+|0[\d ]+)")
TITLED_NAME = re.compile(
    r"(dr|dra|dott|prof|pr|mrs?|ms|mme|herr|frau)\b\.? ?\w.*|.+, ?(md|phd)", re.I
)
NAME_WITH_INITIAL = re.compile(
    r"([A-Z]\. ?){2,3}|([A-Z]\. ?)+[A-Z][a-z]\w+|[A-Z][a-z]\w+, ?[A-Z]\.?"
)
STREET = re.compile(
    r"\d+\w?,? .*\b(st|street|rd|road|ave|avenue|lane|drive|rue|calle)\b.*"
    r"|.*(stra(ss|ß)e|str\.|weg|straat) \d+.*",
    re.IGNORECASE,
)
POSTCODE = re.compile(r"[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}|[A-Z]\d[A-Z] \d[A-Z]\d|\d{4} [A-Z]{2}")
UNMISTAKABLE = (
    *(DATE, EMAIL, PHONE_OR_NATIONAL_NUMBER, TITLED_NAME, NAME_WITH_INITIAL, STREET, POSTCODE),
)
TWO_CAPITALISED_WORDS = re.compile(r"[A-Z][a-z]+,? [A-Z][a-z]+(-[A-Z][a-z]+)?")
A_CATEGORY = re.compile(
    r"race|ethn|educ|school|marit|occup|job|language|smok|alcohol|living|residen|status|type|drug"
    r"|medic|treat|country|region|scanner|level|stage|activ|diet"
)
YEARS = range(1900, 2040)


def is_personal(heading: str, texts: Sequence[str]) -> bool:
    """Whether the column is surely a date, or a person's name, number or address."""
    said, given = _without_accents(words(heading)), _given(texts)
    if BIRTH.search(said) and not ABOUT_BIRTH.search(said):
        return True
    # The values must agree, since "telephone" and "address" are also items of tests.
    if NUMBER.search(said) and _most(given, _is_a_long_number):
        return True
    is_a_name = PERSON_OR_PLACE.search(said) and not AN_ASSESSMENT.search(said)
    if is_a_name and _most(given, _is_words):
        return True
    return _most(given, lambda text: any(pattern.fullmatch(text) for pattern in UNMISTAKABLE))


def is_a_personal_site(heading: str, texts: Sequence[str]) -> bool:
    """For a column of sites or scanners, which may well be named after a person or a town."""
    is_a_site = re.search(r"\b(site|cent(re|er)|scanner|hospital|clinic)", words(heading))
    return is_personal("site" if is_a_site else heading, texts)


def may_be_personal(heading: str, texts: Sequence[str]) -> bool:
    """Whether the values look like years, dates or names. The user may know better."""
    said, given = _without_accents(words(heading)), _given(texts)
    if PERSON_OR_PLACE.fullmatch(said):  # a physician's number stands for the name
        return not said.startswith(("add", "street", "city", "town"))
    if _most(given, lambda text: text.isdecimal() and len(text) == 4 and int(text) in YEARS):
        return True
    if _most(given, DATE_IN_DIGITS.fullmatch):
        return True
    names = {_without_accents(text) for text in given if _is_words(text)}
    if not names or 2 * len(names) < len(given):
        return False
    if (A_ROLE.search(said) or PERSON_OR_PLACE.search(said)) and _name_no_category(names):
        return True
    if A_CATEGORY.search(said):
        return False
    surnames = {found[1] for name in names if (found := SURNAME_AND_INITIALS.fullmatch(name))}
    if len(surnames) > max(1, 0.7 * len(names)):  # Type A and Type B have one first word
        return True
    common = [
        name
        for name in names
        if COMMON_NAMES & set(words(name).split()) or LIKE_A_SURNAME.fullmatch(name)
    ]
    parts = [part for name in names for part in name.split()]
    # A category's levels tend to share a word, as Left Handed and Right Handed do.
    all_differ = len(set(parts)) == len(parts) and all(map(TWO_CAPITALISED_WORDS.fullmatch, names))
    return 3 * len(common) >= len(names) or all_differ


def _name_no_category(texts: set[str]) -> bool:
    """Whether they are words, and few of them are usual as a category's levels."""
    usual = [text for text in texts if A_CATEGORYS_WORD.search(words(text))]
    has_digits = _most(texts, lambda text: any(map(str.isdigit, text)))
    return not has_digits and 2 * len(usual) < len(texts)


def _given(texts: Sequence[str]) -> set[str]:
    """The distinct values, without the .0 that some programs add to whole numbers."""
    return {text.removesuffix(".0") for text in set(texts) if not cells.is_missing(text)}


def _most(texts: set[str], test: Callable[[str], object]) -> bool:
    return sum(bool(test(text)) for text in texts) > 0.7 * len(texts)


def _is_a_long_number(text: str) -> bool:
    is_a_decimal = re.fullmatch(r"-?\d{1,3}[.,]\d+", text)
    return not is_a_decimal and bool(re.search(r"\d{3}|\d[A-Za-z]|[A-Za-z]\d", text))


def _is_words(text: str) -> bool:
    return any(map(str.isalpha, text)) and text.casefold() not in cells.YES_NO


def _without_accents(text: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
