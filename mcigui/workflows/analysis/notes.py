"""What a user must know of an analysis: who is missing, and which models fell short."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from mcigui.datasets.identifiers import some_names
from mcigui.results.analysis import GroupMap, losses_in_words
from mcigui.workflows.analysis import scanners
from mcigui.workflows.analysis.sample import Sample
from mcigui.workflows.analysis.terms import Terms


def analysis_notes(
    sample: Sample,
    terms: Terms,
    partial: dict[str, dict[str, str]],
    effects: pd.DataFrame,
    maps: Sequence[GroupMap],
) -> list[str]:
    notes = [*losses_in_words(sample.losses), *sample.notes]
    notes += [f"{stage}: {some_names(list(who))}." for stage, who in partial.items() if who]
    if not terms.has_head_size:
        notes.append("Nobody has an intracranial volume, so head size is not adjusted for.")
    unknown = np.sum(terms.scanners == scanners.UNKNOWN)
    if unknown and not sample.measured.is_baseline.all():
        notes.append(
            f"The scanner of {unknown} of {len(terms.scanners)} visits is unknown, so a change of "
            "scanner there is not adjusted for."
        )
    if terms.visits.steps_are_time:
        notes.append(
            "Nearly everyone changed scanner between their visits. The differences in rate hold, "
            "but the groups' own rates and the sample sizes include the scanners' step."
        )
    regions = defaultdict(list)
    for row in effects[effects["note"] != ""].to_dict("records"):
        outcome = f"fell back to a {row['model']}" if row["model"] else "has no figure"
        group = "" if row["model"] or len(sample.groups) < 3 else f" of {row['group']}"
        regions[f"The {row['measure']}{group} {outcome}, since {row['note']}"].append(row["region"])
    notes += [f"{what}: {some_names(list(dict.fromkeys(r)))}." for what, r in regions.items()]
    for kind in dict.fromkeys(made.kind for made in maps):
        tested = {made.group for made in maps if (made.kind, made.content) == (kind, "logp")}
        if untested := [g for g in sample.groups[1:] or [sample.by.name] if g not in tested]:
            notes.append(
                f"The {kind} maps of {', '.join(untested)} are not tested: there are too few "
                "people for the terms, or their maps do not vary."
            )
    return notes
