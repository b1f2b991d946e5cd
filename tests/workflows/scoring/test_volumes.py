"""Volumes, centiles and corrected labels in one result's folder."""

import json
from dataclasses import replace

import nibabel as nib
import numpy as np
import pandas as pd
import pytest

import mcigui
from mcigui.core.options import DEFAULT_BACKEND
from mcigui.core.progress import silent
from mcigui.datasets.demographics import Demographics
from mcigui.datasets.walk import list_scans
from mcigui.morphometry.labels.table import LABELS
from mcigui.morphometry.labels.volumes import Volumes
from mcigui.morphometry.measured import Figure
from mcigui.morphometry.norms import shipped_norms
from mcigui.preprocess.series import prepare_series
from mcigui.results.colour_tables import colour_tables
from mcigui.results.result_folder import ResultFolder
from mcigui.results.volume_rows import REGIONS
from mcigui.workflows.centiles import with_centiles
from mcigui.workflows.corrections import label_files, label_visits
from tests.helpers import codes, erase_label, read_rows

LABELS_FILE = "baseline_labels.nii.gz"


@pytest.fixture(scope="module")
def measured(pair):
    return mcigui.measure(pair[0], age=61.27, sex="female", subject="s1")


@pytest.fixture
def out(measured, tmp_path):
    mcigui.save_result(measured, tmp_path / "out")
    return tmp_path / "out"


def invented(**fields):
    def visit(hippocampus_ml):
        ml = {"intracranial": 1450, "hippocampus": hippocampus_ml, "amygdala": 3}
        volumes = Volumes(ml=ml, withheld={"brain": "part of it is out of view"})
        return mcigui.VisitResult("t1", b"", {}, volumes=volumes, header_age=70, header_sex="M")

    return mcigui.Result("s1", visits={"baseline": visit(7), "followup": visit(6)}, **fields)


def test_only_measured_change_is_in_the_table():
    figure = Figure(percent=-2, percent_per_year=-1, baseline_ml=7)
    change = mcigui.MeasuredChange(figures={"hippocampus": figure})
    frame = invented(change=change, interval_months=24).volumes_frame()
    assert len(frame) == 2 * len(REGIONS)
    (row,) = frame.dropna(subset="change_percent").itertuples()
    assert (row.visit, row.months, row.volume_ml, row.change_percent) == ("followup", 24, 6, -2)
    assert set(frame[frame["region"] == "brain"]["note"]) == {"part of it is out of view"}


def test_the_header_fills_in_and_a_contradiction_is_reported():
    norms = shipped_norms()
    result = with_centiles(invented(interval_months=30), Demographics(), norms)
    assert (result.age, result.age_at("followup"), result.sex) == (70, 72.5, "M")
    later = result.visits["followup"]
    assert later.centiles == norms.centiles(later.volumes, 72.5, "M")

    result = with_centiles(invented(), Demographics(60, "F"), norms)
    assert (result.age, result.sex) == (60, "F")
    assert codes(result, "warning") == {"age_contradicted", "sex_contradicted"}
    assert "unknown without the interval" in result.visits["followup"].centiles.missing
    assert with_centiles(result, Demographics(70.9, "M"), norms).status == "ok"


def test_the_files_agree_and_reopen(measured, out):
    saved, table = json.loads((out / "result.json").read_text()), pd.read_csv(out / "volumes.csv")
    row = table.set_index("region").loc["hippocampus"]
    image = nib.load(out / LABELS_FILE)
    voxels = np.isin(image.get_fdata(), (17, 53)).sum()
    assert row["volume_ml"] == pytest.approx(voxels * np.prod(image.header.get_zooms()) / 1000)
    assert (saved["hippocampus_ml"], saved["hippocampus_centile"]) == tuple(row.iloc[3:5])
    assert (saved["age"], saved["sex"], image.header.get_intent()[0]) == (61.3, "F", "label")
    reopened = mcigui.load_result(out)
    assert (reopened.norms, reopened.summary()) == (shipped_norms(), measured.summary())
    assert all(words in (out / "report.html").read_text() for words in ("MindSnap", "FreeSurfer"))


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("labels_freeview.txt", "17 Left-Hippocampus 220 216 20 0"),
        ("labels_fsleyes.lut", "17 0.86275 0.84706 0.07843 Left-Hippocampus"),
        ("labels_itksnap.txt", '17 220 216 20 1 1 1 "Left-Hippocampus"'),
    ],
)
def test_each_viewer_has_a_colour_table(name, line):
    lines = [text for text in colour_tables()[name].decode().splitlines() if text[0] not in "#0"]
    assert line in lines
    assert [int(text.split()[0]) for text in lines] == sorted(LABELS)


