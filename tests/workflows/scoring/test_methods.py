"""A report's methods paragraph names only what was run."""

import mcigui
from mcigui.io.scans.nifti import write_volume
from tests.helpers import prepared, save


def report(folder):
    return (folder / "report.html").read_text()


def test_a_pair_of_heads_goes_through_every_step(pair, tmp_path):
    mcigui.score(*pair, tmp_path, months=12)
    for words in ("N4", "DeepBrain", "9 degrees of freedom", "set by the skull", "Jacobian"):
        assert words in report(tmp_path)


def test_a_stripped_scan_in_mni_space_is_not_said_to_be_stripped_or_registered(head, tmp_path):
    write_volume(tmp_path / "brain.nii.gz", prepared(head).volume(), standard_space=True)
    mcigui.score(tmp_path / "brain.nii.gz", out=tmp_path / "out")
    for words in ("DeepBrain", "degrees of freedom", "halfway", "Jacobian"):
        assert words not in report(tmp_path / "out")


def test_a_failure_claims_no_score(head, tmp_path):
    mcigui.score(save(tmp_path / "a.nii", head), tmp_path / "absent.nii", tmp_path / "out")
    for words in ("N4", "Scores (", "Heatmaps are"):
        assert words not in report(tmp_path / "out")
