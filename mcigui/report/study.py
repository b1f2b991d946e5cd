"""A batch's report."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mcigui.batches.rows import Row
from mcigui.batches.store import REPORT, read_batch
from mcigui.change.measured import CAUTION, PUBLISHED_PER_YEAR, PUBLISHED_SOURCES, REGION_WORDS
from mcigui.options import DISCLAIMER, VISITS
from mcigui.parallel import each
from mcigui.preprocess import template
from mcigui.report.maps import HEAT, map_picture
from mcigui.report.methods import methods
from mcigui.report.pages import write_page
from mcigui.report.png import as_png
from mcigui.scans.read import PathLike, read_scan
from mcigui.scans.volume import Volume
from mcigui.scoring.export import VOLUMES

Panel = tuple[str, list[float], dict[str, float]]
"""A name, its values, and the published groups to mark."""
HEADINGS = ("subject", "status", "score", "brain %", "ventricles %", "hippocampi %", "verdict")


def save_study_report(out: PathLike, path: PathLike | None = None) -> None:
    """Write a batch's report.html again, or write it to `path` as HTML or PDF."""
    folder = Path(out)
    settings, rows = read_batch(folder)
    kept = [row for row in rows if row.score is not None and row.verdict != "rejected"]
    # A single-scan model's scores are on a scale of their own, so only the commonest is summed up.
    commonest = Counter(row.model for row in kept).most_common(1)
    alike = [row for row in kept if row.model == commonest[0][0]]
    scores = [row.score for row in alike if row.score is not None]
    panels: list[Panel] = [(f"Score by {alike[0].model}", scores, {})] if alike else []
    for region, groups in PUBLISHED_PER_YEAR.items():
        for end, words in (("_per_year", "a year"), ("", "over the interval")):
            values = [
                v for r in kept if (v := r.change[f"{region}_change_percent{end}"]) is not None
            ]
            if values:
                panels.append((f"{REGION_WORDS[region]}, % {words}", values, groups if end else {}))
                break

    statuses, rejected = Counter(r.status for r in rows), sum(r.verdict == "rejected" for r in rows)
    write_page(
        Path(path or folder / REPORT),
        "study.html",
        title=f"Study of {len(rows)} subjects",
        counts=(
            f"{statuses['ok']} passed the checks, {statuses['warning']} have warnings and "
            f"{statuses['failed']} failed. The figures leave out the failures, {rejected} rejected "
            f"on review and, for scores, {len(kept) - len(alike)} scored by another model."
        ),
        card=settings.card,
        distributions=panels and _distributions(panels),
        spreads=[_spread(name, values) for name, values, _ in panels],
        caution=f"Dotted lines are published group rates. {CAUTION} {PUBLISHED_SOURCES}",
        heatmap=(maps := _heatmap_files(folder, alike)) and _mean_heatmap(maps),
        averaged=len(maps),
        headings=HEADINGS,
        rows=[_cells(row) for row in rows],
        methods=methods(settings.card, settings.heatmap, settings.software, len(panels) > 1),
        disclaimer=DISCLAIMER,
    )


def _distributions(panels: Sequence[Panel]) -> bytes:
    figure = Figure((3.1 * len(panels), 2.8), layout="constrained")
    for n, (name, values, groups) in enumerate(panels):
        axes = figure.add_subplot(1, len(panels), n + 1)
        axes.hist(np.array(values), 20, range=None if n else (0, 1), color="#4c78a8")
        for group, rate in groups.items():
            axes.axvline(rate, color="0.3", linestyle=":")
            axes.text(rate, 1.01, group, ha="center", transform=axes.get_xaxis_transform())
        axes.set_xlabel(name if n else "Score", parse_math=False)
        axes.yaxis.set_major_locator(MaxNLocator(integer=True))
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].set_ylabel("subjects")
    return as_png(figure)


def _spread(name: str, values: Sequence[float]) -> tuple[str, ...]:
    low, median, high = np.percentile(np.array(values), (25, 50, 75))
    return name, str(len(values)), f"{median:.2f}", f"{low:.2f} to {high:.2f}"


def _heatmap_files(folder: Path, rows: Sequence[Row]) -> list[Path]:
    """Each subject's latest, unless it has been deleted."""
    paths = (
        [folder / r.folder / f"{visit}_{VOLUMES['heatmap']}" for visit in VISITS] for r in rows
    )
    return [path for own in paths for path in [p for p in own if p.exists()][-1:]]


def _mean_heatmap(paths: Sequence[Path]) -> bytes:
    total = sum(each(lambda path: read_scan(path).volume.data, paths), np.zeros(1))
    mean, brain = total / len(paths), template.brain()
    under = brain.with_data(brain.data / brain.data.max())
    return map_picture(under, Volume(mean, brain.affine), HEAT, threshold=HEAT.threshold / 2)


def _cells(row: Row) -> tuple[str, ...]:
    numbers = [
        row.score,
        *(row.change[f"{region}_change_percent"] for region in PUBLISHED_PER_YEAR),
    ]
    shown = ["" if number is None else f"{number:.2f}" for number in numbers]
    return row.subject, row.status, *shown, row.verdict
