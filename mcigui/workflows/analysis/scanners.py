"""Which scanner each visit was on."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from mcigui.core.errors import InputError
from mcigui.image.volume import Array
from mcigui.io.tables.table import MISSING
from mcigui.models.clinical.personal import is_a_personal_site
from mcigui.stats.design import indicators
from mcigui.workflows.analysis.measurements import Measurements
from mcigui.workflows.analysis.roster import WITHIN_MONTHS, Source

UNKNOWN = "unknown"


def from_headers(measured: Measurements, recorded: Mapping[tuple[str, str], str]) -> Array:
    """`recorded` is by subject and visit."""
    visits = zip(measured.people, measured.visits, strict=True)
    return _filled([recorded.get((measured.subjects[n], visit)) for n, visit in visits], measured)


def from_table(measured: Measurements, source: Source, heading: str) -> Array:
    """A subject's only row holds for all their visits. Of several, the nearest in time does."""
    cells = source.table.column(heading)
    if is_a_personal_site(heading, cells):
        raise InputError(f"{heading} holds dates or personal details, so it cannot name scanners.")
    spellings = {text.casefold(): text for text in cells if text.casefold() not in MISSING}

    def scanner(person: int, months: float) -> str | None:
        rows = source.rows_of(measured.subjects[person])
        if len({cells[n].casefold() for n in rows}) > 1:
            gaps = {n: abs(at - months) for n in rows if (at := source.months[n]) is not None}
            if not gaps:
                raise InputError(
                    f"{source.table.where(rows[1], heading)}: the scanner changes, so the table "
                    "needs a column of months to say at which visit."
                )
            rows = sorted((n for n in gaps if gaps[n] <= WITHIN_MONTHS), key=gaps.__getitem__)
        return spellings.get(cells[rows[0]].casefold()) if rows else None

    return _filled(list(map(scanner, measured.people, measured.months, strict=True)), measured)


def _filled(scanners: list[str | None], measured: Measurements) -> Array:
    """A visit whose scanner is unknown is taken to be on that of the visit before, or after."""
    known = pd.Series([name or None for name in scanners], dtype=object)
    known = known.groupby(measured.people).ffill().groupby(measured.people).bfill()
    return known.fillna(UNKNOWN).to_numpy(object)


def steps_between(scanners: Array, measured: Measurements) -> Array:
    """See `Visits.scanner_steps`."""
    columns = indicators(scanners, np.unique(scanners))
    steps = (columns - columns[measured.is_baseline][measured.people]) * measured.is_used[:, None]
    return steps[:, steps.any(0)]
