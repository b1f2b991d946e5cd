"""What the starter makes of real scans from other scanners, and where its heatmaps lie."""

from typing import get_args

import mcigui
from benchmarks.common import DATA, show
from mcigui.bundled import STARTER
from mcigui.networks.model import load_model
from mcigui.options import Heatmap
from mcigui.preprocess import template
from mcigui.preprocess.pipeline import preprocess_scan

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
