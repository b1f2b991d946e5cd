"""Open a table of clinical predictors, or write a simulated one."""

import logging
from collections.abc import Hashable, Sequence
from pathlib import Path

from mcigui.core.files import PathLike
from mcigui.core.outputs import save_file
from mcigui.io.tables import TableSource, encode_table
from mcigui.models.clinical import example
from mcigui.models.clinical.options import (
    DEFAULT_HORIZON_YEARS,
    Codes,
    TableOptions,
    TablePreset,
    VisitRule,
)
from mcigui.models.clinical.source import ClinicalTable, read_clinical_table

logger = logging.getLogger(__name__)


def open_clinical_table(
    table: TableSource,
    *,
    subject: Hashable | None = None,
    preset: TablePreset | None = None,
    horizon_years: float = DEFAULT_HORIZON_YEARS,
    codes: Codes | None = None,
    missing_codes: Sequence[str | float] = (),
    visits: VisitRule = "first",
    order_by: Hashable | None = None,
    mri: TableSource | None = None,
    network: PathLike | None = None,
    usual_subject: str | None = None,
) -> ClinicalTable:
    """Read a table once, to see how it is understood or to use it in several calls.

    Parameters
    ----------
    table : path or DataFrame
        A row for each person or visit. A path is a CSV, TSV or xlsx file. A DataFrame's index
        counts as a column if it has a name.
    subject : column name, optional
        Who a row is; "" if each row is another person. By default it is found by its heading or
        its values.
    preset : {"paper", "adnimerge", "none"}, optional
        A named set of predictors. By default it is "adnimerge" for ADNIMERGE, and else "none".
    horizon_years : float
        The time within which conversion counts, for the labels that ADNIMERGE's preset derives.
    codes : {"missing", "numbers"}, optional
        What -1 and -4 are in a column that is otherwise never negative.
    missing_codes : sequence of str or float
        Codes for a missing value, such as 999, or "MMSE=99" for one column. "none" or "MMSE=none"
        stops the search for other codes.
    visits : {"first", "all"}
        Which of a person's rows are trained and tested on.
    order_by : column name, optional
        Puts a person's rows in order of time. By default it is a visit, a date or the age.
    mri : path or DataFrame, optional
        A batch's results, which are joined by subject.
    network : path, optional
        The folder of the network that scored that batch. It is needed if the results do not say
        who was in its training.
    usual_subject : str, optional
        A heading that is taken as `subject` if the table has it, such as a model's `card.subject`.

    Returns
    -------
    ClinicalTable

    Raises
    ------
    InputError
        If the table or the MRI results cannot be read, or lack a column that is named.

    Examples
    --------
    >>> table = mcigui.open_clinical_table("example.csv", mri="results.csv")
    >>> table.subject, len(table.to_frame())
    ('subject', 333)
    """
    reading = TableOptions(
        subject=subject,
        preset=preset,
        horizon_years=horizon_years,
        codes=codes,
        missing_codes=missing_codes,
        visits=visits,
        order_by=order_by,
        mri=mri,
        network=network,
    )
    return read_clinical_table(table, reading, usual_subject=usual_subject)


def write_clinical_example(
    out: PathLike, mri: PathLike | None = None, overwrite: bool = False
) -> Path:
    """Write a table of simulated people, drawn from the paper's Table 1.

    Parameters
    ----------
    out : path
        The file: CSV, or xlsx or TSV if it is named so.
    mri : path, optional
        A second file, for simulated MRI results of the same people.
    overwrite : bool
        Replace a file of yours that is in the way.

    Returns
    -------
    Path
        `out`.

    Raises
    ------
    WouldOverwrite
        If a file is in the way, and `overwrite` is not set.

    Examples
    --------
    >>> table = mcigui.write_clinical_example("example.csv", mri="results.csv")
    """
    out, rows = Path(out), example.example_rows()
    save_file(out, encode_table(example.HEADINGS, rows, out.suffix), "example", overwrite)
    if mri:
        results = example.example_results(rows)
        content = encode_table(example.RESULT_HEADINGS, results, Path(mri).suffix)
        save_file(Path(mri), content, "example's results", overwrite)
    logger.info("Wrote %d simulated people.", len(rows))
    return out
