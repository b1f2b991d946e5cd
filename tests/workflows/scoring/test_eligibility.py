"""Which pairs get a score, and that scoring, training and evaluation agree on it."""

import json
import re
import shutil

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import mcigui
from mcigui.core.bundled import STARTER
from mcigui.image.volume import Grid, Volume
from mcigui.morphometry.withholding import too_thick
from mcigui.preprocess.checks import THICK_MM, check_grid
from tests.helpers import codes, read_rows, run_cli, save


def copies(pair, root, *names):
    paths = [root / name for name in names]
    for scan, path in zip(pair, paths, strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(scan, path)
    return paths


def test_every_result_has_the_single_scan_score_of_its_latest_scan(pair):
    both, alone = mcigui.score(*pair, months=12), mcigui.score(pair[1])
    assert both.single_scan_score == pytest.approx(alone.single_scan_score, abs=1e-5)
    assert both.score != both.single_scan_score


def test_swapped_visits_get_no_score(pair, tmp_path):
    swapped = copies(pair[::-1], tmp_path, "a.nii.gz", "b.nii.gz")
    result = mcigui.score(*swapped, months=12)
    assert (result.score, result.status) == (None, "warning")
    assert "visit_order_doubtful" in codes(result)


def test_growth_is_scored_where_dates_confirm_the_order(pair, tmp_path):
    swapped = copies(pair[::-1], tmp_path, "a.nii.gz", "b.nii.gz")
    for name, day in (("a", "2020-01-01"), ("b", "2021-01-01")):
        (tmp_path / f"{name}.json").write_text(json.dumps({"AcquisitionDateTime": f"{day}T10:00"}))
    assert mcigui.score(*swapped).score < 0.5


def test_an_unknown_interval_gives_no_score_but_status_0_and_heatmaps(pair, tmp_path):
    done = run_cli("score", *pair, "--out", tmp_path)
    saved = json.loads((tmp_path / "result.json").read_text())
    assert (done.returncode, saved["score"], saved["status"]) == (0, None, "warning")
    assert "--months" in " ".join(saved["reasons"])
    assert saved["brain_change_percent"] < 0 < saved["single_scan_score"]
    assert len(list(tmp_path.glob("*_gradcam.nii.gz"))) == 2


@pytest.mark.parametrize("months", [365, 1200])
def test_an_interval_in_days_is_refused(pair, months):
    result = mcigui.score(*pair, months=months)
    assert (result.status, result.score, result.change) == ("failed", None, None)


@pytest.mark.parametrize(
    ("sessions", "table", "months"),
    [
        (("M000", "M024"), "", 24),
        (
            ("1", "2"),
            "session_id\tacq_time\nses-1\t2020-01-01T10:00:00\nses-2\t2021-07-02T10:00:00",
            18,
        ),
    ],
)
def test_score_reads_the_bids_times_that_batch_reads(pair, tmp_path, sessions, table, months):
    names = [f"sub-01/ses-{s}/anat/sub-01_ses-{s}_T1w.nii.gz" for s in sessions]
    scans = copies(pair, tmp_path, *names)
    if table:
        (tmp_path / "sub-01/sub-01_sessions.tsv").write_text(table)
    assert mcigui.score(*scans).interval_months == pytest.approx(months, abs=0.05)
    assert codes(mcigui.score(*scans[::-1]), "failed") == {"visit_order"}


def test_slices_at_a_limit_are_treated_alike_however_the_header_rounds():
    outcomes = set()
    for turn in Rotation.random(40, np.random.default_rng(0)).as_matrix():
        affine = np.eye(4)
        affine[:3, :3] = (turn @ np.diag([1, 1, 2.5])).astype(np.float32)
        volume = Volume(np.zeros((2, 2, 2), np.float32), affine)
        checks = check_grid(Grid((256, 256, 70), affine))
        outcomes.add((too_thick(volume, THICK_MM), *(finding.code for finding in checks)))
    assert len(outcomes) == 1


@pytest.mark.thorough
def test_evaluate_and_train_take_the_pairs_that_score_takes(cohorts, tmp_path):
    people = read_rows(cohorts / "ad_cn.csv") + read_rows(cohorts / "mci.csv")
    for person in people:
        person["label"] = "AD" if person["label"] in ("AD", "pMCI") else "CN"
    thick, undated = (next(p for p in people if p["label"] == label) for label in ("AD", "CN"))
    volume = mcigui.read_scan(thick["followup"]).volume
    slices = Volume(volume.data[..., ::2], volume.affine @ np.diag([1, 1, 2, 1]))
    thick["followup"] = save(tmp_path / "thick.nii", slices)
    undated["baseline"], undated["followup"] = copies(
        (undated["baseline"], undated["followup"]), tmp_path, "a.nii", "b.nii"
    )
    undated["months"] = ""
    headings = ("subject", "baseline", "followup", "label", "months")
    lines = [headings, *([str(person[heading]) for heading in headings] for person in people)]
    (cohort := tmp_path / "cohort.csv").write_text("\n".join(map(",".join, lines)))
    unfit = {thick["subject"], undated["subject"]}

    mcigui.evaluate(cohort, STARTER, "AD", "CN", tmp_path / "evaluation")
    evaluated = {
        r["subject"]: r["score"] for r in read_rows(tmp_path / "evaluation/predictions.csv")
    }
    assert {row["subject"] for row in read_rows(tmp_path / "evaluation/left_out.csv")} == unfit
    for person in (thick, undated, people[-1]):
        months = float(person["months"]) if person["months"] else None
        score = mcigui.score(person["baseline"], person["followup"], months=months).score
        if person["subject"] in unfit:
            assert score is None
        else:
            assert score == pytest.approx(float(evaluated[person["subject"]]), abs=1e-3)

    # Four folds need all six people of each class, so training stops and says whom it left out.
    with pytest.raises(mcigui.InputError, match="5 usable people") as refusal:
        mcigui.train(cohort, "AD", "CN", tmp_path / "model", visits="change")
    assert set(re.findall(r"Left out: (\w+):", str(refusal.value))) == unfit
