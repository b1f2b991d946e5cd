"""A survival model. Its card is the whole of it."""

import operator
from bisect import bisect
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from pydantic import Field

from mcigui.core.errors import InputError
from mcigui.core.files import PathLike
from mcigui.image.volume import Array
from mcigui.io.tables import aligned_text, as_frame
from mcigui.models.card import Record
from mcigui.models.clinical.card import TableCard, marked_if_simulated
from mcigui.models.clinical.options import SURVIVAL_FILE
from mcigui.models.survival.hazards import Hazards
from mcigui.stats.performance import Estimate

if TYPE_CHECKING:
    from pandas import DataFrame

RISK_GROUPS = ("low risk", "middle risk", "high risk")
RATIO_HEADINGS = ("predictor", "hazard ratio (95%)", "for one SD", "p of proportional hazards")
DRIFTING = 0.05


class HazardRatio(Record):
    """For one unit of a number, or for a level against the first."""

    name: str
    ratio: float
    low: float
    high: float
    per_sd: float
    proportional_p: float
    """A low one says that the ratio changes with time."""


class RiskGroup(Record):
    """A third of the people, by the risk from a model that had not seen them."""

    name: str
    people: int
    predicted: float
    """Their mean risk by the horizon."""
    observed: list[float]
    """The share who had converted by each step, for as long as any was followed."""


class SurvivalTest(Record):
    """On people who were set aside before training."""

    people: int
    c_index: Estimate


class SurvivalModel(TableCard):
    """What `train_survival` returns, and survival.json. Printing it gives its report.

    Attributes
    ----------
    horizon_years : float
    c_index : Estimate
        Harrell's, with its 95% interval, from people whom each fold's model had not seen.
    ratios : list of HazardRatio
        `to_frame` gives them as a table.
    """

    DESCRIPTION: ClassVar[str] = "a survival model"

    score_kind: str = "conversion_probability"
    horizon_years: float
    from_later_scan: bool
    people: int
    conversions: int
    deaths: int
    used_columns: list[int]
    """Of the encoded predictors. A category's first level has none."""
    hazards: Hazards
    ratios: list[HazardRatio]
    c_index: Estimate
    baseline_c_index: Estimate | None
    """Of age and sex alone, where they are among the predictors."""
    gain: Estimate | None
    groups: list[RiskGroup]
    cuts: list[float]
    """The risks between the groups."""
    test: SurvivalTest | None = Field(default=None, exclude_if=operator.not_)

    @property
    def conversion_rate(self) -> float:
        """The training people's mean risk by the horizon."""
        return sum(group.people * group.predicted for group in self.groups) / self.people

    @property
    def horizon_step(self) -> int:
        return self.hazards.months.index(12 * self.horizon_years)

    def curves(self, values: Array) -> Array:
        """NaN for a row that has no value at all: its curve would be the median person's."""
        curves = self.hazards.curves(values[:, self.used_columns])
        return np.where(np.isnan(values).all(1)[:, None], np.nan, curves)

    def prediction(self, risk: float) -> str:
        return RISK_GROUPS[bisect(self.cuts, risk)]

    @property
    def meaning(self) -> str:
        start = "follow-up scan" if self.from_later_scan else "visit"
        death = "allows for death" if self.deaths else "is for someone who does not die first"
        return (
            f"{self.score_kind}: the risk of converting within {self.horizon_years:g} years of the "
            f"{start}, among people like the {self.people} that it was trained on. It {death}."
        )

    def to_frame(self) -> "DataFrame":
        """The hazard ratios."""
        return as_frame(
            list(HazardRatio.model_fields), [list(dict(r).values()) for r in self.ratios]
        )

    def ratio_cells(self) -> list[tuple[str, ...]]:
        """Under `RATIO_HEADINGS`."""
        return [
            (
                r.name,
                f"{r.ratio:.3g} ({r.low:.3g} to {r.high:.3g})",
                f"{r.per_sd:.2f}",
                f"{r.proportional_p:.3f}",
            )
            for r in self.ratios
        ]

    def __str__(self) -> str:
        figures = [("this model", str(self.c_index))]
        if self.baseline_c_index:
            figures += [("age and sex", str(self.baseline_c_index)), ("gain", str(self.gain))]
        if self.test:
            figures.append((f"on {self.test.people} people held out", str(self.test.c_index)))
        groups = [
            (g.name, str(g.people), f"{g.predicted:.1%}", self._observed(g)) for g in self.groups
        ]
        penalty = self.hazards.conversion.penalty
        lines = [
            f"Trained on {self.people} people of {self.table}: {self.conversions} converted"
            + (f", and {self.deaths} died first." if self.deaths else "."),
            "",
            aligned_text(("cross-validated", "C-index (95% interval)"), figures),
            "",
            aligned_text(
                (f"by {self.horizon_years:g} years", "people", "predicted", "observed"), groups
            ),
            "",
            aligned_text(RATIO_HEADINGS, self.ratio_cells()),
            "",
            f"The ridge penalty, which draws ratios towards 1, is {penalty:g}.",
            self.meaning,
        ]
        if drifting := [
            r.name for r in self.ratios if r.proportional_p < DRIFTING / len(self.ratios)
        ]:
            lines.append(
                f"These ratios change with time, and so are averages: {', '.join(drifting)}."
            )
        return "\n".join(marked_if_simulated([*lines, *self.notes], self.simulated))

    def _observed(self, group: RiskGroup) -> str:
        is_followed = self.horizon_step < len(group.observed)
        return f"{group.observed[self.horizon_step]:.1%}" if is_followed else "not followed so long"


def load_survival_model(folder: PathLike | SurvivalModel) -> SurvivalModel:
    """Load a saved survival model. No code in the folder is run.

    Parameters
    ----------
    folder : path or SurvivalModel
        A model that is already loaded is returned as it is.

    Returns
    -------
    SurvivalModel

    Raises
    ------
    InputError
        If the folder holds no survival model, a damaged one, or one from a newer release.

    Examples
    --------
    >>> print(mcigui.load_survival_model("model").c_index)
    """
    if isinstance(folder, SurvivalModel):
        return folder
    if not (path := Path(folder, SURVIVAL_FILE)).is_file():
        raise InputError(f"{folder}: it is not a survival model, since it has no {SURVIVAL_FILE}.")
    return SurvivalModel.read(path)
