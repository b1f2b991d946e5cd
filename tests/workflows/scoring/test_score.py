import gzip
import json
import shutil

import nibabel as nib
import numpy as np
import pytest

import mcigui
from mcigui.core.bundled import STARTER
from mcigui.image import template
from mcigui.models.networks.heatmaps import DRAWN_FROM
from mcigui.simulation.rescan import Scanner, rescan
from tests.dicoms import BORN, NAME, write_series
from tests.helpers import codes, save

FILES = {"result.json", "report.html", ".mcigui.json", "volumes.csv", "rates.csv"}
FILES |= {"labels_freeview.txt", "labels_fsleyes.lut", "labels_itksnap.txt"}
FILES |= {
    f"{visit}_{name}"
    for visit in ("baseline", "followup")
    for name in ("mni.nii.gz", "gradcam.nii.gz", "labels.nii.gz", "qc.png")
}


def summary(folder):
    return json.loads((folder / "result.json").read_text())


def test_the_example_is_labelled_and_scores_above_the_head_it_was_made_from(head, tmp_path):
    example = mcigui.score_example(tmp_path / "out")
    assert example.status == "ok"
    assert summary(tmp_path / "out")["simulated"] is True
    rng = np.random.default_rng(0)
    rescans = [save(tmp_path / f"{n}.nii", rescan(head, rng, Scanner())) for n in "ab"]
    plain = mcigui.score(*rescans, months=12)
    assert plain.score < 0.5 < example.score


def test_the_real_pair_has_warnings_maps_and_only_a_single_scan_score(ms_pair, tmp_path):
    result = mcigui.score(*ms_pair, tmp_path, months=6.7)
    finer = {"baseline_viewer.nii.gz", "followup_viewer.nii.gz"}
    assert {path.name for path in tmp_path.iterdir()} == FILES | finer
    assert codes(result, "warning") == {
        "thick_slices",
        "clipped",
        "protocol_changed",
        "change_withheld",
        "score_unreliable",
    }
    assert result.single_scan_score < 0.5
    assert summary(tmp_path)["brain_change_percent"] is None
    assert "vertex and the cerebellum" in " ".join(result.reasons)
    expected = {"status": "warning", "score": None, "single_scan_score": result.single_scan_score}
    assert summary(tmp_path).items() >= expected.items()
    for visit in ("baseline", "followup"):
        heat = nib.load(tmp_path / f"{visit}_gradcam.nii.gz")
        assert np.array_equal(heat.affine, template.GRID.affine)
        assert heat.get_fdata().max() < DRAWN_FROM  # a 20-year-old's brain shows no such atrophy
        assert result.visits[visit].regions == ()


def test_dates_give_the_interval_and_no_patient_detail_is_written(pair, tmp_path, capfd):
    folders = [tmp_path / "QUIXLEY_ZEBULON_1", tmp_path / f"{BORN}_2"]
    for folder, path, date in zip(folders, pair, ("20200101", "20210115"), strict=True):
        write_series(folder, mcigui.read_scan(path).volume, AcquisitionDate=date)
    result = mcigui.score(*folders, tmp_path / "out")
    assert (result.status, round(result.interval_months, 1)) == ("ok", 12.5)
    mcigui.preprocess_files(folders, tmp_path / "out")

    written = "".join(capfd.readouterr()).encode()
    for path in (tmp_path / "out").rglob("*.*"):
        written += str(path.relative_to(tmp_path)).encode() + path.read_bytes()
        written += gzip.decompress(path.read_bytes())[:400] if path.suffix == ".gz" else b""
    for secret in (*NAME.split("^"), BORN, "20200101", "2020-01-01"):
        assert secret.lower().encode() not in written.lower()

    assert codes(mcigui.score(*reversed(folders)), "failed") == {"visit_order"}


def test_a_saved_result_reopens_whole_and_its_maps_overlay_the_scan(pair, tmp_path):
    result = mcigui.score(*pair, tmp_path, months=12)
    again = mcigui.load_result(tmp_path / "result.json")
    assert json.loads(json.dumps(again.summary())) == summary(tmp_path)
    assert again.change == result.change
    np.testing.assert_array_equal(again.change_map.data, result.change_map.data)

    assert len(mcigui.save_native_maps(again, tmp_path)) == 4
    scan, change = nib.load(pair[1]), nib.load(tmp_path / "followup_change_native.nii.gz")
    np.testing.assert_allclose(change.affine, scan.affine, atol=1e-4)
    grown, lost = change.get_fdata() > 8, change.get_fdata() < -1
    assert scan.get_fdata()[grown].mean() < 0.7 * scan.get_fdata()[lost].mean()  # fluid grew

    (tmp_path / "result.json").write_text('{"format_version": 1}')
    with pytest.raises(mcigui.InputError, match="damaged"):
        mcigui.load_result(tmp_path)


@pytest.mark.parametrize("name", ["philips_mprage", "coronal_3mm", "siemens_biased"])
def test_one_real_healthy_scan_scores_low_under_the_single_scan_starter(data, name):
    result = mcigui.score(data / f"scans/{name}.nii.gz")
    assert (result.card.name.split()[0], result.change) == ("Single-scan", None)
    assert result.score < 0.5


def test_a_users_change_model_gives_no_score_for_an_unreliable_pair(ms_pair, tmp_path):
    model = shutil.copytree(STARTER, tmp_path / "m", ignore=shutil.ignore_patterns("single_scan"))
    result = mcigui.score(*ms_pair, model=model, months=6.7)
    assert "score_unreliable" in codes(result, "warning")
    assert result.score is None
    assert all(visit.heatmap for visit in result.visits.values())


def test_a_failure_neither_shows_nor_destroys_an_earlier_score(pair, tmp_path):
    good = mcigui.score(*pair, tmp_path, months=12)
    for followup in (pair[0], tmp_path / "missing.nii"):
        mcigui.score(pair[0], followup, tmp_path)
        assert (summary(tmp_path)["status"], summary(tmp_path)["score"]) == ("failed", None)
        assert not list(tmp_path.glob("*.nii.gz"))
        assert summary(tmp_path / "previous")["score"] == good.score


def test_an_input_is_never_overwritten(pair, tmp_path):
    baseline = shutil.copy(pair[0], tmp_path / "baseline_mni.nii.gz")
    with pytest.raises(mcigui.InputError, match="is an input"):
        mcigui.score(baseline, pair[1], tmp_path)
    assert baseline.read_bytes() == pair[0].read_bytes()


def test_scoring_follows_the_models_preprocessing(pair, tmp_path, monkeypatch):
    monkeypatch.delenv("FSLDIR", raising=False)
    card = shutil.copytree(STARTER, tmp_path / "model") / "card.json"
    card.write_text(card.read_text().replace('"simpleitk"', '"fsl"'))
    with pytest.raises(mcigui.InputError, match="needs FSL's flirt"):
        mcigui.score(*pair, model=card.parent)


def test_progress_rises_through_named_stages_and_can_cancel(pair, tmp_path, monkeypatch):
    monkeypatch.setenv("MCIGUI_CACHE_GB", "0")
    monkeypatch.setenv("MCIGUI_CACHE_DIR", str(tmp_path))
    seen = {}

    def progress(stage, fraction):
        seen[stage] = fraction
        if stage == "Measuring the change":
            raise mcigui.Cancelled

    with pytest.raises(mcigui.Cancelled):
        mcigui.score(*pair, tmp_path / "out", progress=progress)
    assert "Preprocessing: registering to the template" in seen
    assert list(seen.values()) == sorted(seen.values())
    assert not list((tmp_path / "out").iterdir())
