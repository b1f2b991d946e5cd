"""How well the wrong-person check separates strangers of like age from one person's visits."""

from itertools import pairwise

import numpy as np

from benchmarks.common import DATA, ixi_ages, show
from mcigui import read_scan
from mcigui.io.scans.scan import Scan
from mcigui.preprocess.pair_checks import check_pair
from mcigui.preprocess.pipeline import preprocess_scan
from mcigui.runtime.parallel import each
from mcigui.simulation import simulate
from mcigui.simulation.atrophy import Anatomy, Change
from mcigui.simulation.rescan import rescan


def check(scans) -> tuple[float, bool]:
    aligned = [preprocess_scan(scan) for scan in scans]
    pair = check_pair(scans, aligned, 12)
    return pair.likeness or np.nan, any(
        f.level == "failed" for p in (*aligned, pair) for f in p.findings
    )


def three_years_on_another_scanner(path):
    scan, rng = read_scan(path), np.random.default_rng(list(path.name.encode()))
    anatomy = Anatomy(scan.volume, preprocess_scan(scan))
    visits = (
        rescan(scan.volume, rng, simulate.draw_scanner(rng), anatomy.displacement_mm(change))
        for change in (Change(), simulate.mean_rates(simulate.ALZHEIMERS).over(3))
    )
    return check([Scan("visit", visit) for visit in visits])


def from_files(paths):
    return check([read_scan(path) for path in paths])


if __name__ == "__main__":
    ages = ixi_ages()
    by_age = sorted(ages, key=ages.get)
    real = [sorted(folder.iterdir()) for folder in DATA.glob("pairs/*")]
    real.append([*DATA.glob("scans/IXI363*"), *DATA.glob("ixi/t1/IXI363*")])
    groups = {
        "IXI strangers, each with the next in age": each(from_files, pairwise(by_age)),
        "real pairs of one person": each(from_files, real),
        "simulated: 3 years of AD and another scanner, oldest people": each(
            three_years_on_another_scanner, by_age[-20:]
        ),
    }
    rows = []
    for label, results in groups.items():
        matches, refused = zip(*results, strict=True)
        rows.append(
            [label, len(matches), f"{min(matches):.2f} to {max(matches):.2f}", sum(refused)]
        )
    show(("pairs", "number", "likeness", "refused"), rows)
