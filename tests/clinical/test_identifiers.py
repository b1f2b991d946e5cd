"""One person's rows are found from the values, whatever their identifier's heading."""

import numpy as np
import pytest

import mcigui
from mcigui import InputError
from tests.clinical.people import (
    QUICK,
    patients,
    predictor_names,
    sample_from,
    with_columns,
    write_rows,
)

SPELLINGS = {
    "eid": lambda n: 100_000 + 7919 * n,
    "Proband": lambda n: n + 1,
    "Teilnehmer": lambda n: f"MC-{n * 37 % 101}",
    "key": lambda n: f"{(n + 1) * 2654435761 % 2**32:08x}",
    "Nummer": lambda n: 4100 + 3 * n,
}


def repeated(heading, count=60, noise=0.1, seed=0):
    """Two to five rows a person, shuffled. The label is noise, and the identifier comes last."""
    rng = np.random.default_rng(seed)
    rows = []
    for n in range(count):
        traits, label = rng.normal(size=6), str(rng.choice(["AD", "CN"]))
        for _ in range(rng.integers(2, 6)):
            values = (traits + rng.normal(0, noise, 6)).round(2).tolist()
            rows.append(
                {
                    "dx": label,
                    **dict(zip("abcdef", values, strict=True)),
                    heading: SPELLINGS[heading](n),
                }
            )
    return [rows[n] for n in rng.permutation(len(rows))]


@pytest.mark.parametrize("noise", [0.1, 1])
@pytest.mark.parametrize("heading", SPELLINGS)
def test_an_identifier_is_found_from_its_values(tmp_path, heading, noise):
    sample = sample_from(tmp_path, repeated(heading, noise=noise))
    assert (sample.chosen.source.subject, len(sample.problem.values)) == (heading, 60)
    assert predictor_names(sample) == list("abcdef")


def test_noise_scores_as_noise(tmp_path):
    table = write_rows(tmp_path / "t.csv", repeated("eid"))
    assert mcigui.train_clinical(table, "dx", "AD", "CN", **QUICK).card.nested_auc.value < 0.7


def test_a_row_number_that_hides_people_brings_a_question(tmp_path):
    rows = [{"id": n, **row} for n, row in enumerate(repeated("Proband"))]
    with pytest.raises(InputError, match="--subject Proband, and if not, --subject id"):
        sample_from(tmp_path, rows)
    assert len(sample_from(tmp_path, rows, subject="Proband").problem.values) == 60


@pytest.mark.parametrize("count", [40, 300, 2000])
def test_scores_and_volumes_are_not_identifiers(tmp_path, count):
    rng = np.random.default_rng(count)
    severity = rng.exponential(1, count) * (rng.random(count) < 0.6)
    measures = {
        "FAQ": (6 * severity).clip(0, 30),
        "CESD": rng.exponential(9, count).clip(0, 60),
        "ADAS": (rng.normal(10, 4, count) + 12 * severity).clip(1, 85),
        "age": rng.uniform(55, 90, count),
        "trails": rng.normal(90, 20, count) + 40 * severity,
        "ICV": rng.normal(1_500_000, 150_000, count),
        "NAWM": rng.normal(450_000, 50_000, count),
    }
    columns = {name: values.astype(int).tolist() for name, values in measures.items()}
    rows = [{"clinic_id": n % 3, "dx": "AD" if s > 0.5 else "CN"} for n, s in enumerate(severity)]
    sample = sample_from(tmp_path, with_columns(rows, **columns))
    assert (sample.chosen.source.subject, len(sample.problem.values)) == (None, count)
    assert predictor_names(sample) == list(measures)


def test_a_physicians_number_is_not_the_subject(tmp_path):
    rows = [
        {"physician_id": f"D{n % 15}", "dx": p["dx"], "MMSE": p["MMSE"]}
        for n, p in enumerate(patients())
    ]
    assert len(sample_from(tmp_path, rows).problem.values) == 80


def test_a_hospitals_patients_are_not_taken_for_visits(tmp_path):
    rows = [
        {"hospital_id": n % 20, "dx": p["dx"], "sex": "FM"[n % 3 > 0], "MMSE": p["MMSE"]}
        for n, p in enumerate(patients())
    ]
    with pytest.raises(InputError, match="same hospital_id differ in sex"):
        sample_from(tmp_path, rows)
    assert len(sample_from(tmp_path, rows, visits="all").problem.values) == 80
