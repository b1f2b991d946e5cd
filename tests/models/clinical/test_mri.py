import json
import math

import pytest

import mcigui
from mcigui import InputError, LeakageError
from mcigui.core.bundled import STARTER
from mcigui.models.clinical.mri import read_results
from mcigui.models.leakage import record_keys
from mcigui.results.change_columns import INTERVAL_COLUMNS, RATE_COLUMNS
from mcigui.results.visit_quality import ARTEFACT_COLUMNS
from tests.adni import ptid, write_adnimerge
from tests.helpers import write_table
from tests.models.clinical.people import (
    QUICK,
    patients,
    predictor_names,
    sample_from,
    sample_of,
    with_columns,
    write_rows,
)

CONVERSION = "conversion", "pMCI", "sMCI"


def results(path, changes=None, without=""):
    """The example's MCI people, with a score that tells the converters, from 307 on, apart."""
    rows = [
        {
            "subject": f"sub-sim-{n}",
            "status": "ok",
            "score": 0.6 * (n >= 307) + n % 7 / 20,
            "score_kind": "class_probability",
            "brain_change_percent_per_year": -1.125 - n % 5,
            "in_training": "no",
            "verdict": "",
        }
        | (changes or {}).get(n, {})
        for n in range(273, 333)
    ]
    headings = [heading for heading in rows[0] if heading != without]
    write_table(path, headings, [[row[heading] for heading in headings] for row in rows])
    return path


def test_three_models_on_the_same_people(example, tmp_path):
    mri = results(tmp_path / "r.csv", {273: {"status": "failed"}, 274: {"verdict": "rejected"}})
    compared = mcigui.compare_clinical(example, *CONVERSION, mri=mri, **QUICK)
    assert compared.people == (26, 32)
    assert {len(model.scored.scores) for model in compared.models.values()} == {58}
    assert compared.models["MRI"].predictors == ["mri_score", "brain_change_percent_per_year"]
    assert compared.models["MRI"].gain.interval[0] > 0
    assert "failed: 1; rejected: 1" in str(compared)
    assert "3 rows without MRI values" in str(compared)


def test_a_model_with_mri_needs_scores_of_its_kind(example, tmp_path):
    mri = results(tmp_path / "r.csv")
    model = mcigui.train_clinical(example, *CONVERSION, mri=mri, **QUICK)
    assert "mri_score" in mcigui.score_clinical(example, model, mri=mri).column("imputed")[-1]
    with pytest.raises(InputError, match="join a batch's results"):
        mcigui.score_clinical(example, model)
    with pytest.raises(InputError, match="these are atrophy_pattern"):
        mcigui.score_clinical(example, model, mri=example.with_name("results.csv"))
    with pytest.raises(LeakageError):
        mcigui.score_clinical(example, model, mri=results(mri, {280: {"in_training": "yes"}}))


def test_the_networks_own_people_are_refused(example, tmp_path):
    def sample(mri, **options):
        return sample_of(example, classes=CONVERSION, mri=mri, **options)

    learnt = results(tmp_path / "r.csv", {280: {"in_training": "yes"}})
    with pytest.raises(LeakageError, match="SIM-280"):
        sample(learnt)
    assert len(sample(learnt, features=["brain_change_percent_per_year"]).problem.values) == 60

    silent = results(tmp_path / "r.csv", without="in_training")
    with pytest.raises(InputError, match="model folder is needed"):
        sample(silent)
    card = json.loads((STARTER / "card.json").read_text())
    card["people"] = [record_keys(["sim-290"]).model_dump()]
    (tmp_path / "card.json").write_text(json.dumps(card))
    with pytest.raises(LeakageError, match="SIM-290"):
        sample(silent, network=tmp_path)
    with pytest.raises(InputError, match="also on line 2"):
        sample(results(tmp_path / "r.csv", {280: {"subject": "SIM-273"}}))


def test_a_model_refuses_the_scores_of_another_releases_starter(example, tmp_path):
    def scored_by(name, version_of):
        starter = {"score_kind": "atrophy_pattern"}
        changes = {n: starter | {"starter_version": version_of(n)} for n in range(273, 333)}
        return results(tmp_path / name, changes)

    earlier, later = scored_by("a.csv", lambda n: ""), scored_by("b.csv", lambda n: 2)
    mcigui.train_clinical(example, *CONVERSION, tmp_path / "model", mri=later, **QUICK)
    arguments = example, tmp_path / "model", tmp_path / "scores.csv"
    with pytest.raises(InputError, match="another release's starter"):
        mcigui.score_clinical(*arguments, mri=earlier)
    with pytest.raises(InputError, match="two releases' starters"):
        mcigui.score_clinical(*arguments, mri=scored_by("c.csv", lambda n: n % 2 + 1))
    mcigui.score_clinical(*arguments, mri=later)
    assert (tmp_path / "scores.csv").exists()


