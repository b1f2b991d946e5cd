"""What `score`, `export` and `preprocess` may replace."""

import shutil
from dataclasses import replace

import pytest

import mcigui
from mcigui.core.bundled import STARTER
from tests.helpers import contents, run_cli


@pytest.fixture(scope="module")
def result(pair):
    return mcigui.score(*pair, months=12, subject="first")


def test_a_mistyped_scan_leaves_the_users_reports(pair, tmp_path):
    for name in ("report.html", "report.pdf"):
        (tmp_path / name).write_text("the user's own")
    before = contents(tmp_path)
    done = run_cli("score", pair[0], "mistyped.nii", "--out", tmp_path)
    assert done.returncode == 1
    assert all(words in done.stderr for words in ("mistyped.nii", "report.html", "--overwrite"))
    assert contents(tmp_path) == before


def test_a_users_pdf_beside_a_result_survives_every_run(result, pair, tmp_path):
    mcigui.save_result(result, tmp_path)
    (tmp_path / "report.pdf").write_text("the user's own")
    mcigui.save_result(result, tmp_path)
    mcigui.score(pair[0], "mistyped.nii", tmp_path, subject="first")
    with pytest.raises(mcigui.WouldOverwrite, match=r"report\.pdf"):
        mcigui.score(*pair, tmp_path, months=12, subject="first", pdf=True)
    assert (tmp_path / "report.pdf").read_text() == "the user's own"


def test_a_second_subject_does_not_erase_the_first(result, tmp_path):
    mcigui.save_result(result, tmp_path)
    before, second = contents(tmp_path), replace(result, subject="second")
    with pytest.raises(mcigui.WouldOverwrite, match="another subject, first"):
        mcigui.save_result(second, tmp_path)
    assert contents(tmp_path) == before
    mcigui.save_result(second, tmp_path, overwrite=True)
    assert mcigui.load_result(tmp_path).subject == "second"


def test_two_people_whose_scans_have_one_name_are_told_apart(pair, tmp_path):
    scans = []
    for person, scan in zip("ab", pair, strict=True):
        (tmp_path / person).mkdir()
        scans.append(shutil.copy(scan, tmp_path / person / "t1.nii.gz"))
    mcigui.score(scans[0], out=tmp_path / "out")
    with pytest.raises(mcigui.WouldOverwrite, match="other scans that are also called t1"):
        mcigui.score(scans[1], out=tmp_path / "out")


def test_another_models_result_is_kept(result, pair, tmp_path):
    card = shutil.copytree(STARTER, tmp_path / "model") / "card.json"
    card.write_text(card.read_text().replace('"name": "', '"name": "Another '))
    mcigui.save_result(result, tmp_path / "out")
    with pytest.raises(mcigui.WouldOverwrite, match="another model"):
        mcigui.score(*pair, tmp_path / "out", months=12, subject="first", model=card.parent)


def test_the_same_command_may_run_again_and_leaves_no_stale_pdf(pair, tmp_path):
    mcigui.score(*pair, tmp_path, months=12, pdf=True, native=True)
    mcigui.score(*pair, tmp_path, months=14)
    assert mcigui.load_result(tmp_path).interval_months == 14
    assert not [*tmp_path.glob("*.pdf"), *tmp_path.glob("*native*"), *tmp_path.glob("previous*")]


def test_export_replaces_only_its_own_report(result, tmp_path):
    mcigui.save_result(result, tmp_path / "out")
    (thesis := tmp_path / "thesis.pdf").write_text("the user's own")
    assert run_cli("export", tmp_path / "out", thesis).returncode == 1
    assert thesis.read_text() == "the user's own"
    assert run_cli("export", tmp_path / "out", thesis, "--overwrite").returncode == 0
    mcigui.save_report(result, thesis)
    with pytest.raises(mcigui.WouldOverwrite):
        mcigui.save_report(replace(result, subject="second"), thesis)


def test_native_maps_of_another_subject_are_kept(result, tmp_path):
    (theirs := tmp_path / "followup_change_native.nii.gz").write_text("another subject's")
    with pytest.raises(mcigui.WouldOverwrite):
        mcigui.save_native_maps(result, tmp_path)
    assert theirs.read_text() == "another subject's"


def test_preprocessing_leaves_a_users_mask(pair, tmp_path):
    (folder := tmp_path / "simulated_baseline").mkdir()
    (folder / "mask.nii.gz").write_text("drawn by the user")
    (outcome,) = mcigui.preprocess_files(pair[0], tmp_path)
    assert outcome.status == "ok"
    (outcome.folder / "mask.nii.gz").write_text("corrected by the user")
    mcigui.preprocess_files(pair[0], tmp_path)
    assert {b"drawn by the user", b"corrected by the user"} <= set(contents(tmp_path).values())


def test_a_lone_scan_does_not_destroy_the_same_persons_pair(result, pair, tmp_path):
    mcigui.save_result(result, tmp_path)
    mcigui.score(pair[0], out=tmp_path, subject="first")
    assert mcigui.load_result(tmp_path / "previous").score == result.score


def test_swapped_visits_can_be_corrected_in_place(pair, tmp_path):
    scans = [
        shutil.copy(scan, tmp_path / f"{name}.nii.gz")
        for scan, name in zip(pair, "ab", strict=True)
    ]
    assert mcigui.score(*scans[::-1], tmp_path / "out", months=12).score is None
    assert mcigui.score(*scans, tmp_path / "out", months=12).score is not None


def test_saving_an_opened_result_again_keeps_its_other_files(result, tmp_path):
    mcigui.save_result(result, tmp_path)
    mcigui.save_native_maps(result, tmp_path)
    before = contents(tmp_path).keys()
    mcigui.save_result(mcigui.load_result(tmp_path), tmp_path)
    assert contents(tmp_path).keys() == before
