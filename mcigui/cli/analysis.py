"""The command that compares a study's groups."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import mcigui
from mcigui.cli.console import progress_bar, say
from mcigui.cli.scoring import Out, Overwrite
from mcigui.core.options import DEFAULT_PERMUTATIONS
from mcigui.models.clinical.options import split_list

commands = typer.Typer()


def _option(metavar: str, text: str, default: str | bool = False) -> typer.models.OptionInfo:
    return Option(metavar=metavar, help=text, show_default=default)


@commands.command()
def analyse(
    batch: Annotated[Path, Argument(metavar="BATCH_DIR", help="The folder of a batch's results.")],
    by: Annotated[str, _option("COLUMN", "The groups, or a number such as a memory score.")],
    out: Out,
    reference: Annotated[
        str | None, _option("LEVEL", "The group that the others are compared with.", "the controls")
    ] = None,
    adjust: Annotated[str | None, _option("A,B", "The covariates, or none.", "age,sex")] = None,
    table: Annotated[Path | None, Option(help="Further columns, joined by subject.")] = None,
    site: Annotated[str | None, _option("COLUMN", "The sites, or none.", "site")] = None,
    scanner: Annotated[
        str | None, _option("COLUMN", "Each visit's scanner, or none.", "from the headers")
    ] = None,
    harmonise: Annotated[
        bool, Option("--harmonise", help="Harmonise the volumes by longitudinal ComBat.")
    ] = False,
    regions: Annotated[
        str | None, _option("A,B", "The regions to compare, or main.", "all")
    ] = None,
    plot: Annotated[
        str | None, _option("A,B", "The regions to draw.", "hippocampus,ventricles,brain")
    ] = None,
    maps: Annotated[bool, Option(help="Make the groups' maps, and test them.")] = True,
    permutations: Annotated[int, Option(help="For the maps' test.")] = DEFAULT_PERMUTATIONS,
    overwrite: Overwrite = False,
) -> None:
    """Compare a study's groups on volumes, rates and maps, and write what a paper needs."""
    covariates, compared, drawn = (
        None if text is None else split_list(text) for text in (adjust, regions, plot)
    )
    with progress_bar() as progress:
        found = mcigui.analyse(
            batch,
            by,
            out,
            reference=reference,
            adjust=covariates,
            table=table,
            site=site,
            scanner=scanner,
            harmonise=harmonise,
            regions=compared,
            plot=drawn,
            maps=maps,
            permutations=permutations,
            overwrite=overwrite,
            progress=progress,
        )
    say(f"{found}\nWritten to {out}")