SINGLE, PAIR = "Single-scan starter (simulated atrophy)", "Starter (simulated atrophy)"


def starter_results(path, is_lone, own_column):
    """Pairs score under 0.1 and single scans over 0.9. Release 0.1.0 has no `own_column`."""
    rows = []
    for n in range(273, 334):
        pair, single = n % 9 / 100, 0.9 + n % 7 / 100
        row = {"subject": f"SIM-{n}", "score_kind": "atrophy_pattern", "model": PAIR}
        if is_lone(n):
            row |= {"score": "" if own_column else single, "model": SINGLE, "interval_months": ""}
        else:
            row |= {"score": pair, "interval_months": 12}
        rows.append(row | {"single_scan_score": single} if own_column else row)
    return write_rows(path, rows)


@pytest.mark.parametrize("own_column", [False, True])
def test_the_two_starters_never_share_a_predictor(example, tmp_path, own_column):
    def scores(is_lone):
        mri = starter_results(tmp_path / "r.csv", is_lone, own_column)
        sample = sample_of(example, classes=CONVERSION, mri=mri)
        (name,) = [name for name in predictor_names(sample) if name.startswith("mri")]
        return name, sample.problem.values[:, -1]

    name, values = scores(lambda n: n % 4 == 0)
    assert (name, len(values), values.max()) == ("mri_score", 46, 0.08)
    name, values = scores(lambda n: n % 10 > 0)
    assert (name, len(values), values.min()) == (
        "mri_single_scan_score",
        61 if own_column else 55,
        0.9,
    )


def test_the_scores_of_two_networks_are_refused(example, tmp_path):
    mri = results(tmp_path / "r.csv", {n: {"model": "AB"[n % 2]} for n in range(273, 333)})
    with pytest.raises(InputError, match="mixes the scores of A and B"):
        sample_of(example, classes=CONVERSION, mri=mri)


def intervals(path, months_by_subject):
    rows = [
        {
            "subject": name,
            "score": n / 100,
            "score_kind": "atrophy_pattern",
            "interval_months": months,
        }
        for n, (name, months) in enumerate(months_by_subject.items())
    ]
    return write_rows(path, rows)


@pytest.mark.parametrize(
    ("converts", "scan_months", "label"),
    [
        (24, 12, "pMCI"),
        (24, 24, ""),
        (18, 30, ""),
        (12, 6, "pMCI"),
        (24, "", ""),
        (None, 24, "sMCI"),
        (None, 48, ""),
    ],
)
def test_adnimerge_goes_by_the_scans_real_interval(tmp_path, converts, scan_months, label):
    course = {m: "Dementia" if m >= (converts or 99) else "MCI" for m in (0, 6, 12, 18, 24, 36, 48)}
    table = write_adnimerge(tmp_path / "ADNIMERGE.csv", {1: course, 2: course})
    mri = intervals(tmp_path / "r.csv", {ptid(1): scan_months, ptid(2): 6})
    assert mcigui.open_clinical_table(table, mri=mri).table.column("conversion")[0] == label


@pytest.mark.parametrize(
    ("heading", "early", "late"),
    [
        ("months_to_conversion", 18, 36),
        ("years_to_dementia", 1.5, 3),
        ("time_to_event", 18, 36),
        ("time", 550, 1100),
        ("age_at_diagnosis", 71.5, 73),
    ],
)
def test_a_scan_after_the_conversion_is_left_out_of_any_table(tmp_path, heading, early, late):
    rows = [p | {"age": 70, heading: late if n % 5 else early} for n, p in enumerate(patients(40))]
    mri = intervals(tmp_path / "r.csv", {row["subject"]: 24 for row in rows})
    kept = sample_from(tmp_path, rows, mri=mri).chosen.source.subjects
    assert kept == [row["subject"] for row in rows if row[heading] == late]


def converters(tmp_path, heading, early, late, **columns):
    """Everyone is scanned at 24 months, and one in five converts `early`."""
    rows = [
        {"subject": p["subject"], "dx": p["dx"], "MMSE": p["MMSE"], **columns}
        | {heading: late if n % 5 else early}
        for n, p in enumerate(patients(40))
    ]
    return rows, intervals(tmp_path / "r.csv", {row["subject"]: 24 for row in rows})


