"""How well each per-scan figure tells simulated artefacts from clean scans of other people.

Usage: python -m benchmarks.artefact_figures [PEOPLE]

Every scan, clean or spoilt, gets its own bias field and noise. To save time a person's spoilt
scans use the brain mask and bias field that were found in their original.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.common import DATA, cpu_name, ixi_ages, show, timed
from mcigui.image.volume import Array, Volume
from mcigui.io.scans.read import read_scan
from mcigui.preprocess.artefacts import measure_artefacts
from mcigui.preprocess.pipeline import preprocess_scan
from mcigui.simulation.artefacts import ghosted, nodded, wrapped
from mcigui.simulation.rescan import Scanner, degrade

FIGURES = ("noise", "motion", "ghosting", "wrap_around")
TUNED_ON = 6  # the first people by name


def versions(head: Volume, brain: Array, rng: np.random.Generator) -> Iterator[tuple[str, Volume]]:
    def scanned(volume: Volume, noise: tuple[float, float] = (0.01, 0.03)) -> Volume:
        return degrade(volume, rng, Scanner(noise=rng.uniform(*noise)))

    def of_size(size: float) -> Array:
        direction = rng.normal(size=3)
        return size * direction / np.linalg.norm(direction)

    yield "clean", scanned(head)
    for low, high in ((0.03, 0.04), (0.05, 0.08)):
        yield f"noise of {low:.0%} to {high:.0%}", scanned(head, (low, high))
    for size in (1, 3):
        moved = nodded(head, of_size(size), of_size(size), rng.uniform(0.25, 0.75), rng.integers(3))
        yield f"a nod of {size} mm and {size}°", scanned(moved)
    for strength in (0.01, 0.05):
        haunted = ghosted(head, strength, rng.integers(2, 6), rng.integers(3))
        yield f"ghosts of {strength:.0%}", scanned(haunted)
    for margin_mm in (15, 6):
        folded = wrapped(head, brain, margin_mm, rng.integers(3))
        yield f"folded {margin_mm} mm from the brain", scanned(folded)


def simulated(people: int) -> None:
    found = defaultdict(list)
    for seed, path in enumerate(sorted(ixi_ages())[TUNED_ON:][:people]):
        scan = read_scan(path)
        head, aligned = scan.volume.canonical(), preprocess_scan(scan)
        brain = aligned.mask_for(head).data > 0
        for name, volume in versions(head, brain, np.random.default_rng(seed)):
            found[name].append(measure_artefacts(volume, aligned))

    def values(name: str, figure: str) -> list[float]:
        return [figures[figure] for figures in found[name] if figure in figures]

    def cell(name: str, figure: str) -> str:
        clean, spoilt = values("clean", figure), values(name, figure)
        auc = roc_auc_score([0] * len(clean) + [1] * len(spoilt), clean + spoilt)
        absent = f", {len(found[name]) - len(spoilt)} absent" * (len(spoilt) < len(found[name]))
        return f"{auc:.2f} ({np.median(spoilt):.2g}{absent})"

    print(f"{len(found['clean'])} people: AUC against the clean scans (median figure)")
    show(("", *FIGURES), [(name, *(cell(name, figure) for figure in FIGURES)) for name in found])


def real() -> None:
    rows = []
    for path in sorted([*DATA.glob("scans/*.nii.gz"), *DATA.glob("pairs/[lm]*/*.nii.gz")]):
        scan = read_scan(path)
        aligned = preprocess_scan(scan)
        figures = measure_artefacts(scan.volume, aligned)
        _, seconds = timed(lambda: measure_artefacts(scan.volume, aligned))  # noqa: B023
        cells = (f"{figures[name]:.2g}" if name in figures else "absent" for name in FIGURES)
        rows.append((path.name, *cells, f"{seconds:.2f}"))
    print(cpu_name())
    show(("real scan", *FIGURES, "CPU s"), rows)


if __name__ == "__main__":
    simulated(int(sys.argv[1]) if len(sys.argv) > 1 else 24)
    real()
