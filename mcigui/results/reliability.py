"""What a lab's check of its own scans found, its tables, and the published figures beside them."""

from dataclasses import astuple, dataclass, fields
from typing import TYPE_CHECKING

from mcigui.io.tables import aligned_text, as_frame, encode_table
from mcigui.morphometry.measured import REGION_WORDS
from mcigui.morphometry.rescan_errors import RescanErrors
from mcigui.stats.rescans import MAX_RESCANS_A_PERSON, MIN_RESCANS, RegionError
from mcigui.stats.visit_order import OrderAccuracy

if TYPE_CHECKING:
    from pandas import DataFrame

PAGE, ERRORS_FILE = "reliability.html", "errors.json"
RESCANS_TABLE, ORDER_TABLE = "reliability.csv", "visit_order.csv"
FILES = (PAGE, RESCANS_TABLE, ORDER_TABLE, ERRORS_FILE)

RESCAN_HEADINGS = (
    *("region", "pairs", "withheld", "median", "90th percentile", "SD", "mean"),
    *("intervals hold zero", "factor"),
)
ORDER_HEADINGS = ("region", "interval", "pairs", "withheld", "people", "order told (95% interval)")

PUBLISHED_RESCANS = (
    "Published on other data, ADNI's back-to-back scans: SIENA's error for the brain has a median "
    "of 0.35 points and a 90th percentile of 1.37 (Cover 2011, PMID 21764565). For the hippocampi "
    "it is 1.3 points with MAPS-HBSI, and at least half as much again with FreeSurfer (Cover 2016, "
    "Psychiatry Res Neuroimaging 252:26). Both compare two measurements of one change, which takes "
    "four scans, so at equal precision they would be about 1.4 times the error of one pair."
)
PUBLISHED_ORDER = (
    "Published on other data, ADNI's hippocampi: DeepAtrophy tells the order of 89% of pairs, and "
    "ALOHA of 77% (Dong, arXiv 2010.12948). Chance is 50%. The share also depends on the people "
    "and the intervals, since the young and the healthy change little."
)


@dataclass(frozen=True)
class Reliability:
    """What `check_reliability` returns. Printing it gives the main tables.

    Attributes
    ----------
    rescans : list of RegionError
        Each region's scan-rescan error, the main regions first. It is empty without rescans.
    order : list of OrderAccuracy
        How often the order of two visits is told, by region and interval.
    errors : RescanErrors or None
        The factors for the `errors` option, if there were enough rescans.
    people : int
        How many people gave a pair.
    within_days : float
        Visits at most this far apart were taken for rescans.
    left_out : dict
        How many subjects gave no pair, by the reason.
    notes : list of str
        What else a reader must know.
    """

    rescans: list[RegionError]
    order: list[OrderAccuracy]
    errors: RescanErrors | None
    people: int
    within_days: float
    left_out: dict[str, int]
    notes: list[str]

    def rescans_frame(self) -> "DataFrame":
        """With the columns of reliability.csv."""
        return as_frame(_columns(RegionError), map(astuple, self.rescans))

    def order_frame(self) -> "DataFrame":
        """With the columns of visit_order.csv."""
        return as_frame(_columns(OrderAccuracy), map(astuple, self.order))

    def tables(self) -> dict[str, bytes]:
        """The two files' contents, by their names."""
        return {
            RESCANS_TABLE: encode_table(_columns(RegionError), map(astuple, self.rescans)),
            ORDER_TABLE: encode_table(_columns(OrderAccuracy), map(astuple, self.order)),
        }

    def overview(self) -> list[str]:
        """Sentences on whom the figures rest on."""
        people = "1 person" if self.people == 1 else f"{self.people} people"
        return [
            f"The check rests on {people}. Visits at most {self.within_days:g} days apart count as "
            "rescans.",
            *self.notes,
            *(f"Left out, {reason}: {count}." for reason, count in self.left_out.items()),
        ]

    def rescan_rows(self) -> list[tuple[str, ...]]:
        """The main regions' rows under `RESCAN_HEADINGS`."""
        return [
            (
                *(_WORDS[row.region], str(row.pairs), str(row.withheld)),
                *(_shown(size, "{:.2f}") for size in (row.median_absolute, row.p90_absolute)),
                *(_shown(row.sd, "{:.2f}"), _shown(row.mean, "{:+.2f}")),
                *(_shown(row.holds_zero_percent, "{:.0f}%"), _shown(row.factor, "{:.2f}")),
            )
            for row in self.rescans
            if row.region in _WORDS
        ]

    def order_rows(self) -> list[tuple[str, ...]]:
        """Rows under `ORDER_HEADINGS`."""
        rows: list[tuple[str, ...]] = []
        for row in self.order:
            told = "withheld"
            if row.right_percent is not None:
                told = f"{row.right_percent:.0f}% ({row.low:.0f} to {row.high:.0f})"
            counts = map(str, (row.pairs, row.withheld, row.people))
            rows.append((_WORDS[row.region], row.interval, *counts, told))
        return rows

    def about_errors(self) -> str:
        """What errors.json is for, or why there is none."""
        if self.errors:
            return (
                f"{ERRORS_FILE} holds factors for {len(self.errors.factors)} regions. Give it to "
                "`score` or `batch` as --errors, to set the intervals by your own rescans."
            )
        return (
            f"There is no {ERRORS_FILE}. It takes {MIN_RESCANS} measured rescans, of which at most "
            f"{MAX_RESCANS_A_PERSON} count from one person: with fewer, a factor could be wrong by "
            "half."
        )

    def __str__(self) -> str:
        parts = ["\n".join(self.overview())]
        if self.rescans:
            title = "Scan-rescan change, in points. The median and percentile are of its size."
            parts += [title, aligned_text(RESCAN_HEADINGS, self.rescan_rows()), PUBLISHED_RESCANS]
        if self.order:
            title = "The order of two visits, told from the change."
            parts += [title, aligned_text(ORDER_HEADINGS, self.order_rows()), PUBLISHED_ORDER]
        return "\n\n".join([*parts, self.about_errors()])


_WORDS = {str(region): words for region, words in REGION_WORDS.items()}


def _columns(row_type: type[RegionError | OrderAccuracy]) -> list[str]:
    return [field.name for field in fields(row_type)]


def _shown(value: float | None, pattern: str) -> str:
    return "" if value is None else pattern.format(value)