@pytest.mark.parametrize(
    ("age", "heading", "early", "late"),
    [
        *(
            (age, "age_at_conversion", 71, 74)
            for age in ("age_bl", "baseline_age", "age_at_baseline", "age_at_entry")
        ),
        ("age", "conv_visit", "m12", "m48"),
        ("age", "conversion_time", "1 year", "4 years"),
    ],
)
def test_a_baseline_age_or_a_visits_code_dates_the_conversion(tmp_path, age, heading, early, late):
    rows, mri = converters(tmp_path, heading, early, late, **{age: 70})
    kept = sample_from(tmp_path, rows, mri=mri).chosen.source.subjects
    assert kept == [row["subject"] for row in rows if row[heading] == late]


@pytest.mark.parametrize(
    ("heading", "early", "late"),
    [
        ("age_at_conversion", 71, 74),
        ("conversion_date", "2011-01-01", "2014-01-01"),
        ("conversion_year", 2011, 2014),
        ("conv_visit", "V2", "V5"),
        ("conv_visit", 2, 5),
    ],
)
def test_a_conversion_that_cannot_be_related_to_the_scan_is_refused(tmp_path, heading, early, late):
    rows, mri = converters(tmp_path, heading, early, late)
    with pytest.raises(InputError, match=f"{heading} dates the diagnosis.*--mri"):
        sample_from(tmp_path, rows, mri=mri)
    assert len(sample_from(tmp_path, rows).problem.values) == 40
    rows = [row | {"months_to_conversion": 48} for row in rows]
    assert len(sample_from(tmp_path, rows, mri=mri).problem.values) == 40


def test_a_scan_after_the_label_changes_is_left_out(tmp_path):
    rows = [
        p | {"visit": f"m{months}", "converted": int(months >= (12, 48, 99, 99, 99)[n % 5])}
        for n, p in enumerate(patients(40))
        for months in (0, 12, 48)
    ]
    mri = intervals(tmp_path / "r.csv", {row["subject"]: 24 for row in rows})
    rows = [row | {"dx": "MCI"} for row in rows]
    problem = sample_from(tmp_path, rows, classes=("converted", 1, 0), mri=mri).problem
    assert (len(problem.values), problem.positive.sum()) == (32, 8)


def test_baseline_volumes_predict_only_when_they_are_chosen(example, tmp_path):
    volumes = {n: {"hippocampus_ml": n / 50, "hippocampus_centile": n % 9} for n in range(273, 333)}
    old, new = results(tmp_path / "old.csv"), results(tmp_path / "new.csv", volumes)
    usual = [predictor_names(sample_of(example, classes=CONVERSION, mri=mri)) for mri in (old, new)]
    assert usual[0] == usual[1]
    chosen = ["mri_hippocampus_ml", "mri_hippocampus_centile"]
    sample = sample_of(example, classes=CONVERSION, mri=new, features=chosen)
    assert predictor_names(sample) == chosen
    assert sorted(sample.problem.values[:, 0]) == [n / 50 for n in range(273, 333)]


def test_intervals_artefacts_and_later_rates_are_no_predictors(example, tmp_path):
    names = [*INTERVAL_COLUMNS, *RATE_COLUMNS, *ARTEFACT_COLUMNS.values()]
    names += ["visits", "visits_left_out", "scored_at_months"]
    further = {n: dict.fromkeys(names, n % 9 / 2) for n in range(273, 333)}
    joined = sample_of(example, classes=CONVERSION, mri=results(tmp_path / "r.csv", further))
    assert not set(names) & set(joined.chosen.source.table.headings)

    # Or the user has merged results.csv into their own table.
    cells = [n % 9 / 2 for n in range(80)]
    merged = with_columns(patients(), **{p + name: cells for name in names for p in ("", "mri_")})
    assert predictor_names(sample_from(tmp_path, merged)) == ["age", "MMSE"]
    chosen = sample_from(tmp_path, merged, features=["brain_rate_percent_per_year"])
    assert any("from a later visit" in note for note in chosen.notes)


@pytest.mark.parametrize(
    ("scored_at", "left_out", "months"), [(36, 1, 36), ("", 1, math.inf), ("", "", 12)]
)
def test_a_pair_that_begins_late_counts_from_the_first_visit(tmp_path, scored_at, left_out, months):
    cells = {"interval_months": 12, "scored_at_months": scored_at, "visits_left_out": left_out}
    read = read_results(results(tmp_path / "r.csv", dict.fromkeys(range(273, 333), cells)))
    assert read.interval_months([list(read.by_key)[:1]]) == [months]
