"""The commands for tables of clinical predictors."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import mcigui
from mcigui.cli.console import progress_bar, say
from mcigui.cli.scoring import Out, Overwrite
from mcigui.cli.training import Model, Negative, Positive, Report
from mcigui.models.clinical.options import (
    DEFAULT_HORIZON_YEARS,
    PAPER_CONFIGURATIONS,
    PAPER_FOLDS,
    SURVIVAL_FILE,
    Codes,
    TablePreset,
    TimeUnit,
    Validation,
    VisitRule,
    split_list,
)

commands = typer.Typer(
    help="Train, test and explain an SVM or a survival model on a table of clinical predictors.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

Table = Annotated[Path, Argument(help="CSV, TSV or xlsx.", readable=False)]
Label = Annotated[str, Option(metavar="COLUMN", help="The column that holds the classes.")]
Features = Annotated[
    str | None, Option(metavar="A,B", help="Predictors.", show_default="every suitable column")
]
Subject = Annotated[
    str | None,
    Option(metavar="COLUMN", help="Who a row is.", show_default="found by its heading or values"),
]
Preset = Annotated[TablePreset | None, Option(show_default="adnimerge for ADNIMERGE, else none")]
Horizon = Annotated[float, Option("--horizon", help="Years to conversion, for ADNIMERGE.")]
CodesOption = Annotated[
    Codes | None, Option(help="Whether -1 and -4 are numbers or ADNI's missing-value codes.")
]
OtherStudy = Annotated[
    bool,
    Option(
        "--other-study",
        help="These people are from another study than the model's, so compare only their values.",
    ),
]
MissingCodes = Annotated[
    str | None,
    Option(
        metavar="999,MMSE=99",
        help="Codes for a missing value, in every column or in one. none or COLUMN=none stops the "
        "search for others.",
    ),
]
Exclude = Annotated[
    str | None, Option(metavar="A,B", help="Columns that are not to be predictors.")
]
Visits = Annotated[VisitRule, Option(help="Which of a person's rows to use.")]
OrderBy = Annotated[
    str | None,
    Option(metavar="COLUMN", help="Orders a person's rows.", show_default="a visit, date or age"),
]
Mri = Annotated[Path | None, Option(metavar="RESULTS.csv", help="A batch's results, to join.")]
Network = Annotated[Path | None, Option(metavar="DIR", help="The model that scored that batch.")]
Eliminate = Annotated[bool, Option("--eliminate", help="Recursive feature elimination.")]
Harmonise = Annotated[
    str | None, Option(metavar="COLUMN", help="The sites, to harmonise volumes over by ComBat.")
]
Configurations = Annotated[int, Option(help="How many random SVM configurations to try.")]
Folds = Annotated[int, Option(help="The most folds to use. Fewer are quicker on a large table.")]
TestShare = Annotated[float, Option(help="Of the people, to set aside and test the model on.")]
TimeUnitOption = Annotated[TimeUnit | None, Option(show_default="months, or as it is headed")]
Death = Annotated[str | None, Option(metavar="COLUMN", help="Who died first.")]
File = Annotated[Path, Option(metavar="FILE", help="CSV, or xlsx or TSV if it is named so.")]
Replace = Annotated[bool, Option("--overwrite", help="Replace whatever file is there.")]


@commands.command()
def train(
    table: Table,
    label: Label,
    positive: Positive,
    negative: Negative,
    out: Out,
    features: Features = None,
    exclude: Exclude = None,
    subject: Subject = None,
    missing_codes: MissingCodes = None,
    visits: Visits = "first",
    order_by: OrderBy = None,
    preset: Preset = None,
    horizon_years: Horizon = DEFAULT_HORIZON_YEARS,
    codes: CodesOption = None,
    mri: Mri = None,
    network: Network = None,
    validation: Annotated[Validation, Option(help="pairs is leave-pair-out.")] = "folds",
    eliminate: Eliminate = False,
    harmonise: Harmonise = None,
    configurations: Configurations = PAPER_CONFIGURATIONS,
    folds: Folds = PAPER_FOLDS,
    seed: int = 0,
    test_share: TestShare = 0,
    report: Report = None,
    overwrite: Overwrite = False,
) -> None:
    """Tune and fit the paper's SVM, and estimate its AUC."""
    with progress_bar() as progress:
        model = mcigui.train_clinical(
            table,
            label,
            positive,
            negative,
            out,
            features=None if features is None else split_list(features),
            exclude=split_list(exclude or ""),
            subject=subject,
            missing_codes=split_list(missing_codes or ""),
            visits=visits,
            order_by=order_by,
            preset=preset,
            horizon_years=horizon_years,
            codes=codes,
            mri=mri,
            network=network,
            validation=validation,
            eliminate=eliminate,
            harmonise=harmonise,
            configurations=configurations,
            folds=folds,
            seed=seed,
            test_share=test_share,
            report=report,
            overwrite=overwrite,
            progress=progress,
        )
    say(f"{model}\nWritten to {out}")


