"""The quick preset on real labels (IXI, 55 and over against 40 and under), and on shuffled ones."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import mcigui
from benchmarks.common import ixi_ages, show
from mcigui.tables import write_table

if __name__ == "__main__":
    labels = {
        p: "old" if age >= 55 else "young" for p, age in ixi_ages().items() if not 40 < age < 55
    }
    real, rows = list(labels.values()), []
    for name, values in (("real", real), ("shuffled", np.random.default_rng(0).permutation(real))):
        with TemporaryDirectory() as scratch:
            people = [
                (p.name[:6], str(p), str(label)) for p, label in zip(labels, values, strict=True)
            ]
            write_table(
                cohort := Path(scratch, "cohort.csv"), ("subject", "baseline", "label"), people
            )
            start = time.perf_counter()
            found = mcigui.train(
                cohort, "old", "young", Path(scratch, "model"), preset="quick"
            ).performance
        minutes = f"{(time.perf_counter() - start) / 60:.1f}"
        figures = found.test_auc, found.ensemble_test_auc, found.ensemble_test_balanced_accuracy
        rows.append([name, f"{found.test_people} of {len(people)}", *figures, minutes])
    show(("labels", "tested", "fold AUC (SD)", "ensemble AUC", "ensemble BA", "minutes"), rows)
