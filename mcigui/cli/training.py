"""The commands that make and test models."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer
from typer import Argument, Option

import mcigui
from mcigui.cli.batch import Scheduler
from mcigui.cli.console import progress_bar, say
from mcigui.cli.scoring import Out, Overwrite
from mcigui.core.options import (
    IXI_CREDIT,
    IXI_LICENCE,
    STARTER_EPOCHS,
    Backend,
    Blocks,
    Head,
    Optimiser,
    Preset,
    Trains,
    Visits,
)

if TYPE_CHECKING:
    from mcigui.models.networks.training.schedule import Epoch

commands = typer.Typer()

Cohort = Annotated[Path, Argument(help="A table of subject, baseline, followup, months and label.")]
Positive = Annotated[str, Option(metavar="LABEL", help="The class that scores high, such as AD.")]
Negative = Annotated[str, Option(metavar="LABEL", help="The class that scores low, such as CN.")]
Model = Annotated[Path, Option(metavar="DIR", help="A model's folder.")]
PresetOption = Annotated[Preset | None, Option(show_default="paper on a GPU, else quick")]
HeadOption = Annotated[
    Head | None, Option(help="The layers after the last block.", show_default="max")
]
Width = Annotated[float | None, Option(help="The width of each block; 1 is the paper's.")]
Epochs = Annotated[int | None, Option(help="The most epochs to train in each fold.")]
Patience = Annotated[
    int | None, Option(help="Stop after this many epochs without a lower validation loss.")
]
Rate = Annotated[float | None, Option(help="The first learning rate.")]
OptimiserOption = Annotated[Optimiser, Option(help="sgd has Nesterov momentum.")]
OtherStudy = Annotated[
    bool,
    Option(
        "--other-study",
        help="These people are from another study than the model's, so compare only their scans.",
    ),
]
Report = Annotated[
    Path | None,
    Option(metavar="DIR", help="For the validation report, and each person's prediction."),
]
BackendOption = Annotated[
    Backend | None, Option(help="The registration program.", show_default="simpleitk")
]


@commands.command()
def cohort(
    folder: Annotated[Path, Argument(help="An ADNI download or a BIDS folder.")],
    out: Out,
    table: Annotated[Path | None, Option(help="For ADNI: ADNIMERGE or DXSUM.")] = None,
    horizon: Annotated[int, Option(help="Years from baseline: 1, 2, 3 or 5.")] = 3,
    column: Annotated[
        list[str] | None, Option(metavar="ROLE=HEADING", help="Such as diagnosis=DX_NEW.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write the paper's AD/CN and sMCI/pMCI cohorts."""
    columns = dict(_halves(text, "=", "--column") for text in column or ())
    made = mcigui.build_cohorts(
        folder, out, table, horizon_years=horizon, columns=columns, overwrite=overwrite
    )
    say(f"{made}\nWritten to {out}")


@commands.command()
def train(
    cohort: Cohort,
    positive: Positive,
    negative: Negative,
    out: Out,
    preset: PresetOption = None,
    blocks: Annotated[Blocks | None, Option(show_default="sequential")] = None,
    visits: Annotated[
        Visits | None, Option(show_default="twin; baseline without follow-ups")
    ] = None,
    head: HeadOption = None,
    width: Width = None,
    start_from: Annotated[str | None, Option(metavar="DIR|starter", help="Its weights.")] = None,
    fine_tune: Annotated[
        Trains | None, Option(help="Which layers of the starting model to train.")
    ] = None,
    epochs: Epochs = None,
    patience: Patience = None,
    batch_size: int | None = None,
    rate: Rate = None,
    optimiser: OptimiserOption = "adam",
    folds: int = 4,
    test_share: Annotated[float | None, Option(show_default="0.3; 0.25 in transfer")] = None,
    seed: int = 0,
    backend: BackendOption = None,
    scheduler: Scheduler = None,
    report: Report = None,
    leave_sites_out: Annotated[
        bool, Option("--leave-sites-out", help="For the report, train without each site in turn.")
    ] = False,
    other_study: OtherStudy = False,
    overwrite: Overwrite = False,
) -> None:
    """Cross-validate and test a network. Run it again to resume."""
    with progress_bar() as progress:
        trained = mcigui.train(
            cohort,
            positive,
            negative,
            out,
            blocks=blocks,
            visits=visits,
            start_from=start_from,
            fine_tune=fine_tune,
            test_share=test_share,
            preset=preset,
            head=head,
            width=width,
            epochs=epochs,
            patience=patience,
            batch_size=batch_size,
            rate=rate,
            optimiser=optimiser,
            folds=folds,
            seed=seed,
            backend=backend,
            scheduler=scheduler,
            report=report,
            leave_sites_out=leave_sites_out,
            other_study=other_study,
            overwrite=overwrite,
            progress=progress,
            on_epoch=_print_epoch,
            on_forecast=say,
        )
    say(f"{trained}\nWritten to {out}")


@commands.command()
def train_volumes(
    cohort: Cohort,
    positive: Positive,
    negative: Negative,
    out: Out,
    baseline_only: Annotated[bool, Option("--baseline-only", help="Leave out the rates.")] = False,
    horizon: Annotated[
        float | None,
        Option(help="Years by which the positive class converted.", show_default="the cohort's"),
    ] = None,
    test_share: float = 0.25,
    folds: int = 4,
    seed: int = 0,
    report: Report = None,
    backend: BackendOption = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
) -> None:
    """Train a model on volumes, rates, age and sex. It needs no GPU."""
    with progress_bar() as progress:
        trained = mcigui.train_volumes(
            cohort,
            positive,
            negative,
            out,
            baseline_only=baseline_only,
            horizon_years=horizon,
            test_share=test_share,
            folds=folds,
            seed=seed,
            report=report,
            backend=backend,
            scheduler=scheduler,
            overwrite=overwrite,
            progress=progress,
            on_forecast=say,
        )
    say(f"{trained}\nWritten to {out}")


