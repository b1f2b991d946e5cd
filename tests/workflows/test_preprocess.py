import json

import nibabel as nib
import numpy as np
from PIL import Image

import mcigui
from mcigui.image.volume import Volume, dice
from tests.helpers import prepared, save


def test_each_scan_gets_its_own_folder_and_a_bad_one_stops_no_other(head, tmp_path):
    sagittal = Volume(head.data.transpose(1, 2, 0), head.affine[:, [1, 2, 0, 3]])
    scans = [
        save(tmp_path / "a/T1.nii.gz", head),
        tmp_path / "gone.nii",
        save(tmp_path / "b/T1.nii", sagittal),
    ]
    outcomes = mcigui.preprocess_files(scans, tmp_path / "out")
    assert [(o.folder.name, o.status) for o in outcomes] == [
        ("T1", "ok"),
        ("gone", "failed"),
        ("T1_2", "ok"),
    ]

    folder = outcomes[2].folder
    mask = nib.load(folder / "mask.nii.gz")
    np.testing.assert_allclose(mask.affine, sagittal.affine, atol=1e-4)
    assert dice(mask.get_fdata(), prepared(head).mask_for(head).data.transpose(1, 2, 0)) > 0.999
    assert np.array_equal(nib.load(folder / "mni.nii.gz").get_fdata(), prepared(head).mni.data)
    assert json.loads((folder / "qc.json").read_text())["status"] == "ok"
    assert len(Image.open(folder / "qc.png").getcolors(1 << 16)) > 100


def test_a_later_run_reuses_its_own_folder_and_never_anothers(head, tmp_path):
    first, second = (save(tmp_path / name / "T1.nii", head) for name in "ab")
    names = [
        mcigui.preprocess_files(p, tmp_path / "out")[0].folder.name for p in (first, second, first)
    ]
    assert names == ["T1", "T1_2", "T1"]
