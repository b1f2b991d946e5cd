"""One subject's work, as a worker does it. Only the run that holds the folder writes to it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mcigui.core.errors import InputError
from mcigui.core.findings import Finding
from mcigui.core.outputs import digest_of
from mcigui.core.subjects import Covariates
from mcigui.datasets.baseline_covariates import BidsDemographics
from mcigui.datasets.demographics import Demographics, from_covariates
from mcigui.datasets.plan import Plan, PlannedPair
from mcigui.results.batch_folder import BatchFile, LeftOut
from mcigui.results.covariate_columns import personal_columns, shareable
from mcigui.results.result import Result
from mcigui.results.result_file import BatchStamp
from mcigui.workflows.batch_scans import RETRY, digests_of
from mcigui.workflows.centiles import with_centiles
from mcigui.workflows.corrections import LabelFiles
from mcigui.workflows.given_visits import GivenVisits
from mcigui.workflows.intervals import with_errors
from mcigui.workflows.saving import result_files

ONE_SCAN_AMONG_PAIRS = Finding(
    "warning", "followup_needed", "There is no score: this study's model compares two visits."
)


@dataclass(frozen=True)
class SubjectInputs:
    """All that one subject's result is made from, but for the batch's settings."""

    entry: PlannedPair
    stated: Demographics
    covariates: Covariates
    """Those that may be written out."""
    labels: LabelFiles

    def described(self, result: Result, settings: BatchFile) -> Result:
        """The result with this subject's name, age, sex, covariates, centiles and intervals."""
        assert settings.norms
        result = replace(result, subject=self.entry.subject, covariates=self.covariates)
        return with_errors(with_centiles(result, self.stated, settings.norms), settings.errors)

    def stamp(self, settings: BatchFile, scans: str) -> BatchStamp:
        return BatchStamp(
            settings=settings.key,
            scans=scans,
            stated_months=self.entry.months,
            norms=settings.norms_key,
            demographics=digest_of(self.stated),
        )


def inputs_of(entries: Sequence[PlannedPair]) -> list[SubjectInputs]:
    """Without the labels that were corrected in the batch's folder."""
    personal, tables = personal_columns(entry.covariates for entry in entries), BidsDemographics()

    def inputs(entry: PlannedPair) -> SubjectInputs:
        stated = tables.complete(from_covariates(entry.covariates), entry.baseline)
        files = (entry.labels_of(visit.scan) for visit in entry.visits)
        labels = LabelFiles({position: path for position, path in enumerate(files) if path})
        return SubjectInputs(entry, stated, shareable(entry.covariates, personal), labels)

    return list(map(inputs, entries))


def left_out_of(plan: Plan) -> dict[str, LeftOut]:
    """Those without a scan to score, with the covariates that may be written out."""
    personal = personal_columns(entry.covariates for entry in plan.entries)
    left_out = {}
    for entry in plan.entries:
        if not entry.baseline:
            covariates = shareable(entry.covariates, personal)
            if sex := from_covariates(entry.covariates).sex:
                covariates["sex"] = sex
            left_out[entry.subject] = LeftOut(reason=entry.problem, covariates=covariates)
    return left_out


def score_subject(
    inputs: SubjectInputs, model: Path, settings: BatchFile, layer: int | None
) -> dict[str, bytes]:
    """The files of the subject's folder."""
    from mcigui.workflows.score import score_scans  # only the workers need its libraries

    entry = inputs.entry
    before = digests_of(entry)
    try:
        result = score_scans(
            _given(entry),
            inputs.labels,
            model=model,
            subject=entry.person.name or entry.subject,
            study=entry.person.study,
            heatmap=settings.heatmap,
            layer=layer,
        )
    except InputError as error:
        return failure(inputs, settings, "refused", str(error))
    if result.card and result.card.architecture != settings.card.architecture:
        # The single-scan starter stood in, and one column holds one model's scores.
        findings = (*result.findings, ONE_SCAN_AMONG_PAIRS)
        result = replace(result, card=settings.card, score=None, findings=findings)
    unreadable = any(finding.code == "unreadable" for finding in result.findings)
    # A visit that was left out is tried again when its files change, or it would be on every run.
    is_unknown = not before.is_complete and not entry.further
    scans = RETRY if unreadable or is_unknown else str(before)
    return result_files(inputs.described(result, settings), inputs.stamp(settings, scans))


def _given(entry: PlannedPair) -> GivenVisits:
    scans = [visit.scan for visit in entry.visits]
    pair = (0, scans.index(entry.followup, 1)) if entry.followup else None
    return GivenVisits(scans, [visit.months for visit in entry.visits[1:]], pair=pair)


def failure(
    inputs: SubjectInputs, settings: BatchFile, code: str, message: str
) -> dict[str, bytes]:
    findings = (Finding("failed", code, message),)
    result = Result(inputs.entry.subject, settings.card, findings, heatmap=settings.heatmap)
    return result_files(inputs.described(result, settings), inputs.stamp(settings, RETRY))
