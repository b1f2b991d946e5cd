"""The main job: from a person's scans to their measured change, a score and its heatmaps."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mcigui.core.bundled import SINGLE_SCAN, STARTER
from mcigui.core.errors import InputError
from mcigui.core.files import PathLike
from mcigui.core.findings import Finding
from mcigui.core.options import DEFAULT_HEATMAP, Heatmap
from mcigui.core.progress import Progress, silent, span
from mcigui.datasets.demographics import from_options
from mcigui.image import template
from mcigui.image.volume import Volume
from mcigui.io.scans.bids_files import study_of
from mcigui.io.scans.read import ScanSource
from mcigui.io.scans.scan import Scan
from mcigui.models.card import Card, folder_for_scans, model_key
from mcigui.models.leakage import Identity, find_known
from mcigui.models.networks import region_maps
from mcigui.models.networks.choices import check_options
from mcigui.models.networks.eligibility import reason_for_no_score
from mcigui.morphometry.measure import measure
from mcigui.morphometry.norms import read_norms
from mcigui.morphometry.rescan_errors import read_errors
from mcigui.preprocess.pipeline import preprocess_scan
from mcigui.preprocess.preprocessed import VERSION
from mcigui.results.result import Result
from mcigui.runtime.devices import Device, gpu_advice
from mcigui.workflows.centiles import with_centiles
from mcigui.workflows.corrections import LabelFiles, label_files
from mcigui.workflows.explain import explain
from mcigui.workflows.given_visits import FollowupMonths, Followups, GivenVisits, given_visits
from mcigui.workflows.intervals import with_errors
from mcigui.workflows.measure import measure_scans, stated_about
from mcigui.workflows.saving import saving_to

OTHER_PREPROCESSING = Finding(
    "warning",
    "preprocessing_version",
    "The model was trained with another version of the preprocessing, so its scores may shift.",
)
ONE_VISIT_LEFT = Finding(
    "warning",
    "followup_needed",
    "There is no score: this model compares two visits, and only one is left.",
)


def score(
    baseline: ScanSource,
    followup: Followups = None,
    out: PathLike | None = None,
    *,
    months: FollowupMonths = None,
    age: float | str | None = None,
    sex: str | None = None,
    norms: PathLike | None = None,
    errors: PathLike | None = None,
    baseline_labels: PathLike | None = None,
    followup_labels: PathLike | Sequence[PathLike | None] | None = None,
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
    """Measure a person's volumes and change, score the scans, and draw what raised the score.

    Parameters
    ----------
    baseline : path, nibabel image or Scan
        A path is an image file, a DICOM folder or one file of a DICOM series. The starter also
        takes a baseline alone.
    followup : path, nibabel image or Scan, or a sequence of up to 49, optional
        Several are sorted by time and all measured. The model scores the first good visit with the
        one nearest its interval, and these two are the result's "baseline" and "followup".
    out : path, optional
        A folder to save the result in.
    months : float or sequence of float, optional
        Each follow-up's time since the baseline. By default it comes from the scans' dates, or else
        from their names.
    age : float, optional
        In years at baseline, for the centiles. By default it comes from the tables of the scan's
        BIDS data set, or else from its DICOM header.
    sex : {"F", "M"}, optional
        Likewise. "female" and "male" will do, in any letter case.
    norms : path, optional
        A file of norms. By default they are the shipped ones.
    errors : path, optional
        A file of your own scan-rescan errors, to set the intervals.
    baseline_labels, followup_labels : path, optional
        Corrected labels, to compute the volumes and the change from. Those that you have corrected
        in `out` are used without being named. For several follow-ups, give a list with `None` for
        each that has none.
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
        reliable input for the model has a warning with the reason, and no `score`. Of three or more
        visits, one that is refused is left out with a warning.

    Raises
    ------
    InputError
        For a model, an option, a label file or an output folder that cannot be used.

    Examples
    --------
    >>> result = mcigui.score("bl.nii.gz", "m12.nii.gz", months=12)
    >>> result.status, result.score_kind, round(result.score, 2)
    ('ok', 'atrophy_pattern', 0.98)
    """
    model, given = Path(model or STARTER), given_visits(baseline, followup, months)
    _network_for(model, len(given.scans), heatmap, layer)  # refuses before `out` is made
    options, reference, rescans = from_options(age, sex), read_norms(norms), read_errors(errors)
    with saving_to(out, pdf=pdf, native=native, overwrite=overwrite) as save:
        labels = label_files(baseline_labels, followup_labels, len(given.scans) - 1, out)
        result = score_scans(
            given,
            labels,
            model=model,
            subject=subject,
            study=study,
            heatmap=heatmap,
            layer=layer,
            progress=progress,
        )
        stated = stated_about(result, given, options)
        result = with_centiles(with_errors(result, rescans), stated, reference)
        progress("Done", 1)
        save(result)
    return result


def score_scans(
    given: GivenVisits,
    labels: LabelFiles,
    *,
    model: Path,
    subject: str | None,
    study: str | None,
    heatmap: Heatmap,
    layer: int | None,
    progress: Progress = silent,
) -> Result:
    """All of `score` but the centiles, a lab's errors and the saving."""
    folder, card = _network_for(model, len(given.scans), heatmap, layer)
    architecture = card.architecture
    # A network that sees change is given a year's worth of it, whatever the interval.
    expected_months = None if architecture.sees_change else card.interval_months
    backend, measuring = card.preprocessing.backend, span(progress, 0, 0.85)
    given = replace(given, wanted_months=given.wanted_months or card.interval_months)
    result, prepared = measure_scans(given, labels, subject, backend, expected_months, measuring)
    no_score = None
    if len(prepared.scans) == 1 and len(architecture.inputs) > 1:
        no_score = ONE_VISIT_LEFT
    result = replace(result, card=card, heatmap=heatmap, layer=layer, model_key=model_key(model))
    if card.preprocessing.version != VERSION:
        result = replace(result, findings=(OTHER_PREPROCESSING, *result.findings))
    if result.status == "failed":
        return result
    progress("Scoring and computing the heatmaps", 0.85)
    if (pair := prepared.pair) and (change := result.change):
        no_score = reason_for_no_score(
            architecture, pair.interval_months, pair.is_dated, lambda: change
        )
    (is_known,) = find_known(card.people, [_identity(result, study)])
    result = replace(result, in_training=is_known)
    return explain(result, card, folder, prepared, no_score, span(progress, 0.85, 1))


