"""The commands that take scans: score, example, preprocess and cache."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

import mcigui
from mcigui.cli.console import progress_bar, say
from mcigui.core.options import DEFAULT_BACKEND, DEFAULT_HEATMAP, MAX_VISITS, Backend, Heatmap

if TYPE_CHECKING:
    from mcigui.results.result import Result

commands = typer.Typer()

Out = Annotated[Path, Option(metavar="DIR", help="The folder to write to.", show_default=False)]
Overwrite = Annotated[
    bool, Option("--overwrite", help="Replace other work, or any file, that is in the way.")
]
ModelFolder = Annotated[
    Path | None, Option(metavar="DIR", help="A model's folder.", show_default="the starter")
]
HeatmapOption = Annotated[
    Heatmap,
    Option(help="Grad-CAM with each voxel's gradient, the paper's pooled Grad-CAM, or occlusion."),
]
Layer = Annotated[
    int | None,
    Option(help="The block for Grad-CAM, counted from 1.", show_default="nearest 40 voxels"),
]


Baseline = Annotated[Path, Argument(help="A T1 file or a DICOM folder.", readable=False)]
Followups = Annotated[
    list[Path] | None,
    Argument(help=f"The later scans, up to {MAX_VISITS - 1}.", readable=False),
]
Months = Annotated[
    list[str] | None,
    Option(
        metavar="M[,M...]",
        help="Each follow-up's time since the baseline. Use commas, or repeat the option.",
        show_default="from the scans' dates or names",
    ),
]
ErrorsFile = Annotated[
    Path | None,
    Option(metavar="FILE", help="Your own rescans' errors, from `mcigui reliability`."),
]
FROM_TABLES = "from the BIDS tables or the DICOM header"
Age = Annotated[
    str | None, Option(metavar="YEARS", help="At baseline, for centiles.", show_default=FROM_TABLES)
]
SexOption = Annotated[
    str | None, Option(metavar="F|M", help="For centiles.", show_default=FROM_TABLES)
]
NormsFile = Annotated[
    Path | None, Option(metavar="FILE", help="Norms for centiles.", show_default="the shipped ones")
]
BaselineLabels = Annotated[
    Path | None, Option(metavar="FILE", help="The baseline's labels, as you corrected them.")
]
FollowupLabels = Annotated[
    list[str] | None,
    Option(
        metavar="FILE",
        help="The follow-up's labels, as you corrected them. For several follow-ups, repeat it "
        "for each, with - for any that has none.",
    ),
]
SubjectName = Annotated[str | None, Option(help="The name for the result.")]
Pdf = Annotated[bool, Option("--pdf", help="Also write report.pdf.")]
Native = Annotated[bool, Option("--native", help="Also write maps on the scans' grids.")]
Registration = Annotated[Backend, Option(help="The program that registers to the template.")]


@commands.command()
def measure(
    baseline: Baseline,
    out: Out,
    followup: Followups = None,
    months: Months = None,
    age: Age = None,
    sex: SexOption = None,
    norms: NormsFile = None,
    errors: ErrorsFile = None,
    baseline_labels: BaselineLabels = None,
    followup_labels: FollowupLabels = None,
    subject: SubjectName = None,
    backend: Registration = DEFAULT_BACKEND,
    pdf: Pdf = False,
    native: Native = False,
    overwrite: Overwrite = False,
) -> None:
    """Label a person's scans, and measure volumes, change and rates, without any model."""
    with progress_bar() as progress:
        result = mcigui.measure(
            baseline,
            followup,
            out,
            months=_months(months),
            age=age,
            sex=sex,
            norms=norms,
            errors=errors,
            baseline_labels=baseline_labels,
            followup_labels=[None if name == "-" else name for name in followup_labels or ()],
            subject=subject,
            backend=backend,
            pdf=pdf,
            native=native,
            overwrite=overwrite,
            progress=progress,
        )
    _report(result, out)


