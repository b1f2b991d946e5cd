"""What a cell's text means, whatever its letter case and spaces."""

import re
import unicodedata

from mcigui.io.tables.table import MISSING

UNKNOWN = MISSING | {
    "?",
    "--",
    "missing",
    "unknown",
    "n.a.",
    "<na>",
    "#div/0!",
    "#value!",
    "#null!",
}
YES_NO = {"yes": 1.0, "y": 1.0, "true": 1.0, "no": 0.0, "n": 0.0, "false": 0.0}
ADNI_CODES = (-1.0, -4.0)
SEXES = {"m": "male", "f": "female"}


def is_missing(text: str) -> bool:
    return text.casefold() in UNKNOWN


def level(text: str) -> str:
    """One spelling for a label or a category. Punctuation counts: D+ is not D-."""
    spelt = "".join(unicodedata.normalize("NFKC", text).split()).casefold()
    spelt = spelt if is_missing(spelt) else re.sub(r"[.,]0+$|\.$", "", spelt)
    # As a category, "None" is an answer.
    return "" if spelt != "none" and is_missing(spelt) else spelt


def label(text: str) -> str:
    spelt = level(text)
    return f"{YES_NO[spelt]:.0f}" if spelt in YES_NO and len(spelt) > 1 else spelt


def category(text: str) -> str:
    spelt = level(text)
    return "" if spelt in ("-1", "-4") else SEXES.get(spelt, spelt)
