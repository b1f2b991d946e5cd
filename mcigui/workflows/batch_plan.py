"""Find the pairs that a batch would score, and save them to be corrected."""

from dataclasses import replace
from pathlib import Path

from mcigui.core.bundled import SINGLE_SCAN, STARTER
from mcigui.core.errors import InputError
from mcigui.core.files import PathLike
from mcigui.core.outputs import claimed, free_name
from mcigui.core.progress import Progress, silent
from mcigui.datasets.choice import USUAL_MONTHS
from mcigui.datasets.dataset import Dataset, read_dataset
from mcigui.datasets.plan import Plan, plan_for, without_lone_scans
from mcigui.io.tables import TableSource, encode_table
from mcigui.models.card import read_card
from mcigui.results.batch_folder import LEFT_OVER, LEFT_OVER_HEADINGS, batch_files, writing
from mcigui.results.covariate_columns import personal_columns


def find_pairs(
    source: TableSource | Dataset, *, model: PathLike | None = None, progress: Progress = silent
) -> Plan:
    """List each subject's visits, and choose the pair that a model scores. Nothing is written.

    Parameters
    ----------
    source : path, DataFrame or Dataset
        A study's folder or a manifest, as for `read_dataset`; or what that returned.
    model : path, optional
        The follow-up is the visit nearest this model's interval. By default it is the starter.
    progress : callable, optional
        Called with the stage and the fraction done. It may raise `Cancelled`.

    Returns
    -------
    Plan
        Print it to see the visits and pairs, and who is left out and why.

    Raises
    ------
    InputError
        If the folder holds no scan, or the manifest has faults, which are all listed.

    Examples
    --------
    >>> print(mcigui.find_pairs("study/"))
    """
    folder = Path(model or STARTER)
    card = read_card(folder)
    dataset = source if isinstance(source, Dataset) else read_dataset(source, progress=progress)
    plan = plan_for(dataset, card.interval_months or USUAL_MONTHS)
    if personal := personal_columns(entry.covariates for entry in plan.chosen):
        names = ", ".join(personal)
        note = f"These columns may be personal, so they stay out of the results: {names}."
        plan = replace(plan, notes=(note, *plan.notes))
    if len(card.architecture.inputs) == 1 or not dataset.source.is_dir():
        return plan
    # In a folder, a lone scan among pairs is more likely a gap than a wish for another score.
    takes_one = (folder / SINGLE_SCAN).is_dir() and not any(e.followup for e in plan.entries)
    return plan if takes_one else without_lone_scans(plan)


def save_manifest(plan: Plan, out: PathLike, *, overwrite: bool = False) -> Path:
    """Write a plan as a manifest to correct and run, with left_over.csv.

    Parameters
    ----------
    plan : Plan
    out : path
        The folder to write to. An earlier manifest there may hold edits, so it always stays.
    overwrite : bool
        Replace a file of yours that is in the way.

    Returns
    -------
    Path
        The manifest. It holds your paths, so keep it out of what you share.

    Raises
    ------
    InputError
        For a folder that cannot be used.

    Examples
    --------
    >>> mcigui.save_manifest(mcigui.find_pairs("study/"), "results/")
    """
    if (out := Path(out)).resolve() == plan.source.resolve():
        raise InputError(f"{out}: that is the folder of scans; choose another to write to.")
    with claimed(out), writing(out):
        path = free_name(out, "manifest{}.csv")
        files = {
            path.name: encode_table(*plan.manifest()),
            LEFT_OVER: encode_table(LEFT_OVER_HEADINGS, plan.left_over()),
        }
        batch_files(out, overwrite).write(files)
    return path
