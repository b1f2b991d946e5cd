"""Add what a network has learnt to a batch's results, for the clinical and survival models."""

from pathlib import Path

from mcigui.core.errors import InputError
from mcigui.core.files import PathLike
from mcigui.core.options import TIMEPOINTS
from mcigui.core.outputs import private_digest, save_file
from mcigui.core.progress import Progress, silent
from mcigui.io.tables import encode_table
from mcigui.models.card import model_key, read_card
from mcigui.models.clinical.mri import FEATURES, FEATURES_OF
from mcigui.models.networks.model import load_model
from mcigui.models.networks.network import strongest_features
from mcigui.results.batch_folder import read_batch
from mcigui.results.batch_rows import results_table
from mcigui.results.loading import load_result
from mcigui.runtime.backend import on_gpu_or_cpu


def add_features(
    batch: PathLike,
    model: PathLike,
    out: PathLike,
    *,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Path:
    """Copy a batch's results.csv, with the network's learnt features as further columns.

    They are up to 32 inputs of its last layer, those with the largest weights, in its first fold.
    Give the file as `mri` to the clinical functions, and they are predictors.

    Parameters
    ----------
    batch : path
        The folder of a batch that this model scored.
    model : path
        The folder of one of the paper's networks.
    out : path
        The file to write: CSV, or xlsx or TSV if it is named so.
    overwrite : bool
        Replace whatever is at `out`.
    progress : callable, optional
        Called with the stage and the fraction done. It may raise `Cancelled`.

    Returns
    -------
    Path
        The file.

    Raises
    ------
    InputError
        If the model did not score the batch, or reads measurements and not scans.

    Examples
    --------
    >>> features = mcigui.add_features("batch", "ad_cn", "features.csv")
    >>> model = mcigui.train_survival(table, "time", "event", horizon_years=3, mri=features)
    """
    batch, model, out = Path(batch), Path(model), Path(out)
    architecture, key = read_card(model).architecture, model_key(model)
    if not architecture.is_papers:
        raise InputError(
            f"{model}: only the paper's networks have features of their own. What this model reads "
            "is in results.csv already."
        )
    settings, people = read_batch(batch)
    if settings.model_key != key:
        raise InputError(f"{batch}: another model scored it. Run it with --model {model}.")

    def features() -> list[list[float]]:
        of, found = (
            strongest_features(load_model(model).networks[0], len(FEATURES)),
            list[list[float]](),
        )
        for done, person in enumerate(people):
            progress(f"{done + 1} of {len(people)}", done / len(people))
            if person.score is None:
                found.append([])
                continue
            result = load_result(batch / person.folder)
            visits = architecture.inputs if "followup" in result.visits else TIMEPOINTS[:1]
            found.append(of([scan.data for name in visits if (scan := result.visits[name].mni)]))
        return found

    found = on_gpu_or_cpu(features)
    if not (count := max(map(len, found), default=0)):
        raise InputError(f"{batch}: nobody in it has a score.")
    headings, cells = results_table(people)
    rows = [
        (*row, key if values else None, *values, *[None] * (count - len(values)))
        for row, values in zip(cells, found, strict=True)
    ]
    content = encode_table((*headings, FEATURES_OF, *FEATURES[:count]), rows, out.suffix)
    save_file(out, content, f"features:{private_digest(str(batch.resolve()), key)}", overwrite)
    return out
