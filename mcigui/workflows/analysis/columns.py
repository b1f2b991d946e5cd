"""What a study can be compared by, for a form to offer."""

from contextlib import suppress
from pathlib import Path

from mcigui.core.errors import InputError
from mcigui.core.files import PathLike
from mcigui.core.progress import Progress, silent
from mcigui.io.tables import TableSource
from mcigui.workflows.analysis.roster import read_roster
from mcigui.workflows.analysis.variables import read_variable


def study_columns(
    batch: PathLike, table: TableSource | None = None, *, progress: Progress = silent
) -> dict[str, list[str]]:
    """List the columns that `analyse` can compare by, or adjust for.

    Parameters
    ----------
    batch : path
        A batch's folder.
    table : path or DataFrame, optional
        Further columns, joined by subject.
    progress : callable, optional
        Called with the stage and the fraction done.

    Returns
    -------
    dict
        Each column's levels. A number has none, and nor has a column that `analyse` will refuse
        with a reason.

    Raises
    ------
    InputError
        If the batch or the table cannot be read.

    Examples
    --------
    >>> mcigui.study_columns("results/")
    {'age': [], 'sex': ['female', 'male'], 'group': ['converter', 'stable']}
    """
    progress("Reading the columns", 0)
    roster = read_roster(Path(batch), table)
    columns: dict[str, list[str]] = {}
    for name in roster.covariates():
        columns[name] = []
        with suppress(InputError):
            variable = read_variable(roster, name, "few numbers are levels")
            columns[name] = [] if variable.is_number else variable.levels
    return columns
