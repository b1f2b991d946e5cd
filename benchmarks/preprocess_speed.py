"""Time for each further scan and peak memory, beside the peer. Our cache is off."""

import shutil
import statistics
from pathlib import Path
from tempfile import TemporaryDirectory

import nibabel as nib
import numpy as np

from benchmarks.common import DATA, in_own_process, peer_python, show
from mcigui import read_scan
from mcigui.image.volume import Grid


def finer(source: Path, target: Path) -> Path:
    volume = read_scan(source).volume
    grid = Grid(
        tuple(2 * n for n in volume.data.shape), volume.affine @ np.diag([0.5, 0.5, 0.5, 1])
    )
    data = volume.resampled(grid).data
    nib.save(nib.Nifti1Image((data * (4095 / data.max())).astype(np.int16), grid.affine), target)
    return target


def main(folder: Path) -> None:
    scan = DATA / "scans/philips_mprage.nii.gz"
    shutil.unpack_archive(DATA / "dicom/philips_mprage.tar.xz", folder / "dicom", filter="data")
    inputs = {
        "1 mm": (scan, 3),
        "1 mm, already stripped": (DATA / "scans/IXI363_already_stripped.nii.gz", 2),
        "2 mm": (DATA / "ixi/t1/IXI275-HH-1803.nii.gz", 2),
        "0.5 mm (upsampled)": (finer(scan, folder / "fine.nii.gz"), 1),
        "1 mm DICOM": (folder / "dicom", 3),
    }
    rows, peer = [], {"python": peer_python()}
    for label, (path, repeats) in inputs.items():
        row, ours = [label], None
        for name in ("ours", "defaults", "tuned"):
            if name != "ours" and (path.is_dir() or (name == "defaults" and "0.5" in label)):
                row.append("not run")
                continue
            # The first scan is a small one that pays for imports, and is not counted.
            scans = [
                DATA / "scans/coronal_3mm.nii.gz",
                *[path] * (5 if name == "ours" else repeats),
            ]
            options = (
                {"MCIGUI_CACHE_GB": "0", "MCIGUI_CACHE_DIR": str(folder)}
                if name == "ours"
                else peer
            )
            found = in_own_process("run_pipeline", name, folder, *scans, **options)
            seconds = statistics.median(found["seconds"][1:])
            ratio = f" ({seconds / ours:.1f} x)" if ours else ""
            ours = ours or seconds
            row.append(f"{seconds:.2f} s{ratio}, {found['peak_mb']} MB")
        rows.append(row)
    show(("scan", "mcigui", "peer, defaults", "peer, tuned"), rows)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
