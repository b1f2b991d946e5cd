"""A batch's report."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mcigui.core.errors import InputError
from mcigui.core.options import DISCLAIMER, TIMEPOINTS
from mcigui.core.output_names import VOLUMES
from mcigui.image import template
from mcigui.image.volume import Array, Volume
from mcigui.io.scans.read import read_scan
from mcigui.io.tables import cell_text
from mcigui.models.card import Card
from mcigui.models.networks.heatmaps import unweighted, weight_of_score
from mcigui.morphometry.labels.table import MAIN_REGIONS
from mcigui.morphometry.measured import (
    NOT_CUT_OFFS,
    PUBLISHED_PER_YEAR,
    PUBLISHED_SOURCES,
    REGION_WORDS,
    percent_text,
)
from mcigui.morphometry.norms import Norms, centile_text
from mcigui.report.maps import HEAT, map_picture
from mcigui.report.methods import methods
from mcigui.report.pages import render_page
from mcigui.report.png import as_png
from mcigui.results.batch_folder import BatchFile
from mcigui.results.batch_rows import ResultRow
from mcigui.results.volume_rows import CENTILE_COLUMNS, ML_COLUMNS
from mcigui.runtime.parallel import each

Panel = tuple[str, list[float], dict[str, float]]
"""A name, its values, and the published groups to mark."""
SCORE, SINGLE_SCAN_SCORE = "Score", "Single-scan score"
HEADINGS = (
    *("subject", "status", "score", "single-scan score", "hippocampi ml", "centile"),
    *("brain", "ventricles", "hippocampi", "verdict"),
)
RATE_HEADINGS = ("subject", "visits", "left out", "brain", "ventricles", "hippocampi")
INTERVAL_HEADINGS = ("", "subjects", "median half-width", "below zero", "holds zero", "above zero")
GROUP_HEADINGS = (
    *("group", "subjects", "age", "hippocampal centile"),
    *("hippocampi, % a year", "ventricles, % a year", "brain, % a year", "score"),
)
MAX_GROUPS, PANELS_ACROSS = 12, 3
VOLUME_HEADINGS = ("", "subjects", "median ml", "quartiles", "with a centile", "median centile")


def study_page(
    folder: Path,
    settings: BatchFile,
    rows: Sequence[ResultRow],
    file_name: str,
) -> bytes:
    """As PDF if the name ends in .pdf, and otherwise as HTML."""
    kept = [row for row in rows if row.status != "failed" and row.verdict != "rejected"]
    scored = [row for row in kept if row.score is not None]
    statuses, rejected = Counter(r.status for r in rows), sum(r.verdict == "rejected" for r in rows)
    panels = _panels(kept)
    mean_heatmap, averaged = _mean_heatmap(folder, scored, settings.card)
    card, steps = settings.card, sum((row.steps for row in kept), Counter())
    return render_page(
        file_name,
        "study.html",
        title=f"Study of {len(rows)} subjects",
        counts=(
            f"{statuses['ok']} passed the checks, {statuses['warning']} have warnings and "
            f"{statuses['failed']} failed. The figures leave out the failures and {rejected} "
            f"rejected on review. Of the rest, {len(kept) - len(scored)} have no score."
        ),
        group_headings=GROUP_HEADINGS,
        groups=_groups(kept),
        volume_headings=VOLUME_HEADINGS,
        volumes=_volumes(kept),
        norms=_norms_note(kept, settings.norms),
        card=card,
        distributions=panels and _distributions(panels),
        spreads=[_spread(name, values) for name, values, _ in panels],
        published=f"Dotted lines are published group rates. {NOT_CUT_OFFS} {PUBLISHED_SOURCES}",
        interval_headings=INTERVAL_HEADINGS,
        intervals=_intervals(kept),
        intervals_note=_intervals_note(kept, settings),
        rate_headings=RATE_HEADINGS,
        rates=[_rate_cells(row) for row in kept] if any(row.visits > 2 for row in kept) else [],
        heatmap=mean_heatmap,
        averaged=averaged,
        headings=HEADINGS,
        rows=[_cells(row) for row in rows],
        methods=methods(card, settings.heatmap, settings.software, steps, settings.norms),
        disclaimer=DISCLAIMER,
    )


def _groups(rows: Sequence[ResultRow]) -> list[tuple[str, ...]]:
    """Medians and quartiles by the covariate `group`, under `GROUP_HEADINGS`."""

    def figures(row: ResultRow) -> list[float | None]:
        regions = "hippocampus", "ventricles", "brain"
        rates = (row.change.get(f"{region}_rate_percent_per_year") for region in regions)
        return [row.age, row.volumes[CENTILE_COLUMNS["hippocampus"]], *rates, row.score]

    def cell(values: Sequence[float | None], decimals: int) -> str:
        if not (known := [value for value in values if value is not None]):
            return ""
        ends = (f"{n:.{decimals}f}" for n in np.percentile(known, (50, 25, 75)))
        return "{} ({} to {})".format(*ends)

    by_group = defaultdict(list)
    for row in rows:
        by_group[cell_text(row.covariates.get("group", "none given"))].append(figures(row))
    return [
        (
            name,
            str(len(people)),
            *map(cell, zip(*people, strict=True), (0, 0, 1, 1, 1, 2), strict=True),
        )
        for name, people in sorted(by_group.items())
        if 1 < len(by_group) <= MAX_GROUPS
    ]


def _volumes(rows: Sequence[ResultRow]) -> list[tuple[str, ...]]:
    """The main volumes at baseline, under `VOLUME_HEADINGS`."""

    def known(column: str) -> list[float]:
        return [value for row in rows if (value := row.volumes.get(column)) is not None]

    table = []
    for region, words in MAIN_REGIONS.items():
        if ml := known(ML_COLUMNS[region]):
            centiles = known(CENTILE_COLUMNS.get(region, ""))
            median = centile_text(float(np.median(centiles))) if centiles else ""
            count = str(len(centiles)) if region in CENTILE_COLUMNS else ""
            table.append((*_spread(words, ml), count, median))
    return table


def _norms_note(rows: Sequence[ResultRow], norms: Norms | None) -> str:
    sentences = [norms.description] if norms else []
    if unknown := sum(row.age is None or row.sex is None for row in rows):
        sentences.append(
            f"{unknown} of {len(rows)} subjects have no centiles for want of an age or a sex; give "
            "them in the manifest or participants.tsv, and run the batch again."
        )
    return " ".join(sentences)


def _panels(rows: Sequence[ResultRow]) -> list[Panel]:
    scores = [row.score for row in rows if row.score is not None]
    alone = [row.single_scan_score for row in rows if row.single_scan_score is not None]
    panels: list[Panel] = [(SCORE, scores, {})]
    if alone != scores:
        panels.append((SINGLE_SCAN_SCORE, alone, {}))
    for region, groups in PUBLISHED_PER_YEAR.items():
        for column, words, marks in (
            ("rate_percent_per_year", "a year", groups),
            ("change_percent_per_year", "a year", groups),  # results from before 0.4.0
            ("change_percent", "over the interval", {}),
        ):
            changes = [row.change.get(f"{region}_{column}") for row in rows]
            if values := [change for change in changes if change is not None]:
                panels.append((f"{REGION_WORDS[region]}, % {words}", values, marks))
                break
    return [panel for panel in panels if panel[1]]


def _intervals(rows: Sequence[ResultRow]) -> list[tuple[str, ...]]:
    """How wide the subjects' intervals are, and on which side of zero, by `INTERVAL_HEADINGS`."""
    table = []
    for kind, words in (("change", "over the scored pair"), ("rate", "a year, over all visits")):
        for region in PUBLISHED_PER_YEAR:
            ends = [_ends(row, f"{region}_{kind}") for row in rows]
            if known := [(low, high) for low, high in ends if low is not None and high is not None]:
                low, high = np.array(known).T
                counts = high < 0, (low <= 0) & (high >= 0), low > 0
                width = f"{np.median(high - low) / 2:.2f}"
                name = f"{REGION_WORDS[region]}, % {words}"
                table.append((name, str(len(known)), width, *(str(n.sum()) for n in counts)))
    return table


