"""long.csv, which R reads as it is, and the dictionary of its columns and of the other tables'."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import BinaryIO

import numpy as np

from mcigui.image.volume import Array
from mcigui.io.tables import encode_table
from mcigui.results.analysis import Variable
from mcigui.workflows.analysis.sample import Sample

MISSING = "NA"
R_WORDS = {"if", "else", "repeat", "while", "function", "for", "in", "next", "break", "na"}
OF_VISITS = {
    "subject": (
        "text",
        'The subject. If these are digits, read with colClasses=c(subject="factor").',
    ),
    "visit": ("text", "The visit, as in volumes.csv."),
    "years": ("years", "Time since the baseline."),
    "scanner": ("text", "The visit's scanner, as the models took it."),
    "intracranial_ml": ("ml", "Head size at baseline."),
}
OF_REGIONS = {
    "region": ("text", "The region, as in volumes.csv."),
    "volume_ml": ("ml", "The labelled volume. The volume model takes that at years = 0."),
    "centile": ("0 to 100", "The volume's centile for age, sex and head size."),
    "change_percent": ("%", "The measured change since the baseline."),
    "log_volume": (
        "log ml",
        "The rate model's outcome: the baseline's volume times the measured change or, where no "
        "change was measured at all, the visit's volume. Its slope times 100 is about % a year.",
    ),
}
HARMONISED = {
    "harmonised_ml": (
        "ml",
        "The volume after longitudinal ComBat. It was fitted to everyone, and knows their groups, "
        "so keep the site in any model of it, and never train or test a predictor on it.",
    )
}
OTHER_TABLES = {
    "effects.csv": {
        "measure": ("text", "volume, at baseline and in ml; or rate, in % a year."),
        "group": ("text", "The group that is compared with the reference, or the number's name."),
        "estimate": ("ml, or % a year", "The group minus the reference, or per unit of a number."),
        "low, high": ("as the estimate", "Its 95% interval."),
        "p": ("0 to 1", "Two-sided."),
        "q": ("0 to 1", "The false discovery rate, over the regions of this measure and group."),
        "effect_size": ("SDs", "The estimate over the SD that is left between people."),
        "n, reference_n": ("people", "How many have this region's volume, or its rate."),
        "reference_mean": ("as the estimate", "The reference's, at the average covariates."),
        "model, note": ("text", "What was fitted, and why it fell back or gave no figure."),
    },
    "sample_sizes.csv": {
        "slowed": ("text", "What the treatment slows by a quarter."),
        "mean_rate, sd_rate": ("% a year", "Of the group's own rates, less any scanner's step."),
        "per_arm": ("people", "For 80% power at a two-sided 5%, with this study's visits."),
        "low, high": ("people", "Its 95% interval. An empty cell is a size without a limit."),
    },
}


class LongTable:
    """A row for each analysed person, visit and region."""

    def __init__(
        self, sample: Sample, scanners: Array, regions: Sequence[str], harmonised: Array | None
    ) -> None:
        self._sample, self._scanners, self._regions = sample, scanners, regions
        self._harmonised = harmonised
        self._variables: dict[str, Variable] = {}
        for variable in (sample.by, *sample.described, *([sample.site] if sample.site else [])):
            name = r_name(variable.name)
            while name in (*OF_VISITS, *OF_REGIONS, *HARMONISED, *self._variables):
                name = f"covariate_{name}"
            self._variables[name] = variable

    @property
    def columns(self) -> dict[str, tuple[str, str]]:
        """Each one's unit and meaning."""
        of_people = {
            name: (
                "number" if variable.is_number else "text",
                f"The study's column '{variable.name}', at the first visit."
                + ("" if variable.is_number else f" Levels: {', '.join(variable.levels)}."),
            )
            for name, variable in self._variables.items()
        }
        return OF_VISITS | of_people | OF_REGIONS | ({} if self._harmonised is None else HARMONISED)

    def write(self, file: BinaryIO) -> None:
        """A visit's own cells are encoded once, since there may be millions of rows."""
        measured = self._sample.measured
        figures = [measured.volume_ml, measured.centile, measured.change_percent]
        figures[2] = np.where(measured.is_baseline[:, None], 0, figures[2])
        if not measured.has_measured_change:
            figures[2] = measured.change_percent
        figures += [
            measured.log_volumes(),
            *([] if self._harmonised is None else [self._harmonised]),
        ]
        columns = [measured.regions.index(region) for region in self._regions]
        by_visit = np.stack([values[:, columns] for values in figures], axis=-1).round(7)
        regions = [_line([region]) for region in self._regions]
        years, head_ml = measured.years, measured.head_ml
        file.write(f"{_line(self.columns)}\n".encode())
        for row in np.flatnonzero(measured.is_used):
            person = measured.people[row]
            visit = _line(
                [
                    *(measured.subjects[person], measured.visits[row], years[row]),
                    *(self._scanners[row], head_ml[person]),
                    *(variable.values[person] for variable in self._variables.values()),
                ]
            )
            numbers = (",".join(map(repr, line)) for line in by_visit[row].tolist())
            lines = (
                f"{visit},{region},{cells.replace('nan', MISSING)}\n"
                for region, cells in zip(regions, numbers, strict=True)
            )
            file.write("".join(lines).encode())

    def dictionary(self) -> bytes:
        rows = [
            (table, name, *described)
            for table, columns in {"long.csv": self.columns, **OTHER_TABLES}.items()
            for name, described in columns.items()
        ]
        return encode_table(("table", "column", "unit", "meaning"), rows)


def r_name(heading: str) -> str:
    """A name that `read.csv` leaves as it is."""
    in_ascii = unicodedata.normalize("NFKD", heading).encode("ascii", "ignore").decode()
    name = re.sub(r"[^a-z0-9]+", "_", in_ascii.casefold()).strip("_")
    return name if name[:1].isalpha() and name not in R_WORDS else f"x_{name}"


def _line(cells: Iterable[object]) -> str:
    known = [MISSING if cell == "" or cell != cell else cell for cell in cells]
    return encode_table(known, []).decode().removesuffix("\r\n")  # type: ignore[arg-type]
