"""The choices that users make. Nothing heavy is imported, so `mcigui --help` stays quick."""

import csv
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from mcigui.core.errors import InputError
from mcigui.core.files import PathLike

if TYPE_CHECKING:
    from mcigui.io.tables import TableSource

TablePreset = Literal["paper", "adnimerge", "none"]
Validation = Literal["folds", "pairs"]
Codes = Literal["missing", "numbers"]
VisitRule = Literal["first", "all"]
TimeUnit = Literal["days", "weeks", "months", "years", "age"]
SURVIVAL_FILE = "survival.json"

# Grassi and others (2019), "Training with AD/CN participants".
PAPER_CONFIGURATIONS = 200
PAPER_FOLDS = 75
DEFAULT_HORIZON_YEARS = 3
MAX_CONFIGURATIONS = 2000


def split_list(text: str) -> list[str]:
    """A,B as typed. It is read as a line of CSV, so that a heading with a comma can be quoted."""
    (entries,) = csv.reader([" ".join(text.splitlines())], skipinitialspace=True)
    return [entry for entry in entries if entry.strip()]


@dataclass(frozen=True)
class TableOptions:
    """How to read a table. `None` leaves the choice to what the table looks like."""

    subject: Hashable | None = None
    """The column that says who a row is. The empty string says that there is none."""
    preset: TablePreset | None = None
    horizon_years: float = DEFAULT_HORIZON_YEARS
    codes: Codes | None = None
    """What -1 and -4 are in a column that is otherwise never negative."""
    mri: TableSource | None = None
    """A batch's results.csv."""
    network: PathLike | None = None
    """The folder of the network that scored that batch."""
    missing_codes: Sequence[str | float] = ()
    """Such as 999, or "MMSE=99" for one column. "none" or "MMSE=none" stops the search for more."""
    visits: VisitRule = "first"
    """Which of a person's rows are trained and tested on."""
    order_by: Hashable | None = None
    """The column that puts a person's rows in order of time."""

    @property
    def are_defaults(self) -> bool:
        return self.mri is None and self == TableOptions()


@dataclass(frozen=True)
class SearchOptions:
    features: Sequence[str] | None = None
    validation: Validation = "folds"
    eliminate: bool = False
    configurations: int = PAPER_CONFIGURATIONS
    folds: int = PAPER_FOLDS
    """The most that are used. A small class gives fewer."""
    seed: int = 0
    exclude: Sequence[str] = ()
    """Columns that are not to be predictors."""
    harmonise: str | None = None
    """The column of the sites over which volumes are harmonised."""

    def __post_init__(self) -> None:
        if self.validation not in ("folds", "pairs"):
            raise InputError(f"The validation must be folds or pairs, not {self.validation}.")
        if not 1 <= self.configurations <= MAX_CONFIGURATIONS:
            raise InputError(f"There must be 1 to {MAX_CONFIGURATIONS} configurations.")
        if not 2 <= self.folds <= PAPER_FOLDS:
            raise InputError(f"There must be 2 to {PAPER_FOLDS} folds.")
        if self.seed < 0:
            raise InputError("The seed must not be negative.")
