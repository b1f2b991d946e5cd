"""Compare a study's groups, and write what a paper needs."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from mcigui.core.errors import InputError
from mcigui.core.files import PathLike
from mcigui.core.options import DEFAULT_PERMUTATIONS, MAX_PERMUTATIONS, MIN_PERMUTATIONS
from mcigui.core.output_names import BATCH_FILE
from mcigui.core.progress import Progress, silent, span
from mcigui.image.volume import Array
from mcigui.io.tables import TableSource, cell_text
from mcigui.report.analysis_figures import Plotted, draw_figures
from mcigui.report.analysis_methods import WhatWasRun, analysis_methods
from mcigui.report.methods import methods
from mcigui.results.analysis import Analysis
from mcigui.results.batch_folder import BatchFile
from mcigui.workflows.analysis import description, regional, scanners
from mcigui.workflows.analysis.long_table import LongTable
from mcigui.workflows.analysis.maps import SMOOTHING_FWHM_MM, TEST_MM, group_maps
from mcigui.workflows.analysis.measurements import read_measurements
from mcigui.workflows.analysis.notes import analysis_notes
from mcigui.workflows.analysis.records import Records, read_records
from mcigui.workflows.analysis.roster import Roster, read_roster
from mcigui.workflows.analysis.sample import NONE, Sample, choose_sample
from mcigui.workflows.analysis.saving import analysis_folder, save_analysis
from mcigui.workflows.analysis.terms import make_terms

USUAL_PLOTS = ("hippocampus", "ventricles", "brain")
MAX_PLOTS = 12


def analyse(
    batch: PathLike,
    by: str,
    out: PathLike,
    *,
    reference: object = None,
    adjust: Iterable[str] | None = None,
    table: TableSource | None = None,
    site: str | None = None,
    scanner: str | None = None,
    harmonise: bool = False,
    regions: Iterable[str] | None = None,
    plot: Iterable[str] | None = None,
    maps: bool = True,
    permutations: int = DEFAULT_PERMUTATIONS,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Analysis:
    """Compare groups on each region's volume and yearly rate, and on their maps.

    Failed and rejected subjects stay out. They and everyone else who is not analysed are named.

    Parameters
    ----------
    batch : path
        A batch's folder, or one that `import_freesurfer` wrote.
    by : str
        The column of the groups, or of a number such as a memory score. Numbers are groups if
        there are at most five different ones, or a `reference` is given.
    out : path
        A folder for the tables, figures, maps and analysis.html.
    reference : optional
        The group that the others are compared with. By default it is one with a usual name for
        controls, or else the first.
    adjust : sequence of str, optional
        The covariates. By default they are age and sex, where the study has them.
    table : path or DataFrame, optional
        Further columns, joined by subject. They take the place of the batch's own of that name.
    site : str, optional
        The column of the sites, or "none". By default it is `site`, if there is one.
    scanner : str, optional
        The column of each visit's scanner, or "none". By default it is `scanner` in `table`, or
        else what the scans' headers say.
    harmonise : bool
        Harmonise the volumes over sites and scanners, by longitudinal ComBat.
    regions : sequence of str, optional
        As in volumes.csv, or "main". By default all are compared.
    plot : sequence of str, optional
        The regions to draw. By default they are the hippocampi, the ventricles and the brain.
    maps : bool
        Also make the groups' maps, and test their differences.
    permutations : int
        For that test.
    overwrite : bool
        Replace an analysis of another batch or column in `out`, or a file of yours in the way.
    progress : callable, optional
        Called with the stage and the fraction done. It may raise `Cancelled`.

    Returns
    -------
    Analysis

    Raises
    ------
    InputError
        For a duplicate subject, a covariate that is constant or collinear, a site that cannot be
        told from the groups, or a folder, table or option that cannot be used.

    Examples
    --------
    >>> found = mcigui.analyse("results/", "group", "paper/", reference="stable")
    >>> found.effects.query("region == 'hippocampus' and measure == 'rate'")
    """
    if not MIN_PERMUTATIONS <= permutations <= MAX_PERMUTATIONS:
        raise InputError(f"There must be {MIN_PERMUTATIONS} to {MAX_PERMUTATIONS:,} permutations.")
    folder, out = Path(os.path.abspath(batch)), Path(os.path.abspath(out))
    progress("Reading the volumes", 0)
    measured = read_measurements(folder)
    compared = regional.choose_regions(_names(regions), measured.regions)
    drawn = _regions_to_plot(_names(plot), compared)
    roster = read_roster(folder, table, measured.subjects)
    level = None if reference is None else cell_text(reference)
    sample = choose_sample(roster, measured, cell_text(by), level, _names(adjust), site)
    files = analysis_folder(out, folder, sample.by.name, overwrite)

    records = read_records(folder, sample.measured.subjects, span(progress, 0.02, 0.2))
    terms = make_terms(sample, _scanners(roster, sample, records, scanner))
    end = 0.5 if maps and records.steps else 0.9
    harmonised = None
    if harmonise:
        harmonised = regional.harmonised_volumes(sample, terms, span(progress, 0.2, 0.3))
    volumes = sample.measured.volume_ml if harmonised is None else harmonised
    fitting = span(progress, 0.3 if harmonise else 0.2, end)
    comparisons = regional.compare_regions(sample, terms, volumes, compared, fitting)
    effects = regional.effects_table(sample, terms, comparisons)
    if effects["p"].isna().all():
        raise InputError(f"No region can be compared: {effects['note'].mode()[0]}.")
    mapping = span(progress, end, 0.9)
    made, is_mapped = group_maps(
        sample, terms, records if maps else Records(), permutations, mapping
    )
    partial = description.partial_losses(sample, terms, compared, is_mapped)
    run = WhatWasRun(
        by=sample.by.name,
        groups=sample.groups,
        people=len(sample.measured.subjects),
        everyone=len(sample.everyone),
        covariates=[covariate.name for covariate in sample.covariates],
        has_head_size=terms.has_head_size,
        sites=len(sample.site.levels) if sample.site else 0,
        scanners=len(set(terms.scanners[sample.measured.is_baseline])),
        scanner_changes=terms.scanner_changes,
        declined=[
            n for n, v in (("site", site), ("scanner", scanner)) if (v or "").casefold() == NONE
        ],
        harmonised=harmonise,
        has_measured_change=sample.measured.has_measured_change,
        permutations=permutations,
        smoothing_mm=(TEST_MM, SMOOTHING_FWHM_MM),
    )
    analysis = Analysis(
        out,
        sample.by.name,
        sample.groups,
        effects,
        description.demographics_table(sample, terms),
        description.flow_table(sample, partial),
        description.left_out_table(sample, partial),
        regional.trials_table(sample, comparisons),
        made,
        [],
        f"{_measuring_methods(folder, records)}\n\n{analysis_methods(run, effects, made)}".strip(),
        analysis_notes(sample, terms, partial, effects, made),
    )
    plotted = Plotted(sample.by, terms.visits, drawn, comparisons)
    figures = draw_figures(analysis, plotted, span(progress, 0.9, 0.97))
    analysis = replace(analysis, figures=list(figures))
    progress("Saving", 0.97)
    save_analysis(analysis, figures, LongTable(sample, terms.scanners, compared, harmonised), files)
    return analysis


def _names(names: Iterable[str] | None) -> list[str] | None:
    """A string alone is one name."""
    if names is None:
        return None
    return [names] if isinstance(names, str) else list(map(cell_text, names))


def _regions_to_plot(names: Sequence[str] | None, compared: list[str]) -> list[str]:
    if not names:
        return [region for region in USUAL_PLOTS if region in compared] or compared[:3]
    if len(chosen := regional.choose_regions(names, compared)) > MAX_PLOTS:
        raise InputError(f"At most {MAX_PLOTS} regions can be plotted at once.")
    return chosen


def _scanners(roster: Roster, sample: Sample, records: Records, column: str | None) -> Array:
    if column and column.casefold() == NONE:
        return scanners.from_headers(sample.measured, {})
    found = roster.require(column) if column else roster.find("scanner")
    if found == roster.find(sample.by.name) and not column:
        return scanners.from_headers(sample.measured, {})  # scanners are what is compared
    # The batch's own column holds only the baseline's.
    if found and (column or found[0] is roster.joined or not any(records.scanners.values())):
        return scanners.from_table(sample.measured, *found)
    return scanners.from_headers(sample.measured, records.scanners)


def _measuring_methods(folder: Path, records: Records) -> str:
    if not records.steps:
        return ""
    settings = BatchFile.read(folder / BATCH_FILE)
    steps = sum(records.steps.values(), Counter())
    del steps["rated"]  # the analysis fits rates of its own
    return methods(settings.card, settings.heatmap, settings.software, steps, settings.norms)
