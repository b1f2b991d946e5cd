"""An analysis's folder."""

from decimal import Decimal
from pathlib import Path

import pandas as pd

from mcigui.core.outputs import Content, OutputFolder, claimed, private_digest
from mcigui.io.scans.nifti import encode_volume
from mcigui.io.tables import encode_table, plain
from mcigui.report.analysis import analysis_page
from mcigui.results.analysis import EFFECTS_TABLE, PAGE, Analysis
from mcigui.workflows.analysis.long_table import LongTable

OWNER = "analysis"


def analysis_folder(out: Path, batch: Path, by: str, overwrite: bool) -> OutputFolder:
    """An analysis replaces only one of the same batch and column."""
    which = private_digest(str(batch.resolve()), plain(by))
    files = OutputFolder(out, f"{OWNER}:{which}", overwrite)
    files.check([EFFECTS_TABLE, PAGE])
    return files


def save_analysis(
    analysis: Analysis, figures: dict[str, dict[str, bytes]], long: LongTable, files: OutputFolder
) -> None:
    """An earlier analysis's files go, so that none is taken for this one's."""
    contents: dict[str, Content] = {
        EFFECTS_TABLE: _encoded(analysis.effects),
        PAGE: analysis_page(analysis, {name: kinds["png"] for name, kinds in figures.items()}),
        "demographics.csv": _encoded(analysis.demographics),
        "flow.csv": _encoded(analysis.flow),
        "left_out.csv": _encoded(analysis.left_out),
        "sample_sizes.csv": _encoded(analysis.sample_sizes),
        "methods.txt": f"{analysis.methods}\n".encode(),
        "long.csv": long.write,
        "dictionary.csv": long.dictionary(),
    }
    for name, kinds in figures.items():
        contents |= {f"figures/{name}.{kind}": content for kind, content in kinds.items()}
    for made in analysis.maps:
        contents[made.file_name] = encode_volume(made.volume, standard_space=True)
    with claimed(files.path):
        files.check(contents)
        files.take_over(EFFECTS_TABLE)
        files.write(contents, replace_all=True)


def _encoded(table: pd.DataFrame) -> bytes:
    """With six significant digits, since six decimals would turn a small p into zero."""
    cells = table.astype(object).where(table.notna(), None).to_numpy().tolist()
    rows = [[Decimal(f"{c:.6g}") if isinstance(c, float) else c for c in row] for row in cells]
    return encode_table(list(table.columns), rows)
