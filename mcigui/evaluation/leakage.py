"""Remember whom a model has learnt from, and refuse to evaluate it on them."""

import hmac
import secrets
from collections.abc import Sequence

from mcigui.cohorts.cohort_file import person_key
from mcigui.errors import LeakageError
from mcigui.networks.card import People
from mcigui.training.samples import Sample

NAMES_SHOWN = 20


def record(samples: Sequence[Sample]) -> People:
    salt = secrets.token_hex(16)
    return People(salt=salt, hashes=sorted({h for s in samples for h in _hashes(s, salt)}))


def refuse_known(known: Sequence[People], samples: Sequence[Sample]) -> None:
    """Raise `LeakageError` if anyone is known, by identifier or by a scan under any name."""
    sets = [(people.salt, set(people.hashes)) for people in known]
    names = [s.subject for s in samples if any(_hashes(s, salt) & seen for salt, seen in sets)]
    if names:
        listed = ", ".join(names[:NAMES_SHOWN]) + (" and others" * (len(names) > NAMES_SHOWN))
        raise LeakageError(
            f"{len(names)} of these people would be tested on a model that is trained, tuned or "
            f"calibrated on them, going by their identifier or their scan: {listed}."
        )


def _hashes(sample: Sample, salt: str) -> set[str]:
    keys = [person_key(sample.subject), *(scan.fingerprint for scan in sample.scans.values())]
    return {hmac.digest(salt.encode(), key.encode(), "sha256")[:12].hex() for key in keys}
