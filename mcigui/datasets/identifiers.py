"""Compare and sort subjects' identifiers."""

import re
from collections.abc import Sequence
from functools import lru_cache

ADNI_IDENTIFIER = re.compile(r"(?:sub-)?(?:adni)?\d{3}_?s_?(\d{4,5})", re.IGNORECASE)


def person_key(subject: str) -> str:
    """One spelling for an identifier, so that 002_S_0001 and sub-ADNI002S0001 are one person."""
    if adni := ADNI_IDENTIFIER.fullmatch(subject):
        return f"adni{adni[1]}"
    return subject.casefold().removeprefix("sub-")


def study_key(subject: str, study: str) -> str:
    """One spelling for the study that an identifier holds in. ADNI's hold in all of its phases."""
    return "" if ADNI_IDENTIFIER.fullmatch(subject) else " ".join(study.casefold().split())


@lru_cache(maxsize=100_000)
def natural_order(name: str) -> list[tuple[int, str]]:
    """So that s2 comes before s10."""
    parts = re.findall(r"(\d{1,18})|(\D+)", name.casefold())
    return [(int(digits or -1), text) for digits, text in parts]


def some_names(names: Sequence[str], shown: int = 5) -> str:
    """The first few, and a count of the rest."""
    more = f" and {len(names) - shown} more" if len(names) > shown else ""
    return ", ".join(names[:shown]) + more
