"""A lab's own scan-rescan error, as factors on the widths of the intervals."""

import hashlib
import json
from pathlib import Path
from typing import Annotated

from pydantic import ConfigDict, Field

from mcigui.core.errors import InputError
from mcigui.core.files import PathLike
from mcigui.core.records import StoredRecord
from mcigui.morphometry.course import Course
from mcigui.morphometry.measured import VERSION

# The limits only catch a damaged file: an interval a hundred times off would say nothing.
MIN_FACTOR, MAX_FACTOR = 0.01, 100.0


class RescanErrors(StoredRecord):
    """How much wider or narrower a lab's rescans say that the intervals should be.

    It holds factors and counts, and nobody's own values.

    Attributes
    ----------
    description : str
        A sentence that says what the factors rest on.
    factors : dict
        By region, the real error's SD over the SD that is estimated from a person's own scans.
        A region that is not here keeps its interval.
    people : int
        How many people's rescans they rest on.
    measurement : int
        The version of the measurement whose SDs they multiply.
    """

    DESCRIPTION = "a file of scan-rescan errors"
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    description: str
    factors: dict[str, Annotated[float, Field(ge=MIN_FACTOR, le=MAX_FACTOR)]] = Field(min_length=1)
    people: int = Field(default=0, ge=0)
    measurement: int = VERSION

    @property
    def digest(self) -> str:
        """It is the same for any two records that give the same intervals."""
        return hashlib.sha256(json.dumps(self.factors, sort_keys=True).encode()).hexdigest()[:16]

    def applied_to(self, course: Course) -> Course:
        """The course with these factors in place of any that it had.

        Parameters
        ----------
        course : Course

        Returns
        -------
        Course
            Its changes are the same, and only their intervals differ.
        """
        return course.model_copy(update={"error_factors": dict(self.factors)})


def read_errors(path: PathLike | None = None) -> RescanErrors | None:
    """The errors in a file, or `None` for no path.

    Raises `InputError` if the file is damaged, or was made with another way of measuring.
    """
    if path is None:
        return None
    errors = RescanErrors.read(Path(path))
    if errors.measurement != VERSION:
        raise InputError(
            f"{path}: these errors are those of another release's measurement, which differ from "
            "this one's. Run `mcigui reliability` on the rescans again."
        )
    return errors
