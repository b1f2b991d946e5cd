"""Remember whom a model has learnt from, and refuse to evaluate it on them."""

import hmac
import secrets
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from mcigui.core.errors import InputError, LeakageError
from mcigui.core.output_names import VALIDATION_PAGE
from mcigui.datasets.identifiers import ADNI_IDENTIFIER, person_key, study_key
from mcigui.models.card import People

NAMES_SHOWN = 20


@dataclass(frozen=True)
class Identity:
    """What a person is recognised by: a name within a study, or a scan under any name."""

    name: str
    study: str = ""
    fingerprints: Sequence[str] = ()
    is_of_other_study: bool = False
    """The user's word that a namesake whom a model knows is someone else."""

    @property
    def key(self) -> str:
        return person_key(self.name)

    @property
    def key_in_study(self) -> str:
        return f"{self.key} of the study '{study_key(self.name, self.study)}'"

    @property
    def key_in_any_study(self) -> str:
        """Recorded only where the study is known."""
        return f"{self.key} of a known study"


def record(people: Iterable[Identity]) -> People:
    keys = []
    for person in people:
        keys += [person.key, person.key_in_study, *person.fingerprints]
        if study_key(person.name, person.study):
            keys.append(person.key_in_any_study)
    return record_keys(keys)


def record_keys(keys: Iterable[str]) -> People:
    salt = secrets.token_hex(16)
    return People(salt=salt, hashes=sorted({_hash(key, salt) for key in keys}))


def are_known(known: Sequence[People], keys: Iterable[Sequence[str]]) -> list[bool]:
    """For each person's `keys`, whether any of them was recorded."""
    sets = [(people.salt, set(people.hashes)) for people in known]
    return [
        any(_hash(key, salt) in hashes for salt, hashes in sets for key in persons_keys)
        for persons_keys in keys
    ]


def find_known(known: Sequence[People], people: Sequence[Identity]) -> list[bool]:
    """A namesake is another person if both studies are known and differ, or if the user says so."""
    found = [False] * len(people)
    for recorded in known:
        hashes = set(recorded.hashes)
        for number, person in enumerate(people):
            keys = person.key, person.key_in_any_study, person.key_in_study, *person.fingerprints
            name, any_study, same_study, *scans = (_hash(k, recorded.salt) in hashes for k in keys)
            is_elsewhere = any_study and study_key(person.name, person.study) and not same_study
            if person.is_of_other_study and not ADNI_IDENTIFIER.fullmatch(person.name):
                is_elsewhere = True
            found[number] |= any(scans) or (name and not is_elsewhere)
    return found


def refuse_known(known: Sequence[People], people: Sequence[Identity]) -> None:
    """Raise `LeakageError` if the model has learnt from any of these people."""
    by_scan = are_known(known, (person.fingerprints for person in people))
    found = zip(people, find_known(known, people), strict=True)
    if not (names := [person.name for person, is_known in found if is_known]):
        return
    message = (
        f"{len(names)} of these people cannot be used for testing, since the model is trained, "
        f"tuned or calibrated on them, going by their identifier or their scan: {listed(names)}."
    )
    if not any(by_scan):
        message += (
            " If they are another study's people with the same identifiers, say so with "
            "--other-study, and only their scans are compared."
        )
    raise LeakageError(message)


def refuse_beside_report(model: Path) -> None:
    """A model's folder may be shared, and a validation report's names its people."""
    if (model / VALIDATION_PAGE).exists() or any(model.glob(f"*/{VALIDATION_PAGE}")):
        raise InputError(
            f"{model}: it holds a validation report, which names its people. A model needs a "
            "folder of its own, so that it can be shared."
        )


def listed(names: Sequence[str]) -> str:
    shown = ", ".join(names[:NAMES_SHOWN])
    return f"{shown} and others" if len(names) > NAMES_SHOWN else shown


def _hash(key: str, salt: str) -> str:
    return hmac.digest(salt.encode(), key.encode(), "sha256")[:12].hex()
