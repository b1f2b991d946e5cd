"""The commands that make models."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

import mcigui
from mcigui.cli.console import progress_bar, say
from mcigui.cli.scoring import Out

if TYPE_CHECKING:
    from mcigui.training.schedule import Epoch

commands = typer.Typer()


@commands.command()
def build_starter(
    healthy: Annotated[Path, Argument(help="A folder with one T1 file for each healthy person.")],
    out: Out,
    work: Annotated[Path, Option(metavar="DIR", help="For simulated scans and checkpoints.")],
    credit: Annotated[str | None, Option(help="The scans' source.", show_default="IXI")] = None,
    licence: Annotated[
        str | None, Option(help="The model's licence.", show_default="IXI's")
    ] = None,
    repeats: Annotated[int | None, Option(min=1, help="Pairs a person and class.")] = None,
    epochs: Annotated[int | None, Option(min=1)] = None,
) -> None:
    """Train the starter model on simulated atrophy. Run it again to resume."""
    given = {"credit": credit, "licence": licence, "repeats": repeats, "epochs": epochs}
    options = {name: value for name, value in given.items() if value is not None}
    with progress_bar() as progress:
        card = mcigui.build_starter(
            healthy, out, work, progress=progress, on_epoch=_print_epoch, **options
        )
    for name, value in card.metrics.items():
        say(f"{name}: {value}")


def _print_epoch(history: "list[Epoch]") -> None:
    last = history[-1]
    say(
        f"epoch {last.number}: loss {last.loss:.3f}; validation loss {last.validation_loss:.3f}, "
        f"AUC {last.validation_auc:.3f} ({last.seconds:.0f} s)"
    )