def _network_for(model: Path, scans: int, heatmap: Heatmap, layer: int | None) -> tuple[Path, Card]:
    folder = folder_for_scans(model, has_followup=scans > 1)
    card = check_options(folder, heatmap, layer)
    if len(card.architecture.inputs) > scans:
        raise InputError(f"The model '{card.name}' compares two visits, so it needs a follow-up.")
    return folder, card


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
    from mcigui.runtime.backend import device_name, on_gpu_or_cpu

    progress("Starting", 0)
    head = template.load("t1_2mm")
    aligned = preprocess_scan(Scan("template", head), progress=progress, cached=False)
    nothing = Volume(np.zeros(region_maps.GRID.shape, np.float32), region_maps.GRID.affine)

    def run_starters() -> None:
        for starter in map(load_model, (STARTER, STARTER / SINGLE_SCAN)):
            inputs = [nothing] * len(starter.card.architecture.regions)
            starter.logits(inputs)
            starter.explain(inputs, brains=[aligned.volume()])

    on_gpu_or_cpu(run_starters)
    measure([head] * 2, [aligned] * 2, [0, None]).pair()
    return Device(device_name(), gpu_advice(device_name()))


def _identity(result: Result, study: str | None) -> Identity:
    study = study or (study_of(result.sources[0]) if result.sources else "")
    scans = [visit.fingerprint for visit in result.visits.values() if visit.volumes]
    return Identity(result.subject, study, scans)
