"""Write a result's files."""

from pathlib import Path

from mcigui.errors import InputError
from mcigui.files import make_folder, write_atomically, write_json
from mcigui.options import VISITS
from mcigui.scans.nifti import write_volume
from mcigui.scans.read import PathLike
from mcigui.scoring.result import Result

SUMMARY = "result.json"
FILES = (SUMMARY, *(f"{v}_{n}" for v in VISITS for n in ("mni.nii.gz", "gradcam.nii.gz", "qc.png")))


def save_result(result: Result, out: PathLike) -> None:
    """Write into `out`, where result.json always describes the files beside it.

    An earlier result is replaced, except that a failure moves an earlier score to `previous/`.
    """
    out = Path(out)
    make_folder(out)
    earlier = [out / name for name in FILES if (out / name).exists()]
    if clashes := {path.resolve() for path in earlier} & {p.resolve() for p in result.sources}:
        raise InputError(f"{clashes.pop().name} is an input, so choose another output folder.")
    keep = result.score is None and any(path.suffix == ".gz" for path in earlier)
    try:
        if keep:
            make_folder(out / "previous")
            for name in FILES:
                (out / "previous" / name).unlink(missing_ok=True)
        for path in earlier:
            path.replace(out / "previous" / path.name) if keep else path.unlink()
    except OSError as error:
        raise InputError(
            f"{out}: its earlier result cannot be replaced: {error.strerror}."
        ) from error

    for visit, part in result.visits.items():
        write_atomically(out / f"{visit}_qc.png", part.picture_png)
        for name, volume in (("mni", part.mni), ("gradcam", part.heatmap)):
            if volume is not None:
                write_volume(out / f"{visit}_{name}.nii.gz", volume, standard_space=True)
    write_json(out / SUMMARY, result.summary())