def _ends(row: ResultRow, start: str) -> tuple[float | None, float | None]:
    return row.change.get(f"{start}_low"), row.change.get(f"{start}_high")


def _intervals_note(rows: Sequence[ResultRow], settings: BatchFile) -> str:
    if not any(value is not None for row in rows for value in row.change.values()):
        return ""
    if all(row.errors is None for row in rows):
        return "This study was saved without intervals. Run the batch again to get them."
    basis = "Each 95% interval rests on that subject's own scans"
    if settings.errors:
        return f"{basis}, and on the lab's own rescans. {settings.errors.description}"
    return f"{basis}, calibrated on simulated rescans. `mcigui reliability` checks them on yours."


def _distributions(panels: Sequence[Panel]) -> bytes:
    across, down = min(len(panels), PANELS_ACROSS), math.ceil(len(panels) / PANELS_ACROSS)
    figure = Figure((3.1 * across, 2.5 * down), layout="constrained")
    for n, (name, values, groups) in enumerate(panels):
        axes = figure.add_subplot(down, across, n + 1)
        limits = (0, 1) if name in (SCORE, SINGLE_SCAN_SCORE) else None
        # Values that differ only in their last digits would leave no room for the bins.
        axes.hist(np.round(values, 6), 20, range=limits, color="#4c78a8")
        for group, rate in groups.items():
            axes.axvline(rate, color="0.3", linestyle=":")
            axes.text(rate, 1.01, group, ha="center", transform=axes.get_xaxis_transform())
        axes.set_xlabel(name, parse_math=False)
        axes.yaxis.set_major_locator(MaxNLocator(integer=True))
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].set_ylabel("subjects")
    return as_png(figure)