@commands.command()
def survival(
    table: Table,
    time: Annotated[str, Option(metavar="COLUMN", help="To conversion, death or last contact.")],
    event: Annotated[str, Option(metavar="COLUMN", help="1 converted, 0 did not, 2 died first.")],
    horizon: Annotated[float, Option(metavar="YEARS", help="A score is the risk by then.")],
    out: Out,
    time_unit: TimeUnitOption = None,
    death: Death = None,
    features: Features = None,
    exclude: Exclude = None,
    penalty: Annotated[float | None, Option(help="Ridge.", show_default="by AIC")] = None,
    subject: Subject = None,
    missing_codes: MissingCodes = None,
    order_by: OrderBy = None,
    codes: CodesOption = None,
    mri: Mri = None,
    network: Network = None,
    seed: int = 0,
    test_share: TestShare = 0,
    report: Report = None,
    overwrite: Overwrite = False,
) -> None:
    """Fit a penalised Cox model of the time to conversion."""
    with progress_bar() as progress:
        model = mcigui.train_survival(
            table,
            time,
            event,
            out,
            horizon_years=horizon,
            time_unit=time_unit,
            death=death,
            features=None if features is None else split_list(features),
            exclude=split_list(exclude or ""),
            penalty=penalty,
            seed=seed,
            subject=subject,
            codes=codes,
            missing_codes=split_list(missing_codes or ""),
            order_by=order_by,
            mri=mri,
            network=network,
            test_share=test_share,
            report=report,
            overwrite=overwrite,
            progress=progress,
        )
    say(f"{model}\nWritten to {out}")


@commands.command()
def score(
    table: Table,
    model: Model,
    out: File,
    subject: Subject = None,
    missing_codes: MissingCodes = None,
    mri: Mri = None,
    network: Network = None,
    other_study: OtherStudy = False,
    overwrite: Replace = False,
) -> None:
    """Score every row of a table."""
    scores = mcigui.score_clinical(
        table,
        model,
        out,
        subject=subject,
        missing_codes=split_list(missing_codes or ""),
        mri=mri,
        network=network,
        other_study=other_study,
        overwrite=overwrite,
    )
    say(f"{scores}\nWritten to {out}")


@commands.command()
def evaluate(
    table: Table,
    model: Model,
    label: Annotated[str | None, Option(metavar="COLUMN", help="For an SVM: the classes.")] = None,
    positive: Annotated[str | None, Option(metavar="LABEL", help="Such as pMCI.")] = None,
    negative: Annotated[str | None, Option(metavar="LABEL", help="Such as sMCI.")] = None,
    time: Annotated[str | None, Option(metavar="COLUMN", help="For a survival model.")] = None,
    event: Annotated[str | None, Option(metavar="COLUMN", help="For a survival model.")] = None,
    time_unit: TimeUnitOption = None,
    death: Death = None,
    subject: Subject = None,
    missing_codes: MissingCodes = None,
    visits: Visits = "first",
    order_by: OrderBy = None,
    preset: Preset = None,
    horizon_years: Horizon = DEFAULT_HORIZON_YEARS,
    mri: Mri = None,
    network: Network = None,
    other_study: OtherStudy = False,
    report: Report = None,
    overwrite: Overwrite = False,
) -> None:
    """Test a model on people whom it has not learnt from. For an SVM, print the paper's Table 2."""
    if (model / SURVIVAL_FILE).is_file():
        if time is None or event is None:
            raise typer.BadParameter("A survival model needs --time and --event.")
        found = mcigui.evaluate_survival(
            table,
            model,
            time,
            event,
            time_unit=time_unit,
            death=death,
            report=report,
            other_study=other_study,
            subject=subject,
            missing_codes=split_list(missing_codes or ""),
            order_by=order_by,
            mri=mri,
            network=network,
            overwrite=overwrite,
        )
        say(str(found))
        return
    if label is None or positive is None or negative is None:
        raise typer.BadParameter("An SVM needs --label, --positive and --negative.")
    evaluation = mcigui.evaluate_clinical(
        table,
        model,
        label,
        positive,
        negative,
        subject=subject,
        missing_codes=split_list(missing_codes or ""),
        visits=visits,
        order_by=order_by,
        preset=preset,
        horizon_years=horizon_years,
        mri=mri,
        network=network,
        other_study=other_study,
        report=report,
        overwrite=overwrite,
    )
    say(str(evaluation))


