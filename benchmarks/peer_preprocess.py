"""The peer pipeline: deepbet, ANTs N4, ANTs affine registration. Runs in its own environment."""

from pathlib import Path

import ants
import nibabel as nib
import numpy as np
from deepbet.bet import BrainExtraction

TEMPLATE = Path(__file__).resolve().parents[1] / "resources" / "template"


class Peer:
    def __init__(self, tuned: bool) -> None:
        self.tuned = tuned
        self.deepbet = BrainExtraction(no_gpu=True)
        self.template = ants.image_read(str(TEMPLATE / "t1_2mm.nii.gz")) * ants.image_read(
            str(TEMPLATE / "mask_2mm.nii.gz")
        )

    def __call__(self, scan: Path, out: Path) -> None:
        """Write the same two volumes as `mcigui preprocess`."""
        out.mkdir(parents=True, exist_ok=True)
        stripped, mask, _ = self.deepbet.run(str(scan), mask_path=str(out / "mask.nii.gz"))
        brain, mask = self._to_ants(stripped), self._to_ants(mask)
        if self.tuned:
            brain = ants.resample_image(brain, (2, 2, 2), interp_type=0)
            mask = ants.resample_image(mask, (2, 2, 2), interp_type=1)
        corrected = ants.n4_bias_field_correction(brain, mask)
        kind = "AffineFast" if self.tuned else "Affine"
        moved = ants.registration(self.template, corrected, kind)["warpedmovout"]
        ants.image_write(ants.iMath_normalize(moved), str(out / "mni.nii.gz"))

    @staticmethod
    def _to_ants(image: nib.Nifti1Image) -> ants.ANTsImage:
        lps = np.diag([-1, -1, 1]) @ image.affine[:3]
        spacing = np.linalg.norm(lps[:, :3], axis=0)
        return ants.from_numpy(
            image.get_fdata(dtype=np.float32),
            tuple(lps[:, 3]),
            tuple(spacing),
            lps[:, :3] / spacing,
        )
