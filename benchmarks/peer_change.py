"""The peer for measured change: N4, ANTs SyN and its Jacobian, over the true labels."""

import json
import sys
import time
from pathlib import Path

import ants
import numpy as np

# ANTsPy's default stops before full resolution, and the second setting goes on to it.
SETTINGS = {"default": (40, 20, 0), "full resolution": (40, 20, 10)}


def measure(folder: Path, iterations) -> dict[str, float]:
    start, cpu_start = time.perf_counter(), time.process_time()
    fixed, moving = (
        ants.n4_bias_field_correction(ants.image_read(str(folder / f"{visit}.nii.gz")))
        for visit in ("baseline", "followup")
    )
    prefix = str(folder / "ants_")
    fit = ants.registration(fixed, moving, "SyN", reg_iterations=iterations, outprefix=prefix)
    warp, affine = fit["fwdtransforms"]
    scale = np.linalg.det(ants.read_transform(affine).parameters[:9].reshape(3, 3))
    jacobian = ants.create_jacobian_determinant_image(fixed, warp).numpy() * scale
    seconds = time.perf_counter() - start, time.process_time() - cpu_start
    regions = np.load(folder / "regions.npz")
    figures = {name: 100 * (float(jacobian[mask].mean()) - 1) for name, mask in regions.items()}
    return figures | {"seconds": seconds}


if __name__ == "__main__":
    print(json.dumps({name: measure(Path(sys.argv[1]), own) for name, own in SETTINGS.items()}))
