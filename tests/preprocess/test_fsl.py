"""FLIRT's matrix maps the input's scaled voxels to the reference's, with x reversed in an image
whose affine is right-handed. The stand-in below follows that rule without fslpy's help."""

import json
import os
import sys
from pathlib import Path

import numpy as np
import pytest

from mcigui import InputError
from mcigui.image import template
from mcigui.image.volume import Volume, correlation
from mcigui.preprocess.fsl import register_with_flirt
from mcigui.simulation.rescan import random_motion
from tests.helpers import prepared

STAND_IN = """#!{python}
import json, sys
import nibabel as nib, numpy as np

def world_to_scaled_voxels(path):
    image = nib.load(path)
    matrix = np.diag([*image.header.get_zooms(), 1.0])
    if np.linalg.det(image.affine) > 0:
        matrix[0] = -matrix[0, 0], 0, 0, matrix[0, 0] * (image.shape[0] - 1)
    return matrix @ np.linalg.inv(image.affine)

options = dict(zip(sys.argv[1::2], sys.argv[2::2]))
json.dump(options, open("{folder}/call.json", "w"))
source, reference = (world_to_scaled_voxels(options[name]) for name in ("-in", "-ref"))
np.savetxt(options["-omat"], reference @ np.load("{folder}/truth.npy") @ np.linalg.inv(source))
"""


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/flirt").write_text(STAND_IN.format(python=sys.executable, folder=tmp_path))
    (tmp_path / "bin/flirt").chmod(0o755)
    monkeypatch.setenv("FSLDIR", str(tmp_path))
    return tmp_path


@pytest.mark.parametrize("mirror", [1, -1])
def test_the_call_and_the_matrix(stand_in, mirror):
    rng = np.random.default_rng(0)
    truth = random_motion(rng, 80, 30, np.zeros(3)) @ np.diag([0.9, 1.1, 0.8, 1])
    np.save(stand_in / "truth.npy", np.linalg.inv(truth))
    affine = random_motion(rng, 20, 50, np.zeros(3)) @ np.diag([mirror * 2, 1.5, 3, 1])
    found = register_with_flirt(Volume(rng.random((20, 30, 25), "f4"), affine), truth)
    np.testing.assert_allclose(found, truth, atol=1e-3)
    call = json.loads((stand_in / "call.json").read_text())
    assert call.keys() == {"-in", "-ref", "-omat", "-dof"}
    assert call["-dof"] == "9"


def test_flirts_transform_is_the_one_that_is_used(stand_in, head):
    shifted = prepared(head).transform.copy()
    shifted[0, 3] += 2
    np.save(stand_in / "truth.npy", np.linalg.inv(shifted))
    np.testing.assert_allclose(
        prepared(head, backend="fsl", cached=False).transform, shifted, atol=1e-3
    )


def test_a_failure_of_flirt_is_reported(stand_in, head, monkeypatch):
    monkeypatch.setenv("FSLOUTPUTTYPE", "")  # so that it is put back afterwards
    monkeypatch.delenv("FSLOUTPUTTYPE")
    (stand_in / "bin/flirt").write_text('#!/bin/sh\necho "Bad $FSLOUTPUTTYPE" >&2\nexit 3\n')
    with pytest.raises(InputError, match="flirt failed: Bad NIFTI_GZ"):
        prepared(head, backend="fsl", cached=False)


def test_without_fsl_the_choice_says_what_is_missing(head, monkeypatch, tmp_path):
    monkeypatch.delenv("FSLDIR", raising=False)
    with pytest.raises(InputError, match="FSLDIR is not set"):
        prepared(head, backend="fsl")
    monkeypatch.setenv("FSLDIR", str(tmp_path))
    with pytest.raises(InputError, match=r"there is no .*flirt"):
        prepared(head, backend="fsl")


@pytest.mark.skipif(not Path(os.environ.get("FSLDIR", "?"), "bin/flirt").exists(), reason="no FSL")
def test_the_real_flirt_agrees_with_the_built_in_registration(head):
    turned = Volume(
        head.data, random_motion(np.random.default_rng(0), 20, 20, np.zeros(3)) @ head.affine
    )
    result = prepared(turned, backend="fsl")
    assert result.status == "ok"
    assert correlation(result.mni.data, template.brain().data) > 0.96