@commands.command()
def features(
    batch: Annotated[Path, Argument(help="The folder of a batch that the model scored.")],
    model: Model,
    out: Annotated[Path, Option(metavar="FILE", help="To give to the clinical commands' --mri.")],
    overwrite: Overwrite = False,
) -> None:
    """Copy a batch's results, with a network's learnt features as further columns."""
    with progress_bar() as progress:
        mcigui.add_features(batch, model, out, overwrite=overwrite, progress=progress)
    say(f"Written to {out}")


@commands.command()
def study(
    cohorts: Annotated[Path, Argument(help="The folder that `mcigui cohort` wrote.")],
    out: Out,
    preset: PresetOption = None,
    networks: Annotated[
        list[str] | None,
        Option(
            "--network",
            metavar="BLOCKS/TIMEPOINTS",
            help="Train only these networks, such as sequential/twin.",
        ),
    ] = None,
    head: HeadOption = None,
    width: Width = None,
    epochs: Epochs = None,
    patience: Patience = None,
    batch_size: int | None = None,
    rate: Rate = None,
    optimiser: OptimiserOption = "adam",
    folds: int = 4,
    seed: int = 0,
    backend: BackendOption = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
) -> None:
    """Run the paper's grid and write its Tables 2 and 3. Run it again to resume."""
    # `study` refuses a name that is not in its grid.
    chosen = [cast(tuple[Blocks, Visits], _halves(n, "/", "--network")) for n in networks or ()]
    with progress_bar() as progress:
        tables = mcigui.study(
            cohorts,
            out,
            networks=chosen,
            preset=preset,
            head=head,
            width=width,
            epochs=epochs,
            patience=patience,
            batch_size=batch_size,
            rate=rate,
            optimiser=optimiser,
            folds=folds,
            seed=seed,
            backend=backend,
            scheduler=scheduler,
            overwrite=overwrite,
            progress=progress,
            on_epoch=_print_epoch,
            on_forecast=say,
        )
    say(f"{tables}\nWritten to {out}")


@commands.command()
def evaluate(
    cohort: Cohort,
    model: Model,
    positive: Positive,
    negative: Negative,
    out: Out,
    against: Annotated[
        list[Path] | None, Option(metavar="DIR", help="Another model, to compare with.")
    ] = None,
    other_study: OtherStudy = False,
    overwrite: Overwrite = False,
) -> None:
    """Test a model on people whom it has not learnt from."""
    with progress_bar() as progress:
        report = mcigui.evaluate(
            cohort,
            model,
            positive,
            negative,
            out,
            against=against or (),
            other_study=other_study,
            overwrite=overwrite,
            progress=progress,
        )
    say(f"{report}\nWritten to {out}")


@commands.command()
def calibrate(
    cohort: Cohort,
    model: Model,
    positive: Positive,
    negative: Negative,
    horizon: Annotated[
        float, Option(help="Years from baseline to the outcome that the labels give.")
    ],
    out: Out,
    other_study: OtherStudy = False,
    overwrite: Overwrite = False,
) -> None:
    """Copy a model, with its score calibrated to a probability of conversion."""
    with progress_bar() as progress:
        card, refused = mcigui.calibrate(
            cohort,
            model,
            positive,
            negative,
            out,
            horizon_years=horizon,
            other_study=other_study,
            overwrite=overwrite,
            progress=progress,
        )
    say("\n".join([card.meaning, *(f"Left out: {p}" for p in refused), f"Written to {out}"]))


@commands.command()
def build_starter(
    healthy: Annotated[Path, Argument(help="A folder with one T1 file for each healthy person.")],
    out: Out,
    work: Annotated[Path, Option(metavar="DIR", help="For simulated scans and checkpoints.")],
    credit: Annotated[str, Option(help="The scans' source.", show_default="IXI")] = IXI_CREDIT,
    licence: Annotated[str, Option(help="The model's licence.")] = IXI_LICENCE,
    repeats: Annotated[
        int, Option(min=1, help="Sets of three pairs to simulate for each person.")
    ] = 1,
    epochs: Annotated[int, Option(min=1)] = STARTER_EPOCHS,
    overwrite: Overwrite = False,
) -> None:
    """Train the starter model on simulated atrophy. Run it again to resume."""
    with progress_bar() as progress:
        card = mcigui.build_starter(
            healthy,
            out,
            work,
            credit=credit,
            licence=licence,
            repeats=repeats,
            epochs=epochs,
            overwrite=overwrite,
            progress=progress,
            on_epoch=_print_epoch,
        )
    for name, value in card.metrics.items():
        say(f"{name}: {value}")


def _print_epoch(name: str, history: list[Epoch]) -> None:
    last = history[-1]
    say(
        f"{name}, epoch {last.number}: loss {last.loss:.3f}; validation loss "
        f"{last.validation_loss:.3f}, AUC {last.validation_auc:.3f} ({last.seconds:.0f} s)"
    )


def _halves(text: str, separator: str, option: str) -> tuple[str, str]:
    first, found, second = text.partition(separator)
    if not found:
        raise typer.BadParameter(f"'{text}' has no '{separator}'.", param_hint=option)
    return first, second
