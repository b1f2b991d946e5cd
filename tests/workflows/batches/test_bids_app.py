"""The BIDS Apps' two levels."""

import json
import shutil

import pytest
from bids import BIDSLayout

import mcigui
from mcigui.cli.main import main
from mcigui.core.outputs import claimed


@pytest.fixture
def root(pair, tmp_path, in_process):
    for label, months in (("01", (0, 12)), ("02", (0, 12)), ("03", (0,))):
        for scan, month in zip(pair, months, strict=False):
            (folder := tmp_path / f"study/sub-{label}/ses-M{month:03}/anat").mkdir(parents=True)
            shutil.copy(scan, folder / f"sub-{label}_ses-M{month:03}_T1w.nii.gz")
    description = '{"Name": "Invented", "BIDSVersion": "1.9.0"}'
    (tmp_path / "study/dataset_description.json").write_text(description)
    return tmp_path / "study"


def test_the_group_level_gathers_what_separate_jobs_wrote(root, monkeypatch):
    out = root / "derivatives/mcigui"
    monkeypatch.chdir(root.parent)  # the data set is called like a command
    command = ["mcigui", "study", str(out), "participant", "--participant-label", "01", "03"]
    monkeypatch.setattr("sys.argv", command)
    with claimed(out), pytest.raises(SystemExit, match="0"):  # another job does not hold it up
        main()
    assert {path.name for path in out.iterdir()} == {"sub-01", "dataset_description.json"}

    description = out / "dataset_description.json"
    description.write_text(json.dumps(json.loads(description.read_text()) | {"Authors": ["Us"]}))
    written = (out / "sub-01/result.json").stat().st_mtime_ns
    done = mcigui.bids_app(root, out, "group")
    assert [(row.subject, row.status) for row in done.rows] == [("sub-01", "ok"), ("sub-02", "ok")]
    assert (out / "sub-01/result.json").stat().st_mtime_ns == written
    assert "Left out: sub-03" in str(done)
    assert len(mcigui.read_batch(out)[1]) == 2
    derivative = BIDSLayout(root, derivatives=True).derivatives.get_pipeline("mcigui").description
    assert (derivative["DatasetType"], derivative["Authors"]) == ("derivative", ["Us"])


@pytest.mark.parametrize(
    ("labels", "out", "words"),
    [
        (["sub-01", "4"], "../out", "There is no participant 4"),
        (["03"], "../out", "Left out: sub-03"),
        (["01"], ".", "among the inputs"),
        (["01"], "../other", "describes another data set"),
    ],
)
def test_what_cannot_run_writes_nothing(root, labels, out, words):
    shutil.copytree(root, root.parent / "other")
    before = sorted(root.parent.rglob("*"))
    with pytest.raises(mcigui.InputError, match=words):
        mcigui.bids_app(root, root / out, "participant", participants=labels)
    assert sorted(root.parent.rglob("*")) == before
