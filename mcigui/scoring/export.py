"""Write a result's files."""

from os.path import realpath
from pathlib import Path

from mcigui.errors import InputError
from mcigui.files import encode_json, make_folder, replace_set
from mcigui.options import VISITS
from mcigui.scans.nifti import encode_volume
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
    if clashes := set(map(realpath, earlier)) & set(map(realpath, result.sources)):
        raise InputError(
            f"{Path(clashes.pop()).name} is an input, so choose another output folder."
        )
    keep = result.score is None and any(path.suffix == ".gz" for path in earlier)

    def retire() -> None:
        if keep:
            make_folder(out / "previous")
            for name in FILES:
                (out / "previous" / name).unlink(missing_ok=True)
        for path in earlier:
            path.replace(out / "previous" / path.name) if keep else path.unlink()

    files = {SUMMARY: encode_json(result.summary())}
    for visit, part in result.visits.items():
        files[f"{visit}_qc.png"] = part.picture_png
        for name, volume in (("mni", part.mni), ("gradcam", part.heatmap)):
            if volume is not None:
                files[f"{visit}_{name}.nii.gz"] = encode_volume(volume, standard_space=True)
    replace_set(out, files, retire)