def _spread(name: str, values: Sequence[float]) -> tuple[str, ...]:
    low, median, high = np.percentile(np.array(values), (25, 50, 75))
    return name, str(len(values)), f"{median:.2f}", f"{low:.2f} to {high:.2f}"


def _mean_heatmap(folder: Path, rows: Sequence[ResultRow], card: Card) -> tuple[bytes | None, int]:
    """The picture, and how many subjects are in it. A map that is deleted or damaged is not."""

    def latest(row: ResultRow) -> Array | None:
        paths = [folder / row.folder / f"{visit}_{VOLUMES['heatmap']}" for visit in TIMEPOINTS]
        try:
            heat = read_scan(paths[1] if paths[1].exists() else paths[0]).volume
        except InputError:
            return None
        return unweighted(heat, weight_of_score(card, row.score or 0)).data

    brain, total, count = template.brain(), np.zeros(template.GRID.shape), 0
    for heatmap in each(latest, rows):
        if heatmap is not None and heatmap.shape == total.shape:
            total, count = total + heatmap, count + 1
    if not count:
        return None, 0
    under, mean = (
        brain.with_data(brain.data / brain.data.max()),
        Volume(total / count, brain.affine),
    )
    return map_picture(under, mean, HEAT, threshold=HEAT.threshold / 2), count


def _cells(row: ResultRow) -> tuple[str, ...]:
    numbers = row.score, row.single_scan_score, row.volumes[ML_COLUMNS["hippocampus"]]
    shown = ["" if number is None else f"{number:.2f}" for number in numbers]
    centile = row.volumes[CENTILE_COLUMNS["hippocampus"]]
    shown.append("" if centile is None else centile_text(centile))
    return row.subject, row.status, *shown, *_estimates(row, "change", "percent"), row.verdict


def _rate_cells(row: ResultRow) -> tuple[str, ...]:
    counts = str(row.visits), str(row.visits_left_out or "")
    return row.subject, *counts, *_estimates(row, "rate", "percent_per_year")


def _estimates(row: ResultRow, kind: str, unit: str) -> list[str]:
    starts = (f"{region}_{kind}" for region in PUBLISHED_PER_YEAR)
    return [percent_text(row.change.get(f"{s}_{unit}"), *_ends(row, s)) for s in starts]
