"""Remember whom a model has learnt from, and refuse to evaluate it on them."""

import hmac
import secrets
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from mcigui.core.errors import LeakageError
from mcigui.datasets.cohort_file import person_key
from mcigui.models.card import People

if TYPE_CHECKING:
    from mcigui.models.networks.training.samples import Sample

NAMES_SHOWN = 20


def record(samples: Sequence["Sample"]) -> People:
    return record_keys(key for sample in samples for key in _keys(sample))


def record_keys(keys: Iterable[str]) -> People:
    salt = secrets.token_hex(16)
    return People(salt=salt, hashes=sorted({_hash(key, salt) for key in keys}))


def are_known(known: Sequence[People], keys: Iterable[Sequence[str]]) -> list[bool]:
    """For each person's `keys`, whether any of them was recorded."""
    sets = [(people.salt, set(people.hashes)) for people in known]
    return [any(_hash(key, salt) in seen for salt, seen in sets for key in own) for own in keys]


def refuse_known(known: Sequence[People], samples: Sequence["Sample"]) -> None:
    """Raise `LeakageError` if anyone is known, by identifier or by a scan under any name."""
    found = are_known(known, map(_keys, samples))
    if names := [sample.subject for sample, seen in zip(samples, found, strict=True) if seen]:
        raise LeakageError(
            f"{len(names)} of these people would be tested on a model that is trained, tuned or "
            f"calibrated on them, going by their identifier or their scan: {listed(names)}."
        )


def listed(names: Sequence[str]) -> str:
    return ", ".join(names[:NAMES_SHOWN]) + (" and others" * (len(names) > NAMES_SHOWN))


def _keys(sample: "Sample") -> list[str]:
    return [person_key(sample.subject), *(scan.fingerprint for scan in sample.scans.values())]


def _hash(key: str, salt: str) -> str:
    return hmac.digest(salt.encode(), key.encode(), "sha256")[:12].hex()
