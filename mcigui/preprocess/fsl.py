"""Registration by FSL's FLIRT (Jenkinson 2012), as in the paper, driven through fslpy."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from mcigui.core.errors import InputError
from mcigui.image import template
from mcigui.image.volume import Array, Volume
from mcigui.io.scans.nifti import write_volume


def require_flirt() -> None:
    """Raise an `InputError` that says what is missing if fslpy will not find `flirt`."""
    folder = os.environ.get("FSLDIR")
    if not folder:
        cause = "FSLDIR is not set"
    elif not Path(folder, "bin", "flirt").is_file():
        cause = f"there is no {Path(folder, 'bin', 'flirt')}"
    else:
        return
    raise InputError(
        f"The fsl backend needs FSL's flirt, but {cause}: install FSL and set FSLDIR to its "
        "folder, or use the simpleitk backend."
    )


def register_with_flirt(brain: Volume, pose: Array) -> Array:
    """The transform from the template's millimetres to those of a stripped scan."""
    from fsl.data.image import Image
    from fsl.transform.flirt import fromFlirt
    from fsl.utils.platform import platform
    from fsl.utils.run import run
    from fsl.wrappers import flirt

    platform.fsldir = os.environ["FSLDIR"]  # fslpy reads it only when first imported
    os.environ.setdefault("FSLOUTPUTTYPE", "NIFTI_GZ")  # FLIRT stops without it
    # FLIRT ignores a header's rotation and searches 90 degrees each way from the voxel axes.
    # Reordering the axes to match the located head keeps even a wrong header in that range.
    upright = Volume(brain.data, np.linalg.inv(pose) @ brain.affine).canonical()
    with TemporaryDirectory() as folder:
        source, reference, matrix = (
            Path(folder, name) for name in ("brain.nii.gz", "template.nii.gz", "brain.mat")
        )
        write_volume(source, Volume(upright.data, pose @ upright.affine), standard_space=False)
        write_volume(reference, template.brain(), standard_space=True)
        try:
            command = flirt(str(source), str(reference), omat=str(matrix), dof=9, cmdonly=True)
            printed, complaint, status = run(
                command, stderr=True, exitcode=True, log={"tee": False}
            )
            if status:
                raise RuntimeError(" ".join((complaint or printed).split()) or f"status {status}")
            to_template = np.loadtxt(matrix)
        except (RuntimeError, OSError, ValueError) as error:
            raise InputError(f"FSL's flirt failed: {error}") from error
        # FLIRT's matrix is between scaled voxels, with x reversed where the affine is right-handed.
        world = fromFlirt(to_template, Image(source), Image(reference), "world", "world")
    return np.linalg.inv(world)