@commands.command()
def score(
    baseline: Baseline,
    out: Out,
    followup: Followups = None,
    months: Months = None,
    age: Age = None,
    sex: SexOption = None,
    norms: NormsFile = None,
    errors: ErrorsFile = None,
    baseline_labels: BaselineLabels = None,
    followup_labels: FollowupLabels = None,
    model: ModelFolder = None,
    subject: SubjectName = None,
    heatmap: HeatmapOption = DEFAULT_HEATMAP,
    layer: Layer = None,
    pdf: Pdf = False,
    native: Native = False,
    overwrite: Overwrite = False,
) -> None:
    """Measure a person's volumes, change and rates, score the scans, and write a report."""
    with progress_bar() as progress:
        result = mcigui.score(
            baseline,
            followup,
            out,
            months=_months(months),
            age=age,
            sex=sex,
            norms=norms,
            errors=errors,
            baseline_labels=baseline_labels,
            followup_labels=[None if name == "-" else name for name in followup_labels or ()],
            model=model,
            subject=subject,
            heatmap=heatmap,
            layer=layer,
            pdf=pdf,
            native=native,
            overwrite=overwrite,
            progress=progress,
        )
    _report(result, out)


@commands.command()
def example(out: Out, model: ModelFolder = None, overwrite: Overwrite = False) -> None:
    """Make a simulated pair from the template, and score it."""
    with progress_bar() as progress:
        result = mcigui.score_example(out, model=model, overwrite=overwrite, progress=progress)
    _report(result, out)


@commands.command()
def preprocess(
    scans: Annotated[list[Path], Argument(help="T1 files or DICOM folders.", readable=False)],
    out: Out,
    backend: Registration = DEFAULT_BACKEND,
    overwrite: Overwrite = False,
) -> None:
    """Correct, strip, register and check scans, without scoring them."""
    with progress_bar() as progress:
        outcomes = mcigui.preprocess_files(
            scans, out, backend, overwrite=overwrite, progress=progress
        )
    for outcome in outcomes:
        say(f"{outcome.status:8}{outcome.folder}")
        for reason in outcome.reasons:
            say(f"{'':8}{reason}", error=True)
    if any(outcome.status == "failed" for outcome in outcomes):
        raise typer.Exit(1)


@commands.command()
def cache(clear: Annotated[bool, Option("--clear", help="Delete its content.")] = False) -> None:
    """Show or clear the cache of preprocessed scans."""
    from mcigui.runtime import cache

    if clear:
        say(f"Freed {cache.clear_cache() / 1e6:.0f} MB.")
    say(f"{cache.folder()}: {cache.size_bytes() / 1e6:.0f} MB of {cache.cap_bytes() / 1e9:g} GB")


def _months(options: list[str] | None) -> list[float]:
    try:
        return [float(part) for option in options or () for part in option.split(",")]
    except ValueError:
        message = f"'{','.join(options or ())}' is not a number, or numbers between commas."
        raise typer.BadParameter(message, param_hint="--months") from None


def _report(result: Result, out: Path) -> None:
    from mcigui.io.tables import aligned_text
    from mcigui.morphometry.measured import TABLE_HEADINGS
    from mcigui.report.visit_tables import Table, changes_table, volume_tables
    from mcigui.results.result import RATE_HEADINGS, TOO_FAINT

    if result.status == "failed":
        for reason in result.reasons:
            say(reason, error=True)
        raise typer.Exit(1)
    if volumes := [aligned_text(*table) for table in volume_tables(result)]:
        say("\n".join(["\n\n".join(volumes), *result.volume_notes]))
    if result.card is None:
        say(f"{result.subject} ({result.status})")
    elif result.score is None:
        say(f"{result.subject}: no score ({result.status})")
    else:
        say(f"{result.subject}: {result.score_kind} {result.score:.3f} ({result.status})")
        say(result.score_text)
    if result.single_scan_text:
        say(result.single_scan_text)
    tables: list[Table] = []
    if result.change and result.change.figures:
        headings = "baseline to follow-up" if result.is_series else "", *TABLE_HEADINGS[1:]
        tables.append((headings, result.change.table(result.interval_months)))
    if result.is_series:
        rates = ("fitted over all visits", *RATE_HEADINGS[1:]), result.rate_table()
        tables += [changes_table(result), rates]
    if texts := [aligned_text(headings, rows) for headings, rows in tables if rows]:
        say("\n\n".join(texts))
        say(result.interval_note)
    if rankings := [part.ranking for part in result.visits.values() if part.heatmap]:
        if (ranked := rankings[-1]) is None:
            say(TOO_FAINT.format(heatmap="heatmap"))
        elif ranked:
            say(f"Share of the heatmap: {', '.join(map(str, ranked[:5]))}")
    for note in result.notes:
        say(f"Note: {note}")
    for reason in result.reasons:
        say(f"Warning: {reason}", error=True)
    say(f"Written to {out}")
