"""Score the simulated example."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from mcigui.core.files import PathLike
from mcigui.core.findings import Finding
from mcigui.core.options import DEFAULT_HEATMAP, Heatmap
from mcigui.core.outputs import claimed
from mcigui.core.progress import Progress, silent, span
from mcigui.results.result import SIMULATED, Result
from mcigui.results.result_folder import ResultFolder
from mcigui.simulation.example import write_example
from mcigui.workflows.saving import write_result
from mcigui.workflows.score import score


def score_example(
    out: PathLike | None = None,
    *,
    model: PathLike | None = None,
    heatmap: Heatmap = DEFAULT_HEATMAP,
    layer: int | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Result:
    """Make a simulated pair from the template, and score it as any other.

    Parameters
    ----------
    out : path, optional
        A folder to save the result in, with the two raw scans.
    model, heatmap, layer, overwrite, progress : optional
        As for `score`.

    Returns
    -------
    Result

    Raises
    ------
    InputError
        For a model, an option or an output folder that cannot be used.

    Examples
    --------
    >>> mcigui.score_example().simulated
    True
    """
    progress("Simulating the example", 0)
    earlier = None if out is None else ResultFolder(Path(out))
    edits = earlier.corrections() if earlier and earlier.saved and earlier.saved.simulated else {}
    labels = {name: edit.path for name, edit in edits.items()}
    with TemporaryDirectory() as scratch:
        baseline, followup = write_example(Path(scratch))
        scans = {path.name: path.read_bytes() for path in (baseline, followup)}
        result = score(
            baseline,
            followup,
            months=12,
            baseline_labels=labels.get("baseline"),
            followup_labels=labels.get("followup"),
            model=model,
            heatmap=heatmap,
            layer=layer,
            subject="simulated example",
            progress=span(progress, 0.35, 1),
        )
    label = Finding("ok", "simulated", SIMULATED)
    result = replace(result, findings=(label, *result.findings), simulated=True)
    if out is not None:
        with claimed(Path(out)):
            write_result(ResultFolder(Path(out), overwrite), result, scans)
    return result