@commands.command()
def compare(
    table: Table,
    label: Label,
    positive: Positive,
    negative: Negative,
    mri: Mri,
    network: Network = None,
    features: Features = None,
    exclude: Exclude = None,
    subject: Subject = None,
    missing_codes: MissingCodes = None,
    visits: Visits = "first",
    order_by: OrderBy = None,
    preset: Preset = None,
    horizon_years: Horizon = DEFAULT_HORIZON_YEARS,
    codes: CodesOption = None,
    eliminate: Eliminate = False,
    harmonise: Harmonise = None,
    configurations: Configurations = PAPER_CONFIGURATIONS,
    seed: int = 0,
    report: Report = None,
    overwrite: Overwrite = False,
) -> None:
    """Compare clinical, MRI and combined models on the same people."""
    with progress_bar() as progress:
        comparison = mcigui.compare_clinical(
            table,
            label,
            positive,
            negative,
            mri=mri,
            network=network,
            features=None if features is None else split_list(features),
            exclude=split_list(exclude or ""),
            subject=subject,
            missing_codes=split_list(missing_codes or ""),
            visits=visits,
            order_by=order_by,
            preset=preset,
            horizon_years=horizon_years,
            codes=codes,
            eliminate=eliminate,
            harmonise=harmonise,
            configurations=configurations,
            seed=seed,
            report=report,
            overwrite=overwrite,
            progress=progress,
        )
    say(str(comparison))


@commands.command()
def explain(
    model: Model,
    values: Annotated[list[str] | None, Argument(metavar="[PREDICTOR=VALUE]...")] = None,
    table: Annotated[
        Path | None, Option(metavar="FILE", help="With --person, in place of values.")
    ] = None,
    person: Annotated[str | None, Option(metavar="ID", help="Whose row of the table.")] = None,
    subject: Subject = None,
    missing_codes: MissingCodes = None,
    order_by: OrderBy = None,
    mri: Mri = None,
    network: Network = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="A survival model's curve, as PDF, SVG or PNG.")
    ] = None,
    overwrite: Replace = False,
) -> None:
    """Score one person, with each predictor's contribution. Without values, describe the model."""
    from mcigui.workflows.clinical_score import load_table_model
    from mcigui.workflows.explain_person import explain_values

    if table and person and not values:
        codes = split_list(missing_codes or "")
        found = mcigui.explain_person(
            table,
            model,
            person,
            out,
            subject=subject,
            missing_codes=codes,
            order_by=order_by,
            mri=mri,
            network=network,
            overwrite=overwrite,
        )
        say(str(found))
    elif table or person or mri or (out and not values):
        raise typer.BadParameter("Give either values, or --table and --person.")
    elif not values:
        say(str(load_table_model(model)))
    elif lone := [text for text in values if "=" not in text]:
        raise typer.BadParameter(f"'{lone[0]}' has no '='.")
    else:
        given = dict(text.split("=", 1) for text in values)
        say(str(explain_values(load_table_model(model), given, out, overwrite)))


@commands.command()
def example(
    out: File,
    mri: Annotated[Path | None, Option(metavar="FILE", help="For simulated MRI results.")] = None,
    overwrite: Replace = False,
) -> None:
    """Write a simulated table, drawn from the paper's Table 1, to try the rest on."""
    say(f"A simulated table is written to {mcigui.write_clinical_example(out, mri, overwrite)}")
