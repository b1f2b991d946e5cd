"""Archives name files and folders after patients. Such a name must not reach an output."""

import re
import unicodedata

from pydicom import Dataset


def names_patient(text: str, header: Dataset) -> bool:
    """Whether `text` holds the header's name or birth date. A name with a digit is a pseudonym."""
    born, name = str(header.get("PatientBirthDate") or ""), str(header.get("PatientName") or "")
    digits = re.sub(r"\D", "", text)
    if len(born) == 8 and (born in digits or born[6:] + born[4:6] + born[:4] in digits):
        return True
    if re.search(r"\d", name):
        return False
    words = _words(text)
    return any(part in words or (len(part) > 3 and part in "".join(words)) for part in _words(name))


def _words(text: str) -> list[str]:
    """Without accents, and with German umlauts alike however they are spelt."""
    plain = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return re.findall(r"[^\W\d_]{2,}", re.sub(r"([aou])e", r"\1", plain.casefold()))
