"""One scan's volumes, as plain data."""

from collections.abc import Sequence
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict

VolumeSource = Literal["mcigui", "corrected", "freesurfer"]

OUT_OF_VIEW = "part of it is out of view"
TOO_THICK = "mm are too thick"
"""How the reason ends that names the slices' thickness."""


class Volumes(BaseModel):
    """By the regions' names in volumes.csv. A region has a volume, or the reason for none."""

    model_config = ConfigDict(frozen=True)

    ml: dict[str, float] = {}
    withheld: dict[str, str] = {}
    source: VolumeSource = "mcigui"
    """Our labels, a label file that the user gave, or FreeSurfer's stats files."""

    def without(self, regions: Sequence[str], reason: str) -> Self:
        ml = {region: volume for region, volume in self.ml.items() if region not in regions}
        withheld = self.withheld | dict.fromkeys(regions, reason)
        return self.model_copy(update={"ml": ml, "withheld": withheld})
