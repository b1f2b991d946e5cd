"""Bring FreeSurfer's results into a volumes.csv."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from mcigui.core.errors import InputError
from mcigui.core.files import PathLike
from mcigui.core.output_names import VOLUMES_TABLE
from mcigui.core.outputs import OutputFolder, claimed, private_digest
from mcigui.core.progress import Progress, silent
from mcigui.datasets.freesurfer_folders import ReconFolder, find_folders
from mcigui.datasets.identifiers import person_key
from mcigui.io.tables import TableSource, as_frame, write_text_table
from mcigui.morphometry.freesurfer_volumes import read_freesurfer_volumes
from mcigui.morphometry.labels.volumes import Volumes
from mcigui.morphometry.norms import Centiles, Norms, read_norms
from mcigui.results.batch_folder import RESULTS, read_batch
from mcigui.results.batch_rows import ResultRow, all_volume_rows
from mcigui.results.volume_rows import HEADINGS, visit_rows
from mcigui.workflows.people_table import PeopleTable, age_and_sex, read_people

if TYPE_CHECKING:
    from pandas import DataFrame

NO_MONTHS = Centiles(
    missing="There are no centiles, since the time from baseline to this visit is unknown. Give "
    "a table with the columns visit and months."
)


@dataclass(frozen=True)
class FreeSurferVisit:
    subject: str
    visit: str
    months: float | None
    volumes: Volumes
    centiles: Centiles
    problems: Sequence[str]


@dataclass(frozen=True)
class FreeSurferVolumes:
    """What `import_freesurfer` returns.

    Attributes
    ----------
    visits : list
        Each has its `subject`, `visit`, `months`, `volumes`, `centiles` and `problems`.
    batch : Path or None
        The batch whose volumes share the table.
    batch_rows : list of ResultRow
        Its subjects.
    """

    visits: list[FreeSurferVisit]
    batch: Path | None
    batch_rows: list[ResultRow]

    @property
    def problems(self) -> list[str]:
        """A line for each visit whose stats files are missing, damaged or incomplete."""
        damaged = (visit for visit in self.visits if visit.problems)
        return [
            f"{visit.subject}, {visit.visit}: {'; '.join(visit.problems)}." for visit in damaged
        ]

    def rows(self) -> Iterator[list[object]]:
        """Those of volumes.csv."""
        for own in self.visits:
            yield from visit_rows(own.subject, own.visit, own.months, own.volumes, own.centiles)
        if self.batch:
            yield from all_volume_rows(self.batch, self.batch_rows)

    def to_frame(self) -> "DataFrame":
        """With the rows and columns of volumes.csv."""
        return as_frame(HEADINGS, self.rows())

    def __str__(self) -> str:
        read = [visit for visit in self.visits if visit.volumes.ml]
        subjects = {visit.subject for visit in read}
        lines = [f"Read {len(read)} of {len(self.visits)} visit(s), of {len(subjects)} subject(s)."]
        if self.batch:
            shared = sum(row.subject in subjects for row in self.batch_rows)
            lines.append(
                f"{shared} of the batch's {len(self.batch_rows)} subject(s) are among them."
            )
        missing = Counter(visit.centiles.missing for visit in read if visit.centiles.missing)
        return "\n".join([*lines, *(f"{count} visit(s): {why}" for why, count in missing.items())])


def import_freesurfer(
    subjects_dir: PathLike,
    out: PathLike | None = None,
    *,
    table: TableSource | None = None,
    norms: PathLike | None = None,
    batch: PathLike | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> FreeSurferVolumes:
    """Read the volumes in FreeSurfer's stats files into a volumes.csv. FreeSurfer is not needed.

    Parameters
    ----------
    subjects_dir : path
        FreeSurfer's SUBJECTS_DIR, or one subject's folder in it.
    out : path, optional
        A folder to write volumes.csv in.
    table : path or DataFrame, optional
        With the columns subject, age and sex, and optionally visit and months.
    norms : path, optional
        Norms that `fit_norms` fitted to FreeSurfer's volumes. Without them there are no centiles.
    batch : path, optional
        A batch's folder. Its volumes join the table, told apart by the column `source`, and it
        gives the age and sex that `table` lacks.
    overwrite : bool
        Replace other work, or a file of yours, that is in the way.
    progress : callable, optional
        Called with the stage and the fraction done. It may raise `Cancelled`.

    Returns
    -------
    FreeSurferVolumes
        A damaged subject is named in its `problems`, and the others are read.

    Raises
    ------
    InputError
        If there are no subjects, or the table, the norms or the output folder cannot be used.

    Examples
    --------
    >>> frame = mcigui.import_freesurfer("subjects/", "freesurfer_volumes/").to_frame()
    """
    folders = find_folders(Path(subjects_dir))
    if not folders:
        raise InputError(f"{subjects_dir}: it holds no FreeSurfer subject with stats/aseg.stats.")
    chosen = read_norms(norms)
    if norms is not None and chosen.source != "freesurfer":
        raise InputError(
            f"{norms}: these norms describe mcigui's volumes. For FreeSurfer's, run `mcigui norms` "
            "on a volumes.csv from `mcigui freesurfer`."
        )
    tables = [] if table is None else [read_people(table)]
    batch_rows = []
    if batch is not None:
        batch_rows = _rows_of(Path(batch), out)
        tables.append(read_people(Path(batch) / RESULTS))

    spellings = {person_key(row.subject): row.subject for row in batch_rows}
    visits = []
    for number, folder in enumerate(folders):
        progress(f"Reading {folder.subject}", number / len(folders))
        subject = spellings.get(person_key(folder.subject), folder.subject)
        visits.append(_read_visit(folder, subject, tables, chosen))
    done = FreeSurferVolumes(visits, None if batch is None else Path(batch), batch_rows)
    progress("Done", 1)
    if out is not None:
        owner = f"FreeSurfer import:{private_digest(str(Path(subjects_dir).resolve()))}"
        with claimed(Path(out)):
            OutputFolder(Path(out), owner, overwrite).write(
                {VOLUMES_TABLE: lambda file: write_text_table(file, HEADINGS, done.rows())}
            )
    return done


def _rows_of(batch: Path, out: PathLike | None) -> list[ResultRow]:
    if out is not None and Path(out).resolve() == batch.resolve():
        raise InputError(f"{out}: the batch keeps its own volumes.csv, so choose another folder.")
    settings, rows = read_batch(batch)
    if settings.norms is None:
        raise InputError(f"{batch}: it has no volumes yet. Run `mcigui batch` on it again.")
    return rows


def _read_visit(
    folder: ReconFolder, subject: str, tables: Sequence[PeopleTable], norms: Norms
) -> FreeSurferVisit:
    volumes, problems = read_freesurfer_volumes(folder.path)
    stated = (table.person(subject).months_at(folder.visit) for table in tables)
    months = next((months for months in stated if months is not None), folder.months)
    age, sex = age_and_sex(tables, subject, folder.visit, months)
    centiles = norms.centiles(volumes, age, sex)
    age_at_baseline, _ = age_and_sex(tables, subject, folder.visit, 0)
    if age is None and age_at_baseline and norms.source == volumes.source:
        centiles = NO_MONTHS
    return FreeSurferVisit(subject, folder.visit, months, volumes, centiles, problems)
