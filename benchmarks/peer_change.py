"""ANTs as a peer for measured change, in its own environment: N4, SyN and its Jacobian.

The settings are those of antsRegistrationSyN.sh, the authors' recommended script: winsorised
intensities, cross-correlation, and SyN[0.1,3,0] down to full resolution, within a brain mask.
"""

import json
import sys
from pathlib import Path

import ants
import numpy as np

# The script's radius is 4 voxels of 1 mm.
RADIUS_VOXELS, ITERATIONS = 2, (70, 50, 20)


def corrected(path: Path):
    image = ants.iMath(ants.image_read(str(path)), "TruncateIntensity", 0.005, 0.995)
    return ants.n4_bias_field_correction(image, ants.get_mask(image))


def measure(folder: Path) -> dict[str, float]:
    regions = dict(np.load(folder / "regions.npz"))
    fixed, moving = (corrected(folder / f"{visit}.nii.gz") for visit in ("baseline", "followup"))
    brain = fixed.new_image_like((regions["brain"] | regions["ventricles"]).astype(np.float32))
    mask = ants.morphology(brain, "dilate", 3)
    rigid = ants.registration(fixed, moving, "DenseRigid", mask=mask, mask_all_stages=True)
    fit = ants.registration(
        fixed,
        moving,
        "SyNOnly",
        initial_transform=rigid["fwdtransforms"],
        mask=mask,
        mask_all_stages=True,
        grad_step=0.1,
        syn_metric="CC",
        syn_sampling=RADIUS_VOXELS,
        reg_iterations=ITERATIONS,
        outprefix=str(folder / "ants_"),
    )
    jacobian = ants.create_jacobian_determinant_image(fixed, fit["fwdtransforms"][0]).numpy()
    return {name: 100 * (float(jacobian[mask].mean()) - 1) for name, mask in regions.items()}


if __name__ == "__main__":
    print(json.dumps(measure(Path(sys.argv[1]))))
