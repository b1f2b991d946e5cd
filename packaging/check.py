"""Check the frozen app as a user would run it: xvfb-run python packaging/check.py [PICTURE.png]

It runs with no Python on its path, and must score, train, run a batch, and draw the 3D view.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
from PIL import ImageGrab

APP = Path(__file__).resolve().parents[1] / "dist" / "mcigui"
WINDOW_SECONDS = 60


def check(folder: Path) -> None:
    kept = {n: v for n, v in os.environ.items() if n in ("DISPLAY", "XAUTHORITY", "SYSTEMROOT")}
    options = {"cwd": folder, "env": kept | {"HOME": str(folder), "PATH": str(folder)}}

    def run(*arguments: str) -> str:
        start = time.perf_counter()
        printed = subprocess.check_output([APP / "mcigui", *arguments], text=True, **options)
        print(f"{time.perf_counter() - start:5.1f} s  mcigui {' '.join(arguments)}", flush=True)
        return printed

    assert "(frozen)" in run("info")
    run("example", "--out", "example")
    result = json.loads((folder / "example/result.json").read_text())
    assert result["score"] > 0.5 and result["ventricles_change_percent"] > 5, result
    run("export", "example", "example.pdf")

    (folder / "manifest.csv").write_text(
        "subject,baseline,followup,months\n"
        "s1,example/simulated_baseline.nii.gz,example/simulated_followup.nii.gz,12\n"
    )
    run("batch", "manifest.csv", "--out", "batch")
    run("export", "batch", "batch.xlsx")
    assert (
        abs(json.loads((folder / "batch/s1/result.json").read_text())["score"] - result["score"])
        < 1e-3
    )

    run("clinical", "example", "--out", "table.csv")
    classes = "--label", "diagnosis", "--positive", "AD", "--negative", "CN"
    assert "AUC" in run(
        "clinical", "train", "table.csv", *classes, "--out", "svm", "--report", "svm_report"
    )
    assert list((folder / "svm_report/figures").glob("*.svg"))
    run("clinical", "score", "table.csv", "--model", "svm", "--out", "scores.csv")

    # The window's worker process opens the result.
    window = subprocess.Popen([APP / "mcigui", "example/result.json"], **options)
    try:
        deadline = time.monotonic() + WINDOW_SECONDS
        while not draws_3d(picture := ImageGrab.grab()):
            assert window.poll() is None, "the window closed"
            assert time.monotonic() < deadline, "the 3D view was not drawn"
            time.sleep(1)
        print("the 3D view is drawn")
    finally:
        if sys.argv[1:]:
            picture.save(sys.argv[1])
        workers = psutil.Process(window.pid).children(True) if window.poll() is None else []
        window.kill()
    time.sleep(2)
    assert workers and not any(w.is_running() and w.status() != "zombie" for w in workers)


def draws_3d(picture) -> bool:
    """A grey brain with a warm map in it, on black, in the screen's right third."""
    pixels = np.asarray(picture.convert("RGB"), int)
    height, width = pixels.shape[:2]
    red, green, blue = pixels[height // 5 : -height // 5, -width // 3 : -width // 20].T
    black, warm = red + green + blue == 0, red - blue > 40
    return black.mean() > 0.2 and warm.sum() > 200 and (~black & ~warm).mean() > 0.1


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        check(Path(scratch))
    files = [path for path in APP.rglob("*") if path.is_file() and not path.is_symlink()]
    print(
        f"passed; {sum(path.stat().st_size for path in files) / 1e6:.0f} MB in {len(files)} files"
    )
