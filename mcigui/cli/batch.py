"""The commands for a whole study."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import mcigui
from mcigui.cli.console import progress_bar, say
from mcigui.cli.scoring import (
    ErrorsFile,
    HeatmapOption,
    Layer,
    ModelFolder,
    NormsFile,
    Out,
    Overwrite,
)
from mcigui.core.options import DEFAULT_HEATMAP, AnalysisLevel

commands = typer.Typer()

Workers = Annotated[
    int | None, Option(min=1, help="Processes here.", show_default="by cores and memory")
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="A Dask scheduler, whose workers do the work.")
]


@commands.command()
def batch(
    source: Annotated[Path, Argument(metavar="FOLDER|MANIFEST", help="The study's scans.")],
    out: Out,
    model: ModelFolder = None,
    norms: NormsFile = None,
    errors: ErrorsFile = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Only write the visits, as a manifest to correct and run.")
    ] = False,
    scheduler: Scheduler = None,
    workers: Workers = None,
    heatmap: HeatmapOption = DEFAULT_HEATMAP,
    layer: Layer = None,
    time_limit: Annotated[
        float | None,
        Option(
            metavar="MINUTES",
            help="For one subject.",
            show_default="15; more for occlusion or many visits",
        ),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Score every subject in a folder or a manifest. Run it again to resume."""
    plan = mcigui.find_pairs(source, model=model)
    say(str(plan))
    if dry_run:
        say(f"Written to {mcigui.save_manifest(plan, out, overwrite=overwrite)}")
        return
    with progress_bar() as progress:
        done = mcigui.batch(
            plan,
            out,
            model=model,
            heatmap=heatmap,
            layer=layer,
            norms=norms,
            errors=errors,
            scheduler=scheduler,
            workers=workers,
            time_limit_minutes=time_limit,
            overwrite=overwrite,
            progress=progress,
        )
    _finish(done, out)


@commands.command()
def bids(
    bids_dir: Path,
    out: Path,
    level: AnalysisLevel,
    further_labels: Annotated[list[str] | None, Argument(hidden=True)] = None,
    labels: Annotated[
        list[str] | None,
        Option(
            "--participant-label",
            "--participant_label",
            metavar="LABEL...",
            help="Only these, with or without sub-.",
        ),
    ] = None,
    model: ModelFolder = None,
    norms: NormsFile = None,
    errors: ErrorsFile = None,
    workers: Workers = None,
    overwrite: Overwrite = False,
) -> None:
    """Run as a BIDS App. The word `bids` may be left out."""
    with progress_bar() as progress:
        done = mcigui.bids_app(
            bids_dir,
            out,
            level,
            participants=[*(labels or ()), *(further_labels or ())],
            model=model,
            norms=norms,
            errors=errors,
            workers=workers,
            overwrite=overwrite,
            progress=progress,
        )
    _finish(done, out)


def _finish(done: mcigui.Batch, out: Path) -> None:
    failed = [row for row in done.rows if row.status == "failed"]
    for row in failed:
        say(f"{row.subject}: {row.reasons}", error=True)
    say(f"{done}\nWritten to {out}")
    raise typer.Exit(int(bool(failed)))


@commands.command()
def export(
    folder: Annotated[Path, Argument(help="What `score` or `batch` wrote.")],
    file: Annotated[
        Path, Argument(help="A report as .pdf or .html; a batch's table as .xlsx or .csv.")
    ],
    overwrite: Overwrite = False,
) -> None:
    """Write a saved result's or batch's report, or a batch's table, to a file."""
    is_batch = (folder / "batch.json").exists()
    if file.suffix.casefold() in (".pdf", ".html"):
        if is_batch:
            mcigui.save_study_report(folder, file, overwrite=overwrite)
        else:
            mcigui.save_report(mcigui.load_result(folder), file, overwrite=overwrite)
    elif file.suffix.casefold() in (".xlsx", ".csv", ".tsv"):
        mcigui.export_results(folder, file, overwrite=overwrite)
    else:
        raise typer.BadParameter("It must end in .pdf, .html, .xlsx or .csv.", param_hint="FILE")
    say(f"Written to {file}")
