"""Whose result a folder holds, and when another may take its place."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from os.path import realpath
from pathlib import Path

from mcigui.core.errors import InputError, WouldOverwrite
from mcigui.core.options import TIMEPOINTS
from mcigui.core.output_names import (
    ALL_RESULT_FILES,
    ANATOMY_FILES,
    LABELS_FILES,
    NATIVE_MAPS,
    RATES_TABLE,
    REPORT_PDF,
    RESULT_FILE,
    USUAL_FILES,
    pictures_of,
)
from mcigui.core.outputs import KEPT, OutputFolder
from mcigui.results.label_files import Correction, digest_of_file
from mcigui.results.result import Result
from mcigui.results.result_file import ResultFile

OUR_PDF_FONT = b"/MPDFAA+DejaVuSans"
CORRECTION = "correction:"
"""With its scan's fingerprint, the owner of a corrected label file. It outlasts each result."""
UNKNOWN_SCAN = "unknown"
"""Stands for the fingerprint where result.json is gone or damaged."""


class ResultFolder:
    """Use it only while holding the folder's lock."""

    def __init__(self, path: Path, overwrite: bool = False, *, is_a_result: bool = False) -> None:
        """`is_a_result` says that the folder holds one, even if its result.json is damaged."""
        self.saved = ResultFile.read_if_valid(path / RESULT_FILE)
        unlisted = [*USUAL_FILES, *NATIVE_MAPS] if self.saved or is_a_result else []
        if self.saved and self.saved.has_volumes:
            unlisted += ANATOMY_FILES
        if self.saved:
            numbered = [name for name in self.saved.visits if name not in TIMEPOINTS]
            unlisted += pictures_of(numbered)
            unlisted += [LABELS_FILES[name] for name in numbered if self.saved.visits[name].volumes]
            unlisted += [RATES_TABLE] if self.saved.course else []
        if self.saved and self.saved.simulated:
            unlisted += [visit.scan for visit in self.saved.visits.values()]
        if unlisted and (pdf := path / REPORT_PDF).is_file():
            with suppress(OSError):
                if OUR_PDF_FONT in pdf.read_bytes():
                    unlisted.append(REPORT_PDF)
        self.files = OutputFolder(path, "result", overwrite, unlisted)

    def holds(self, result: Result) -> bool:
        """Whether the result here is of the same subject and scans, and by the same model or none.

        Names alone do not tell, since every subject's scan may be called t1.nii.gz.
        """
        return self._shares_a_scan(result) and self._fingerprints() == _fingerprints(result)

    def is_renamed(self, result: Result) -> bool:
        """Whether it is the result here in all but the subject's name."""
        if not self.saved or self.saved.subject == result.subject:
            return False
        return self.is_unchanged(replace(result, subject=self.saved.subject))

    def is_unchanged(self, result: Result) -> bool:
        """As when a result is opened and saved again."""
        saved = self.saved
        return saved is not None and saved.encode() == result.stored(saved.batch).encode()

    def corrections(self) -> dict[str, Correction]:
        """The label files here that a user has edited or given, by the visit in each one's name.

        Those of the result's own visits come first.
        """
        found, visits = {}, self.saved.visits if self.saved else {}
        for timepoint in dict.fromkeys([*visits, *LABELS_FILES]):
            name, visit = LABELS_FILES[timepoint], visits.get(timepoint)
            if not (path := self.files.path / name).is_file():
                continue
            owner = self.files.owner_of(name)
            counted = visit.labels_digest if visit else ""
            if owner.startswith(CORRECTION):
                digest, scan = digest_of_file(path), owner.removeprefix(CORRECTION)
            elif self.files.is_intact(name) and not (visit and visit.is_corrected):
                continue
            elif not (visit and counted):
                if owner != self.files.owner:
                    continue
                digest, scan = digest_of_file(path), UNKNOWN_SCAN
            else:
                digest, scan = digest_of_file(path), visit.fingerprint
                if digest == counted and not visit.is_corrected:  # it was only saved again
                    continue
            is_counted = bool(digest) and digest == counted
            is_new = not (is_counted or self.files.is_intact(name))
            found[timepoint] = Correction(path, scan, digest, is_new)
        return found

    def check_names(self, names: Iterable[str], in_use: Iterable[Path] = ()) -> None:
        """Refuse if someone's file is in the way. The label files that are `in_use` are not."""
        spared = set(map(realpath, in_use))
        self.files.check(name for name in names if realpath(self.files.path / name) not in spared)

    def check(self, result: Result) -> None:
        """Refuse to put `result` where it would destroy something else."""
        path = self.files.path
        if clashes := {realpath(path / name) for name in ALL_RESULT_FILES} & set(
            map(realpath, result.sources)
        ):
            name = Path(clashes.pop()).name
            raise InputError(f"{name} is an input, so choose another output folder.")
        if whose := self._other_owner(result):
            raise WouldOverwrite(f"{path}: it holds {whose}, which {KEPT}.")

    def replace(self, files: Mapping[str, bytes], keep_earlier: bool) -> None:
        """An earlier result moves to previous/ if it is to be kept, or cannot be verified."""
        new, corrections = ResultFile.model_validate_json(files[RESULT_FILE]), self.corrections()
        staying = self._staying(new, corrections)
        files = {name: content for name, content in files.items() if name not in staying}
        self.check_names(files, [edit.path for edit in corrections.values()])
        self._protect(corrections)
        if keep_earlier or not (self.files.overwrite or self.files.is_intact(RESULT_FILE)):
            self.retire()
        corrected_scans = {visit.fingerprint for visit in new.visits.values() if visit.is_corrected}
        for edit in corrections.values():
            name = edit.path.name
            if name in files or (name not in staying and edit.fingerprint in corrected_scans):
                self.files.keep_as_changed(name)
        self.files.write(files, replace_all=True)

    def update(self, files: Mapping[str, bytes]) -> None:
        """Write some of the same result's files again. Corrected labels stay as they are."""
        edited = {edit.path.name for edit in self.corrections().values()}
        self.files.write({name: content for name, content in files.items() if name not in edited})

    def retire(self) -> None:
        """Clear the folder of a result that no longer holds. Its maps are never deleted."""
        self._protect(corrections := self.corrections())
        if any(name.endswith(".gz") for name in self.files.own_files()):
            self.files.set_aside([edit.path.name for edit in corrections.values()])
        else:
            self.files.remove(self.files.own_files())

    def _protect(self, corrections: Mapping[str, Correction]) -> None:
        for edit in corrections.values():
            self.files.hand_over(edit.path.name, CORRECTION + edit.fingerprint)

    def _staying(self, new: ResultFile, corrections: Mapping[str, Correction]) -> set[str]:
        """The label files here that the new result's must not replace."""
        staying = set()
        for timepoint, visit in new.visits.items():
            name, edit = LABELS_FILES[timepoint], corrections.get(timepoint)
            if visit.left_out and not visit.volumes:
                continue
            if edit and edit.fingerprint == visit.fingerprint:
                is_superseded = (
                    not edit.is_new and visit.is_corrected and visit.labels_digest != edit.digest
                )
                if not is_superseded:
                    staying.add(name)
            elif (
                visit.is_corrected
                and not self.files.owner_of(name)
                and digest_of_file(self.files.path / name) == visit.labels_digest
            ):  # the file that was given lies here itself, under our name for it
                staying.add(name)
        return staying

    def _other_owner(self, result: Result) -> str | None:
        earlier = self.saved
        if not earlier or earlier.status == "failed" or self.files.overwrite:
            return None
        is_swapped = any(finding.code == "visit_order_doubtful" for finding in earlier.findings)
        if is_swapped and self._fingerprints() == _fingerprints(result):
            return None  # the subject's name came from the scan that was given first
        if earlier.subject != result.subject:
            return f"the result of another subject, {earlier.subject}"
        is_set_aside = result.status == "failed" or not self.files.is_intact(RESULT_FILE)
        if is_set_aside or self._shares_a_scan(result):
            return None
        is_upgraded = earlier.model and result.card and result.card.succeeds(earlier.model)
        if is_upgraded and self._fingerprints() & _fingerprints(result):
            return None
        if earlier.model and earlier.model_key != result.model_key:
            return f"a result by another model, '{earlier.model.name}'"
        return f"the result of other scans that are also called {result.subject}"

    def _shares_a_scan(self, result: Result) -> bool:
        if not self.saved or self.saved.subject != result.subject:
            return False
        is_same_model = not self.saved.model or self.saved.model_key == result.model_key
        return is_same_model and bool(self._fingerprints() & _fingerprints(result))

    def _fingerprints(self) -> set[str]:
        return _fingerprints(self.saved) if self.saved else set()


def _fingerprints(result: Result | ResultFile) -> set[str]:
    """Without those that the checks left out, which may be someone else's."""
    visits = result.visits.values()
    return {visit.fingerprint for visit in visits if visit.volumes or not visit.left_out}
