"""The command that checks the measurement on a lab's own scans."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import mcigui
from mcigui.cli.batch import Scheduler
from mcigui.cli.console import progress_bar, say
from mcigui.cli.scoring import Out, Overwrite
from mcigui.core.options import DEFAULT_RESCAN_DAYS

commands = typer.Typer()


@commands.command()
def reliability(
    source: Annotated[Path, Argument(help="A batch's folder, or a study's folder or manifest.")],
    out: Out,
    within_days: Annotated[
        float | None,
        Option(
            metavar="DAYS",
            help="The longest time between rescans.",
            show_default=str(DEFAULT_RESCAN_DAYS),
        ),
    ] = None,
    rescans: Annotated[
        bool, Option("--rescans", help="Visits at unknown times are rescans too.")
    ] = False,
    scheduler: Scheduler = None,
    workers: Annotated[
        int | None, Option(min=1, help="Processes here.", show_default="by cores and memory")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Find the scan-rescan error on your own scans, and how often change tells visits' order."""
    with progress_bar() as progress:
        found = mcigui.check_reliability(
            source,
            out,
            within_days=within_days,
            rescans=rescans,
            scheduler=scheduler,
            workers=workers,
            overwrite=overwrite,
            progress=progress,
        )
    say(f"{found}\nWritten to {out}")
