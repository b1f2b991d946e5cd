"""One person's risk of conversion over time."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from mcigui.io.tables import aligned_text, as_frame

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True)
class RiskCurve:
    """What `risk_curve` returns.

    Attributes
    ----------
    months, risk, low, high : list of float
        The risk of having converted by each month, with its 95% interval.
    horizon_years : float
    hazard_ratios : dict of str to float
        What each predictor does to this person's hazard, against the median person's. The
        strongest comes first.
    notes : list of str
        What was imputed or out of range, and what the risk means.
    """

    months: list[float] = field(repr=False)
    risk: list[float] = field(repr=False)
    low: list[float] = field(repr=False)
    high: list[float] = field(repr=False)
    horizon_years: float
    hazard_ratios: dict[str, float]
    notes: list[str]

    @property
    def score(self) -> float:
        """The risk by the horizon."""
        return self.risk[self.months.index(12 * self.horizon_years)]

    def to_frame(self) -> "DataFrame":
        """A row for each month."""
        rows = zip(self.months, self.risk, self.low, self.high, strict=True)
        return as_frame(("months", "risk", "low", "high"), rows)

    @property
    def headline(self) -> str:
        step = self.months.index(12 * self.horizon_years)
        return (
            f"Risk by {self.horizon_years:g} years: {self.score:.0%} "
            f"({self.low[step]:.0%} to {self.high[step]:.0%})"
        )

    def __str__(self) -> str:
        rows = [(name, f"{ratio:.2f}") for name, ratio in self.hazard_ratios.items()]
        table = aligned_text(("predictor", "hazard, over the median person's"), rows)
        return "\n".join([f"{self.headline}.", table, *self.notes])
