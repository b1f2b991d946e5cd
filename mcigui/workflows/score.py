"""The main job: from a person's scans to their measured change, a score and its heatmaps."""

from dataclasses import replace
from pathlib import Path

from mcigui.core.bundled import SINGLE_SCAN, STARTER
from mcigui.core.errors import InputError
from mcigui.core.files import PathLike
from mcigui.core.findings import Finding
from mcigui.core.options import DEFAULT_HEATMAP, TIMEPOINTS, Heatmap
from mcigui.core.progress import Progress, silent, span
from mcigui.image import template
from mcigui.io.scans.bids_files import study_of
from mcigui.io.scans.read import ScanSource
from mcigui.io.scans.scan import Scan
from mcigui.models.card import folder_for_scans, model_key
from mcigui.models.leakage import Identity, find_known
from mcigui.models.networks.choices import check_options
from mcigui.models.networks.eligibility import reason_for_no_score
from mcigui.morphometry.measure import measure
from mcigui.preprocess.pipeline import preprocess_scan
from mcigui.preprocess.preprocessed import VERSION
from mcigui.results.result import Result
from mcigui.runtime.devices import Device, gpu_advice
from mcigui.workflows.explain import explain
from mcigui.workflows.measure import by_timepoint, measure_scans
from mcigui.workflows.saving import saving_to

OTHER_PREPROCESSING = Finding(
    "warning",
    "preprocessing_version",
    "The model was trained with another version of the preprocessing, so its scores may shift.",
)


def score(
    baseline: ScanSource,
    followup: ScanSource | None = None,
    out: PathLike | None = None,
    *,
    months: float | None = None,
    model: PathLike | None = None,
    subject: str | None = None,
    study: str | None = None,
    heatmap: Heatmap = DEFAULT_HEATMAP,
    layer: int | None = None,
    pdf: bool = False,
    native: bool = False,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Result:
    """Measure a person's change, score it with a network, and draw what raised the score.

    Parameters
    ----------
    baseline, followup : path, nibabel image or Scan
        A path is an image file, a DICOM folder or one file of a DICOM series. The starter also
        takes a baseline alone.
    out : path, optional
        A folder to save the result in.
    months : float, optional
        The interval. By default it comes from the scans' dates, or else from their names.
    model : path, optional
        A model's folder. By default it is the starter.
    subject : str, optional
        The name for the result. By default it comes from the baseline's name.
    study : str, optional
        Tells the subject from a namesake whom the model learnt from. By default it is the name of
        the scans' BIDS data set.
    heatmap : {"voxelwise", "pooled", "occlusion"}
        Grad-CAM, the paper's Grad-CAM, or a slower method without gradients.
    layer : int, optional
        The block that Grad-CAM is drawn from, counted from 1.
    pdf, native : bool
        Also save the report as PDF, and the maps on the scans' own grids.
    overwrite : bool
        Replace another subject's or model's result in `out`, or a file of yours that is in the way.
    progress : callable, optional
        Called with the stage and the fraction done. It may raise `Cancelled`.

    Returns
    -------
    Result
        A scan or pair that is refused gives the status "failed" and its reasons. One that is no
        reliable input for the model has a warning with the reason, and no `score`.

    Raises
    ------
    InputError
        For a model, an option or an output folder that cannot be used.

    Examples
    --------
    >>> result = mcigui.score("bl.nii.gz", "m12.nii.gz", months=12)
    >>> result.status, result.score_kind, round(result.score, 2)
    ('ok', 'atrophy_pattern', 0.97)
    """
    model, sources = Path(model or STARTER), by_timepoint(baseline, followup)
    folder = folder_for_scans(model, has_followup=followup is not None)
    card, key = check_options(folder, heatmap, layer), model_key(model)
    architecture = card.architecture
    if len(architecture.inputs) > len(sources):
        raise InputError(f"The model '{card.name}' compares two visits, so it needs a follow-up.")
    # A network that sees change is given a year's worth of it, whatever the interval.
    expected_months = None if architecture.sees_change else card.interval_months

    with saving_to(out, pdf=pdf, native=native, overwrite=overwrite) as save:
        backend, measuring = card.preprocessing.backend, span(progress, 0, 0.85)
        result, prepared = measure_scans(
            sources, subject, backend, months, expected_months, measuring
        )
        result = replace(result, card=card, heatmap=heatmap, layer=layer, model_key=key)
        if card.preprocessing.version != VERSION:
            result = replace(result, findings=(OTHER_PREPROCESSING, *result.findings))
        if result.status != "failed":
            progress("Scoring and computing the heatmaps", 0.85)
            no_score = None
            if (pair := prepared.pair) and (change := result.change):
                no_score = reason_for_no_score(
                    architecture, pair.interval_months, pair.is_dated, lambda: change
                )
            (is_known,) = find_known(card.people, [_identity(result, study)])
            result = replace(result, in_training=is_known)
            result = explain(result, card, folder, prepared, no_score, span(progress, 0.85, 1))
        progress("Done", 1)
        save(result)
    return result


def warm_up(*, progress: Progress = silent) -> Device:
    """Do now what would slow the first pair: load TensorFlow, the starter and the template.

    Parameters
    ----------
    progress : callable, optional
        Called with the stage and the fraction done.

    Returns
    -------
    Device
        What will compute, with advice if a GPU is there but unused.
    """
    from mcigui.models.networks.model import load_model
    from mcigui.runtime.backend import device_name

    progress("Starting", 0)
    head = template.load("t1_2mm")
    aligned = preprocess_scan(Scan("template", head), progress=progress, cached=False)
    load_model(STARTER).explain([aligned.volume()] * len(TIMEPOINTS))
    load_model(STARTER / SINGLE_SCAN).logits([aligned.volume()])
    measure([head] * 2, [aligned] * 2, None)
    return Device(device_name(), gpu_advice(device_name()))


def _identity(result: Result, study: str | None) -> Identity:
    study = study or (study_of(result.sources[0]) if result.sources else "")
    return Identity(result.subject, study, [visit.fingerprint for visit in result.visits.values()])
