"""The quick preset on real labels (IXI, 55 and over against 40 and under), and on shuffled ones.

Arguments such as real/1 or shuffled/0 choose the labels and the seed. volumes/0 trains the model of
volumes on the real labels instead, without the ages.
"""

import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import mcigui
from benchmarks.common import ixi_ages, show, write_table

RUNS = ("real/0", "real/1", "real/2", "shuffled/0", "volumes/0")


def measure(kind: str, seed: int, folder: Path) -> list[object]:
    ages = {path: age for path, age in ixi_ages().items() if not 40 < age < 55}
    labels = ["old" if age >= 55 else "young" for age in ages.values()]
    if kind == "shuffled":
        labels = np.random.default_rng(0).permutation(labels).tolist()
    people = [(path.name[:6], str(path), label) for path, label in zip(ages, labels, strict=True)]
    write_table(cohort := folder / "cohort.csv", ("subject", "baseline", "label"), people)
    start = time.perf_counter()
    train = mcigui.train_volumes if kind == "volumes" else partial(mcigui.train, preset="quick")
    report = train(cohort, "old", "young", folder / "model", test_share=0.3, seed=seed)
    minutes, found = f"{(time.perf_counter() - start) / 60:.1f}", report.performance
    return [kind, seed, found.test_auc, found.ensemble_test_auc, minutes]


if __name__ == "__main__":
    rows = []
    for kind, seed in (run.split("/") for run in sys.argv[1:] or RUNS):
        with TemporaryDirectory() as scratch:
            rows.append(measure(kind, int(seed), Path(scratch)))
    show(("labels", "seed", "test AUC, folds (SD)", "ensemble (95% CI)", "minutes"), rows)
