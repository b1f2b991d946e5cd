"""The whole grid at a small width, from an invented ADNI download. Its figures mean nothing."""

import sys
import time
from pathlib import Path

import mcigui
from mcigui.simulation.example import example_head
from tests.adni import write_download

if __name__ == "__main__":
    root = Path(sys.argv[1])
    table = write_download(root, example_head(), per_label=4)
    print(mcigui.build_cohorts(root, root / "cohorts", table, overwrite=True))
    start = time.perf_counter()
    print(
        mcigui.study(
            root / "cohorts", root / "study", preset="quick", width=1 / 16, epochs=3, folds=2
        )
    )
    print(f"{(time.perf_counter() - start) / 60:.1f} minutes")
