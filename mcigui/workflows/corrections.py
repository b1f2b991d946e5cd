"""Choose and read the label file that a user has corrected for a scan."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from mcigui.core.errors import InputError
from mcigui.core.files import PathLike
from mcigui.core.findings import Finding
from mcigui.image.fingerprint import fingerprint
from mcigui.image.volume import Volume
from mcigui.io.scans.read import name_of, read_scan
from mcigui.morphometry.labels.given import SAME_GRID_MM
from mcigui.morphometry.labels.labelled import Labelled, label_scan
from mcigui.preprocess.series import PreparedSeries, PreparedVisit, two_at_a_time
from mcigui.results.label_files import Correction, digest_of_file
from mcigui.results.result_file import StoredVisit
from mcigui.results.result_folder import ResultFolder
from mcigui.workflows.given_visits import one_or_many

OF_ANOTHER_SCAN = Finding(
    "ok",
    "labels_unused",
    "the corrected labels in the result's folder are not known to be this scan's, so they are set "
    "aside.",
)
# A judgement. A corrected file stays far nearer to the labels that it was made from than to the
# other visit's, and one that was made in another way is about as far from both.
MAX_TIMES_NEARER_TO_OTHER_VISIT = 2


@dataclass(frozen=True)
class LabelFiles:
    """One subject's corrected labels. It holds only paths, so it can be sent to a worker."""

    named: Mapping[int, Path] = field(default_factory=dict)
    """By an option or the manifest, under the scan's position as it is given, from 0."""
    in_place: Mapping[str, Correction] = field(default_factory=dict)
    """In the result's folder, under the visit that each is named for."""

    def edit_of(self, scan_fingerprint: str) -> Correction | None:
        """An edit goes with its scan, which may have had another name when it was made."""
        return next((e for e in self.in_place.values() if e.fingerprint == scan_fingerprint), None)

    def digest_for(self, visit: StoredVisit) -> str | None:
        """Of the file that would now decide a saved visit's labels, or `None` for the network.

        A result that was counted in other labels is out of date.
        """
        edit = self.edit_of(visit.fingerprint)
        named = None if visit.position is None else self.named.get(visit.position)
        if named and not (edit and edit.is_new):
            return digest_of_file(named)
        return edit.digest if edit else None

    def is_set_aside(self, name: str, fingerprints: Sequence[str]) -> bool:
        """Whether the edit under this visit's name is of none of these scans."""
        return name in self.in_place and self.in_place[name].fingerprint not in fingerprints


def label_files(
    baseline: PathLike | None,
    followup: PathLike | Sequence[PathLike | None] | None,
    followups: int,
    out: PathLike | None,
) -> LabelFiles:
    """The files that were named, and those that were corrected in `out`."""
    later = one_or_many(followup)
    if later and not followups:
        raise InputError("Labels are given for a follow-up, but there is no follow-up scan.")
    if later and len(later) != followups:
        raise InputError(
            f"{len(later)} label file(s) are given for {followups} follow-up(s). Give one for each "
            "in the scans' order, with - (in Python, None) for any that has none."
        )
    named = {n: Path(path) for n, path in enumerate([baseline, *later]) if path is not None}
    return LabelFiles(named, {} if out is None else ResultFolder(Path(out)).corrections())


def label_visits(series: PreparedSeries, files: LabelFiles) -> dict[int, Labelled]:
    """Each visit that is kept, by the user's file where there is one.

    Raises `InputError` if such a file cannot be used.
    """

    def label(index: int) -> Labelled:
        visit = series.visits[index]
        edit = files.edit_of(fingerprint(visit.read()[0].volume)) if files.in_place else None
        return _label(series, index, files.named.get(visit.position), edit)

    return dict(zip(series.kept, two_at_a_time(label, series.kept), strict=True))


def _label(
    series: PreparedSeries, index: int, named: Path | None, edit: Correction | None
) -> Labelled:
    if named and edit and edit.is_new and digest_of_file(named) != edit.digest:
        raise InputError(
            f"{series.words_for(index)} labels: {edit.path.name} was edited in the result's "
            f"folder, but {name_of(named)} is given too, and they differ. Give no file, or "
            "move the edited one away."
        )
    if named:
        return _from_file(named, series, index, "")
    if edit:
        advice = " To go back to the network's labels, move it out of the result's folder."
        return _from_file(edit.path, series, index, advice)
    return _label_visit(series.visits[index])


def _label_visit(visit: PreparedVisit, given: Volume | None = None) -> Labelled:
    scan, done = visit.read()
    return label_scan(scan.volume, done, given)


def _from_file(path: Path, series: PreparedSeries, index: int, advice: str) -> Labelled:
    start, visit = f"{series.words_for(index)} labels", series.visits[index]
    try:
        given = read_scan(path).volume
    except InputError as error:
        raise InputError(f"{start} {error}{advice}") from error
    try:
        done = _label_visit(visit, given)
    except InputError as error:
        cause = str(error).replace("its label file", "it", 1)
        raise InputError(f"{start} {name_of(path)}: {cause}{advice}") from error
    others = [series.visits[n] for n in series.kept if n != index]
    if _is_of_another_visit(done.labels, visit, others):
        whose = "the other" if len(others) == 1 else "another"
        raise InputError(f"{start} {name_of(path)}: it holds {whose} visit's labels.{advice}")
    return done


def _is_of_another_visit(
    labels: Volume, visit: PreparedVisit, others: Sequence[PreparedVisit]
) -> bool:
    """Where visits share a grid and a pose, the labels of each pass for the other's."""
    given = labels.canonical()

    def shares_the_grid(other: PreparedVisit) -> bool:
        scan = other.read()[0].volume.canonical()
        is_in_place = np.allclose(scan.affine, given.affine, atol=SAME_GRID_MM)
        return is_in_place and scan.data.shape == given.data.shape

    def differing_voxels(other: PreparedVisit) -> int:
        return int(np.count_nonzero(_label_visit(other).labels.canonical().data != given.data))

    nearest = min(map(differing_voxels, filter(shares_the_grid, others)), default=None)
    if nearest is None:
        return False
    return differing_voxels(visit) > MAX_TIMES_NEARER_TO_OTHER_VISIT * nearest