def test_an_edit_is_used_and_outlasts_every_run_until_it_is_moved_away(measured, pair, out):
    def run(**options):
        result = mcigui.measure(pair[0], out=out, subject="s1", **options)
        return result.visits["baseline"].volumes

    edit = erase_label(out / LABELS_FILE, 17)
    reopened = mcigui.load_result(out)
    assert "labels_edited" in codes(reopened, "warning")
    assert reopened.summary()["hippocampus_ml"] is None

    assert (run(overwrite=True).ml["left_hippocampus"], mcigui.load_result(out).status) == (0, "ok")
    assert mcigui.measure("mistyped.nii", out=out, subject="s1").status == "failed"
    assert mcigui.load_result(out / "previous").visits["baseline"].labels is not None
    assert run().ml["left_hippocampus"] == 0
    assert {row["source"] for row in read_rows(out / "volumes.csv")} == {"corrected"}
    assert (out / LABELS_FILE).read_bytes() == edit

    (out / LABELS_FILE).rename(out.parent / "mine.nii.gz")
    assert run() == measured.visits["baseline"].volumes
    erase_label(out / LABELS_FILE, 53)
    with pytest.raises(mcigui.InputError, match=r"mine\.nii\.gz is given too"):
        run(baseline_labels=out.parent / "mine.nii.gz")


def test_an_edit_is_kept_when_another_result_is_saved_over_it(measured, out):
    edit = erase_label(out / LABELS_FILE, 17)
    (out / ".mcigui.json").unlink()
    mcigui.save_result(replace(measured, age=50.0), out, overwrite=True)
    assert (out / LABELS_FILE).read_bytes() == edit
    other = {"baseline": replace(measured.visits["baseline"], fingerprint="another scan's")}
    mcigui.save_result(replace(measured, visits=other), out, overwrite=True)
    assert (out / f"changed.{LABELS_FILE}").read_bytes() == edit
    assert mcigui.load_result(out).status == "ok"
    assert list_scans(out, silent).images == []


def test_corrected_labels_outlast_a_lost_record_and_another_scan(measured, pair, out):
    edit = erase_label(out / LABELS_FILE, 17)
    (out / "result.json").unlink()
    mcigui.save_result(measured, out, overwrite=True)
    assert (out / f"changed.{LABELS_FILE}").read_bytes() == edit

    mcigui.measure(pair[0], out=out, subject="s1", baseline_labels=out / f"changed.{LABELS_FILE}")
    copy = (out / LABELS_FILE).read_bytes()
    other = {"baseline": replace(measured.visits["baseline"], fingerprint="another scan's")}
    mcigui.save_result(replace(measured, visits=other), out, overwrite=True)
    assert (out / f"changed_2.{LABELS_FILE}").read_bytes() == copy


def test_corrected_labels_go_with_their_scan_and_not_with_the_visits_name(
    measured, pair, out, monkeypatch
):
    edit = erase_label(out / LABELS_FILE, 17)
    swapped = prepare_series(pair[::-1], DEFAULT_BACKEND, [12])
    baseline, followup = label_visits(swapped, label_files(None, None, 1, out)).values()
    assert (baseline.volumes.source, baseline.findings) == ("mcigui", ())
    assert followup.volumes.ml["left_hippocampus"] == 0
    # As if the head had not moved, so that either visit's labels fit both.
    monkeypatch.setattr("mcigui.morphometry.labels.given.MIN_WHITE_MATTER_DICE", 0)
    with pytest.raises(mcigui.InputError, match="holds the other visit's labels"):
        label_visits(swapped, label_files(out / LABELS_FILE, None, 1, None))

    visit = replace(measured.visits["baseline"], labels=followup.labels, volumes=followup.volumes)
    mcigui.save_result(replace(measured, visits={"followup": visit}), out)
    assert (out / f"changed.{LABELS_FILE}").read_bytes() == edit
    assert list(ResultFolder(out).corrections()) == ["followup"]
