"""A batch with more than two visits of a subject."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import mcigui
from mcigui.datasets.plan import PlannedPair, PlannedVisit
from mcigui.models.clinical.mri import read_results
from mcigui.morphometry.labels import labelled
from mcigui.morphometry.rescan_errors import RescanErrors
from mcigui.preprocess import cache
from mcigui.report.study import study_page
from mcigui.results.batch_rows import ResultRow, worst_first
from mcigui.results.visit_quality import VisitQuality
from mcigui.workflows.batch_scans import digests_of
from mcigui.workflows.norms_controls import gather_controls
from tests.helpers import erase_label, read_rows, run_here, save
from tests.workflows.test_freesurfer import write_recon

FIRST_ROWS = (
    "subject,baseline,followup,months,age,sex\ns1,a.nii.gz,b.nii.gz,12,70,F\ns2,b.nii.gz,,,60,M"
)
NEW_ROWS = "\ns1,a.nii.gz,c.nii.gz,15,70,F\ns1,a.nii.gz,gone.nii.gz,6,70,F"


@pytest.fixture(scope="module")
def grown(pair, tmp_path_factory):
    """A reviewed study that was resumed with two new visits of s1, one without its file."""
    root, labelled_scans, preprocessed = tmp_path_factory.mktemp("visits"), [], []
    for name, path in zip(("a.nii.gz", "b.nii.gz"), pair, strict=True):
        shutil.copy(path, root / name)
    (manifest := root / "list.csv").write_text(FIRST_ROWS)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("mcigui.workflows.batch.run_each", run_here)
        mcigui.batch(manifest, root / "out")
        mcigui.review(root / "out", {"s1": "rejected", "s2": "accepted"}, report=False)

        followup, rng = mcigui.read_scan(pair[1]).volume, np.random.default_rng(0)
        noise = rng.normal(0, 0.01 * followup.data.max(), followup.data.shape)
        save(root / "c.nii.gz", followup.with_data(np.abs(followup.data + noise).astype("f4")))
        manifest.write_text(FIRST_ROWS + NEW_ROWS)
        label, store = labelled._compute, cache.store
        patch.setattr(labelled, "_compute", lambda *a: labelled_scans.append(1) or label(*a))
        patch.setattr(cache, "store", lambda *a: preprocessed.append(1) or store(*a))
        done = mcigui.batch(manifest, root / "out")
        mcigui.review(root / "out", {"s1": "accepted"})
    return {"root": root, "done": done, "new": (len(preprocessed), len(labelled_scans))}


@pytest.fixture
def study(grown, tmp_path, in_process):
    root = shutil.copytree(grown["root"], tmp_path / "study")
    return root / "list.csv", root / "out"


def test_a_new_visit_costs_one_scan_and_does_not_lift_a_rejection(grown):
    done = grown["done"]
    assert (done.computed, grown["new"]) == (1, (1, 1))
    assert [row.verdict for row in done.rows] == ["rejected", "accepted"]
    assert "Still rejected, since the rejected scans are still used: s1." in str(done)
    assert list(mcigui.load_result(done.folder / "s1/previous").visits) == ["baseline", "followup"]


def test_every_visit_is_in_the_tables_and_a_bad_one_is_left_out_alone(grown):
    out = grown["root"] / "out"
    row, lone = read_rows(out / "results.csv")
    assert (row["status"], row["visits"], row["visits_left_out"]) == ("warning", "3", "1")
    assert "gone.nii.gz is left out" in row["reasons"]
    assert (float(row["interval_months"]), float(row["scored_at_months"])) == (12, 12)
    for start, unit in (("brain_change", "percent"), ("brain_rate", "percent_per_year")):
        low, middle, high = (float(row[f"{start}_{end}"]) for end in ("low", unit, "high"))
        assert low < middle < min(high, 0)
    visits = json.loads((out / "s1/result.json").read_text())["visits"]
    assert float(row["worst_noise"]) == pytest.approx(visits["visit_4"]["noise"], abs=1e-4)
    assert float(row["alignment"]) > 0.8 and float(row["worst_mismatch"]) > 0
    assert (lone["visits"], lone["brain_rate_low"], lone["worst_mismatch"]) == ("1", "", "")

    volumes = pd.read_csv(out / "volumes.csv").query("subject == 's1' and region == 'brain'")
    assert list(volumes["months"]) == [0, 6, 12, 15]
    assert list(volumes["change_low"].notna()) == [False, False, True, True]
    rates = pd.read_csv(out / "rates.csv").query("region == 'brain'")
    assert list(rates["visits"]) == [3, 0]
    assert rates["low"].iloc[0] == pytest.approx(float(row["brain_rate_low"]))
    page = (out / "report.html").read_text()
    assert "Yearly rates over all visits" in page and "SIENA's error" not in page
    assert f"({float(row['brain_change_low']):+.1f} to " in page


def test_what_reads_a_batch_takes_further_visits(grown, tmp_path):
    out = grown["root"] / "out"
    controls, _ = gather_controls(out, None, None)
    first = mcigui.read_batch(out)[1][0].volumes["brain_ml"]
    assert [control.age_years for control in controls] == [70, 60]
    assert controls[0].volumes.ml["brain"] == first
    write_recon(tmp_path / "s1")
    both = mcigui.import_freesurfer(tmp_path, batch=out).to_frame()
    assert set(both.query("visit == 'visit_4'")["source"]) == {"mcigui"}
    assert read_results(out / "results.csv").interval_months([["s1"]]) == [12]
    assert "Mean heatmap of 1 subjects" in (out / "report.html").read_text()


def test_a_rejected_subject_has_no_rates(study):
    mcigui.review(study[1], {"s1": "rejected"}, report=False)
    assert pd.read_csv(study[1] / "rates.csv")["percent_per_year"].count() == 0


def test_errors_set_the_intervals_without_the_scans(study, tmp_path):
    manifest, out = study
    before = mcigui.read_batch(out)[1][0].change
    errors = RescanErrors(description="From 9 rescans.", factors={"brain": 30})
    (tmp_path / "errors.json").write_bytes(errors.encode())
    for scan in manifest.parent.glob("*.nii.gz"):
        scan.unlink()
    done = mcigui.batch(manifest, out, errors=tmp_path / "errors.json")
    after = mcigui.read_batch(out)[1][0].change
    assert (done.computed, done.rows[0].verdict) == (0, "accepted")
    assert after["brain_change_percent"] == pytest.approx(before["brain_change_percent"])
    assert after["brain_change_low"] < before["brain_change_low"]
    assert after["brain_rate_high"] > before["brain_rate_high"]
    assert done.rates_frame()["high"].max() == pytest.approx(
        pd.read_csv(out / "rates.csv")["high"].max(), abs=1e-3
    )
    assert "From 9 rescans." in (out / "report.html").read_text()
    assert mcigui.batch(manifest, out).rows[0].change == pytest.approx(before)


def test_an_acceptance_lapses_with_a_visit_that_nobody_has_seen(study):
    def stop(rows):
        assert [row.subject for row in rows] == ["s2"]
        raise mcigui.Cancelled

    manifest, out = study
    assert mcigui.batch(manifest, out).computed == 0
    manifest.with_name("gone.nii.gz").write_bytes(b"it has arrived")
    verdicts = (out / "verdicts.json").read_bytes()
    with pytest.raises(mcigui.Cancelled):
        mcigui.batch(manifest, out, on_rows=stop)
    assert (out / "verdicts.json").read_bytes() == verdicts
    assert list(out.glob("s1/*/visit_4_qc.png"))


def kept_on_resume(manifest, out, **options):
    """The subjects whose results still hold. The run is stopped before any other is computed."""
    kept = []

    def stop(rows):
        kept.extend(row.subject for row in rows)
        raise mcigui.Cancelled

    with pytest.raises(mcigui.Cancelled):
        mcigui.batch(manifest, out, on_rows=stop, **options)
    return kept


@pytest.mark.parametrize(
    "spoil",
    [
        lambda folder: erase_label(folder / "visit_4_labels.nii.gz", 18, 10),
        lambda folder: (folder / "change.nii.gz").unlink(),
    ],
    ids=["corrected labels", "deleted map"],
)
def test_a_visit_that_was_always_missing_does_not_hide_other_changes(study, spoil):
    spoil(study[1] / "s1")
    assert kept_on_resume(*study) == ["s2"]


def test_a_result_is_kept_before_it_is_computed_again_without_a_scan_that_is_away(study):
    manifest, out = study
    manifest.with_name("c.nii.gz").unlink()
    assert kept_on_resume(manifest, out, heatmap="pooled") == []
    assert list(out.glob("s1/*/visit_4_mni.nii.gz"))


def test_digests_tell_a_new_visit_from_a_changed_one(tmp_path):
    for name in "abcd":
        (tmp_path / f"{name}.nii").write_text(name)

    def digests(names, scored=1):
        first, *later = (PlannedVisit(tmp_path / f"{name}.nii") for name in names)
        followup = later[scored - 1].scan if later else None
        others = {"between": tuple(later[: scored - 1]), "after": tuple(later[scored:])}
        return digests_of(PlannedPair("s1", first.scan, followup, **others))

    # As release 0.3.0 gave it, or the verdicts of earlier batches would be lost.
    assert str(digests("ab")) == "a4bbba83349daef2a855ff037af5e00c"
    assert all(digests("abc", 2).includes(str(digests(names))) for names in ("a", "ab", "abc"))
    assert not any(digests("abc").includes(str(digests(names))) for names in ("ad", "db", "ax"))
    assert digests("ab").is_within(str(digests("abc")))
    assert not digests("abc").is_within(str(digests("ab")))
    assert str(digests("abc", 2)) != str(digests("abc"))
    assert digests("abx").is_away(str(digests("abc")))
    assert not digests("abx").is_away(str(digests("abx")))
    assert not digests("adx").is_away(str(digests("abc")))
    assert str(digests("xbc")) != str(digests("xbd"))


def test_review_begins_with_whoever_stands_out_most_in_any_figure():
    def row(subject, status="ok", left_out=None, **artefacts):
        figures = {"noise": 0.02, "lesion_ml": 0} | artefacts
        visits = VisitQuality("baseline"), VisitQuality("followup", 12, left_out, 0.9, figures)
        return ResultRow(subject, "", status, alignment=0.9, quality=visits)

    usual = [row(f"s{n}", noise=0.02 + n / 1000) for n in range(5)]
    rows = [*usual, row("noisy", noise=0.05), row("stroke", lesion_ml=3), row("failed", "failed")]
    assert [row.subject for row in worst_first(rows)][:4] == ["failed", "stroke", "noisy", "s4"]
    assert row("s", left_out="it moved", motion=9).artefacts == {}


def test_the_report_takes_rates_that_differ_only_by_rounding(study):
    settings, (row, _) = mcigui.read_batch(study[1])
    rates = ({"brain_rate_percent_per_year": -1.5 + error} for error in (0, 3e-16))
    rows = [replace(row, change={**row.change, **rate}) for rate in rates]
    assert b"Study of 2 subjects" in study_page(study[1], settings, rows, "report.html")
