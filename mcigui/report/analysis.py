"""An analysis's page."""

from collections.abc import Mapping

import pandas as pd

from mcigui.core.options import DISCLAIMER
from mcigui.morphometry.labels.table import MAIN_REGIONS
from mcigui.report.pages import render_page
from mcigui.results.analysis import (
    EFFECT_HEADINGS,
    PAGE,
    SIGNIFICANT,
    Analysis,
    effect_cells,
    region_words,
)

MAX_OTHERS = 20
TRIAL_HEADINGS = ("region", "group", "what is slowed", "% a year (SD)", "per arm (95% interval)")


def analysis_page(analysis: Analysis, pictures: Mapping[str, bytes]) -> bytes:
    main = analysis.main_effects()
    others = analysis.effects.drop(main.index)
    found = others[others["q"] < SIGNIFICANT].sort_values("p")
    return render_page(
        PAGE,
        "analysis.html",
        title=f"Analysis by {analysis.by}",
        analysis=analysis,
        effect_headings=EFFECT_HEADINGS,
        main=effect_cells(main),
        others=effect_cells(found.head(MAX_OTHERS)),
        tested=others["q"].count(),
        found=len(found),
        demographics=_as_text(analysis.demographics),
        flow=_as_text(analysis.flow),
        trial_headings=TRIAL_HEADINGS,
        trials=_trial_cells(analysis.sample_sizes),
        pictures=pictures,
        methods=analysis.methods,
        disclaimer=DISCLAIMER,
    )


def _as_text(table: pd.DataFrame) -> tuple[list[str], list[list[str]]]:
    return list(table.columns), table.astype(str).to_numpy().tolist()


def _trial_cells(sizes: pd.DataFrame) -> list[tuple[str, ...]]:
    def people(count: int) -> str:
        return "no limit" if pd.isna(count) else f"{count:,}"

    main = sizes[sizes["region"].isin(MAIN_REGIONS)]
    return [
        (
            region_words(row["region"]),
            row["group"],
            row["slowed"],
            f"{row['mean_rate']:+.2f} ({row['sd_rate']:.2f})",
            f"{people(row['per_arm'])} ({people(row['low'])} to {people(row['high'])})",
        )
        for row in (main if len(main) else sizes).to_dict("records")
    ]
