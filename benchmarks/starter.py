"""What the starter makes of real scans from other scanners, and where its heatmaps lie."""

from typing import get_args

import numpy as np

import mcigui
from benchmarks.common import DATA, show
from mcigui.bundled import STARTER
from mcigui.networks.model import load_model
from mcigui.options import Heatmap
from mcigui.preprocess import template
from mcigui.preprocess.pipeline import preprocess_scan
from mcigui.scans.scan import Scan
from mcigui.scans.volume import Volume

if __name__ == "__main__":
    model = load_model(STARTER)
    rows = [
        [pair.name, f"{mcigui.score(*sorted(pair.iterdir())).score:.2f}"]
        for pair in sorted(DATA.glob("pairs/*"))
    ]
    for path in sorted(DATA.glob("scans/[cps]*.gz")):
        brain = preprocess_scan(mcigui.read_scan(path)).mni
        rows.append(
            [f"{path.name}, as both visits", f"{model.scores(model.logits([brain] * 2))[0]:.2f}"]
        )
    philips = mcigui.read_scan(DATA / "scans/philips_mprage.nii.gz").volume
    slabs = philips.data.reshape(-1, 5, *philips.data.shape[1:]).mean(axis=1)
    brain = preprocess_scan(
        Scan("thick", Volume(slabs, philips.affine @ np.diag([5, 1, 1, 1])))
    ).mni
    rows.append(
        ["philips_mprage in 5 mm slices", f"{model.scores(model.logits([brain] * 2))[0]:.2f}"]
    )
    show(("real scans", "score"), rows)

    zones = {
        "medial temporal lobes": template.region(*template.MEDIAL_TEMPORAL),
        "ventricles": template.region(*template.VENTRICLES),
        "outer 5 mm": template.mask() & (template.depth_mm() < 5),
    }
    rows = [
        [
            method,
            visit,
            *(f"{heat[zone].mean() / heat[template.mask()].mean():.1f}" for zone in zones.values()),
        ]
        for method in get_args(Heatmap)
        for visit, part in mcigui.score_example(heatmap=method).visits.items()
        for heat in [part.heatmap.data]
    ]
    show(("the example's map, over its brain mean", "visit", *zones), rows)
