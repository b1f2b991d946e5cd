"""A patient's details are neither predictors nor saved. Everyone here is invented."""

import pytest

import mcigui
from mcigui import InputError
from tests.models.clinical.people import QUICK, patients, predictor_names, sample_from, write_rows


def scattered(n, digits):
    return 10 ** (digits - 1) + (n + 1) ** 3 * 2654435761 % (9 * 10 ** (digits - 1))


DETAILS = {
    "born": lambda n: f"19{35 + n % 20}0{1 + n % 9}15",
    "Geburtsjahr": lambda n: 1935 + n % 20,
    "birth_month": lambda n: 1 + n % 12,
    "DOB_serial": lambda n: 14_000 + n * 97 % 5000,
    "field_a": lambda n: f"19{35 + n % 20}0{1 + n % 9}15",
    "hospital_number": lambda n: scattered(n, 5),
    "NHS": lambda n: scattered(n, 10),
    "field_b": lambda n: scattered(n, 9),
    "field_c": lambda n: scattered(n, 6),
    "phone": lambda n: scattered(n, 10),
    "field_d": lambda n: f"+44 20 7946 0{n % 4}00",
    "postcode": lambda n: 10_115 + n % 4,
    "physician": lambda n: ("Quill", "Harbottle")[n % 2],
    "seen_by": lambda n: ("Quill", "Harbottle")[n % 2],
    "Behandler": lambda n: ("Quill", "Harbottle")[n % 2],
    "field_e": lambda n: ("Dr Quill", "Dr Harbottle")[n % 2],
    "field_f": lambda n: ("Anna Quill", "Peter Harbottle", "J. Smith")[n % 3],
}


@pytest.mark.parametrize("heading", DETAILS)
def test_a_personal_detail_is_no_predictor(tmp_path, heading):
    rows = [p | {heading: DETAILS[heading](n)} for n, p in enumerate(patients())]
    assert predictor_names(sample_from(tmp_path, rows)) == ["age", "MMSE"]


def test_none_is_in_a_saved_model_or_its_report(tmp_path):
    rows = [p | {name: cell(n) for name, cell in DETAILS.items()} for n, p in enumerate(patients())]
    table = write_rows(tmp_path / "t.csv", rows)
    model = mcigui.train_clinical(table, "dx", "AD", "CN", tmp_path / "m", **QUICK)
    assert model.machine.vectors.shape[1] == 2
    saved = f"{(tmp_path / 'm' / 'clinical.json').read_text()} {model}".casefold()
    assert not [word for word in ("quill", "harbottle", "19350115", "7946 0") if word in saved]
    with pytest.raises(InputError, match="born, physician: a date or a personal detail cannot"):
        mcigui.train_clinical(table, "dx", "AD", "CN", features=["age", "born", "physician"])


def test_measures_and_categories_with_such_words_are_kept(tmp_path):
    honest = {
        "birth_weight": lambda n: 2500 + n * n * 7 % 1500,
        "telephone": lambda n: n % 4,
        "address_recall": lambda n: n % 6,
        "physician_rating": lambda n: ("mild", "moderate", "severe")[n % 3],
        "handedness": lambda n: ("Left Handed", "Right Handed")[n % 2],
        "race": lambda n: ("White", "African American", "Asian")[n % 3],
        "APOE": lambda n: ("3/3", "3/4", "4/4")[n % 3],
    }
    rows = [p | {name: cell(n) for name, cell in honest.items()} for n, p in enumerate(patients())]
    assert predictor_names(sample_from(tmp_path, rows)) == ["age", "MMSE", *honest]


SURNAMES = "Hargreaves", "Lindqvist", "Oyelaran", "Whitlock"


@pytest.mark.parametrize(
    ("heading", "names"),
    [
        *((role, SURNAMES) for role in ("Referring", "Responsible", "MD", "PI", "specialist")),
        ("physician_rating_by", SURNAMES),
        ("field_g", [f"{name.upper()} J" for name in SURNAMES]),
    ],
)
def test_uncommon_surnames_are_no_levels(tmp_path, heading, names):
    rows = [p | {heading: names[n % 4]} for n, p in enumerate(patients())]
    assert predictor_names(sample_from(tmp_path, rows)) == ["age", "MMSE"]


@pytest.mark.parametrize(
    ("heading", "digits"),
    [("billing_account", 9), ("county_record", 9), ("temp", 9), ("brain_bank_number", 7)],
)
def test_long_numbers_are_no_measure_whatever_the_heading(tmp_path, heading, digits):
    rows = [p | {heading: scattered(n, digits)} for n, p in enumerate(patients())]
    assert predictor_names(sample_from(tmp_path, rows)) == ["age", "MMSE"]


def test_measures_and_categories_under_a_roles_heading_are_kept(tmp_path):
    honest = {
        "MD": lambda n: 0.7 + n % 13 / 100,
        "specialist": lambda n: ("Yes", "No")[n % 2],
        "Referring": lambda n: ("GP", "Self", "Neurology")[n % 3],
        "personality": lambda n: ("Type A", "Type B")[n % 2],
        "red_cell_count": lambda n: 4_000_000 + scattered(n, 6),
    }
    rows = [p | {name: cell(n) for name, cell in honest.items()} for n, p in enumerate(patients())]
    assert predictor_names(sample_from(tmp_path, rows)) == ["age", "MMSE", *honest]
