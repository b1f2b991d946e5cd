"""What a subject is called, if the user gives no name."""

import numpy as np
import pytest

import mcigui
from mcigui.image.volume import Volume
from tests.dicoms import write_series


@pytest.mark.parametrize(
    ("chosen", "subject"),
    [
        ("p17/00000001", "p17"),
        ("Downloads/sub-07_T1w.dcm", "sub-07"),
        ("002_S_0295/MPRAGE/2006-04-18_08_20_30.0/I13722/1.dcm", "002_S_0295"),
        ("Downloads/ADNI_002_S_0295_MR_MPRAGE.dcm", "002_S_0295"),
    ],
)
def test_one_dicom_file_stands_for_its_subject(tmp_path, chosen, subject):
    folder = (path := tmp_path / chosen).parent
    folder.parent.mkdir(parents=True, exist_ok=True)
    write_series(folder, Volume(np.arange(256.0).reshape(8, 8, 4), np.eye(4)))
    min(folder.iterdir()).rename(path)
    assert mcigui.measure(path).subject == subject
