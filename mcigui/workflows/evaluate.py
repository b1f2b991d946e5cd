"""Test a model on people whom it has not learnt from."""

from collections.abc import Sequence
from pathlib import Path

from mcigui.core.errors import InputError
from mcigui.core.files import PathLike
from mcigui.core.outputs import OutputFolder, claimed, digest_of
from mcigui.core.progress import Progress, silent, span
from mcigui.datasets.cohort_file import Member, read_cohort
from mcigui.datasets.identifiers import person_key
from mcigui.io.tables import TableSource, cell_text, encode_table
from mcigui.models.card import CARD_FILE, Classes, model_key, read_card
from mcigui.models.leakage import refuse_known
from mcigui.models.networks.folder import METRICS, ROC_PLOT
from mcigui.models.networks.model import load_model
from mcigui.models.networks.training.samples import identity_of
from mcigui.models.networks.training.scoring import prepare_unseen, score_unseen
from mcigui.results.training import PREDICTION_HEADINGS, Report
from mcigui.results.validation import FOLDER, PAGE
from mcigui.runtime.backend import on_gpu_or_cpu
from mcigui.stats.performance import Performance
from mcigui.workflows.cohort_validation import by_line, methods_of, predictions_of
from mcigui.workflows.evaluation_files import LEFT_OUT, figure_files, left_out_table
from mcigui.workflows.table_validation import EXTERNAL
from mcigui.workflows.validation import Tested, report_files

PREDICTIONS = "predictions.csv"
FILES = (METRICS, ROC_PLOT, PREDICTIONS, LEFT_OUT, f"{FOLDER}/{PAGE}")


def evaluate(
    cohort: TableSource,
    model: PathLike,
    positive: object,
    negative: object,
    out: PathLike,
    *,
    against: Sequence[PathLike] = (),
    other_study: bool = False,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Report:
    """Score a cohort and write its figures. A model of AD against CN on MCI is zero-shot transfer.

    Parameters
    ----------
    cohort : path or DataFrame
        A table with `subject`, `baseline`, `label`, and optionally `followup` and `months`.
    model : path
        A model's folder.
    positive, negative : any
        The labels of the class that scores high, and of the one that scores low.
    out : path
        A folder for the figures, each person's score, and the validation report.
    against : sequence of paths
        Other models, such as one of a single visit, to compare with on the same people.
    other_study : bool
        These people are of another study than the model's, though they may have the same
        identifiers. Only their scans are then compared with those that the model learnt from.
    overwrite : bool
        Replace another evaluation in `out`, or a file of yours that is in the way.
    progress : callable, optional
        Called with the stage and the fraction done. It may raise `Cancelled`.

    Returns
    -------
    Report

    Raises
    ------
    LeakageError
        If the model has learnt from anyone in the cohort.
    InputError
        For a cohort, a model or an output folder that cannot be used.

    Examples
    --------
    >>> report = mcigui.evaluate("mci.csv", "ad_cn", "pMCI", "sMCI", "zero_shot")
    >>> scores = report.to_frame()
    """
    model, out = Path(model), Path(out)
    card, classes = (
        read_card(model),
        Classes(positive=cell_text(positive), negative=cell_text(negative)),
    )
    if (out / CARD_FILE).exists():
        raise InputError(
            f"{out}: it is a model's folder, which has its own figures and must hold no subject's "
            "name. Choose another folder for the evaluation."
        )
    members = read_cohort(cohort, positive, negative, card.architecture.inputs, 1, other_study)
    people = sorted((person_key(m.subject.name), m.subject.study, m.positive) for m in members)
    folder = OutputFolder(out, f"evaluation:{digest_of(model_key(model), people)}", overwrite)
    others = [(other, read_card(other)) for other in map(Path, against)]
    others_members = [
        read_cohort(cohort, positive, negative, other.architecture.inputs, 1, other_study)
        for _, other in others
    ]
    for (_, other), its_members in zip(others, others_members, strict=True):
        refuse_known(other.people, [identity_of(member) for member in its_members])
    with claimed(out):
        folder.check(FILES)
        samples, refused = prepare_unseen(members, card, classes, 1, span(progress, 0, 0.7))
        scores = on_gpu_or_cpu(
            lambda: score_unseen(load_model(model), samples, span(progress, 0.7, 1))
        )
        performance = Performance.of([], scores, card.threshold or 0.5)
        rows = [
            (sample.name, positive if sample.positive else negative, score, spread, card.score_kind)
            for sample, score, spread in zip(samples, scores.ensemble, scores.spread, strict=True)
        ]
        files = figure_files(card, performance, scores)
        files[PREDICTIONS] = encode_table(PREDICTION_HEADINGS, rows)
        files[LEFT_OUT] = left_out_table(refused)
        models = {card.architecture.kind: (card, by_line(samples, scores.ensemble))}
        for (path, other), its_members in zip(others, others_members, strict=True):
            name = f"{len(models) + 1}: {path.resolve().name} ({other.architecture.kind})"
            models[name] = (
                other,
                _scores_of(path, its_members, classes, span(progress, 1, 1, f"{name}: ")),
            )
        predictions = predictions_of(samples, models)
        if not 0 < predictions.people.rate < 1:
            raise InputError("The people whom all these models score are not of both classes.")
        tested = Tested(methods_of(card, classes, samples, EXTERNAL, refused), predictions)
        files |= {f"{FOLDER}/{name}": content for name, content in report_files(tested).items()}
        folder.write(files, replace_all=True)
    return Report(out, card, performance, refused, rows)


def _scores_of(
    model: Path, members: Sequence[Member], classes: Classes, progress: Progress
) -> dict[int, float]:
    samples, _ = prepare_unseen(members, read_card(model), classes, 1, progress)
    return by_line(
        samples, on_gpu_or_cpu(lambda: score_unseen(load_model(model), samples, progress)).ensemble
    )
