"""Whose result a folder holds, and when another may take its place."""

from collections.abc import Mapping
from contextlib import suppress
from os.path import realpath
from pathlib import Path

from mcigui.core.errors import InputError, WouldOverwrite
from mcigui.core.output_names import (
    ALL_RESULT_FILES,
    NATIVE_MAPS,
    REPORT_PDF,
    RESULT_FILE,
    USUAL_FILES,
)
from mcigui.core.outputs import KEPT, OutputFolder
from mcigui.results.result import Result
from mcigui.results.result_file import ResultFile

OUR_PDF_FONT = b"/MPDFAA+DejaVuSans"


class ResultFolder:
    """Use it only while holding the folder's lock."""

    def __init__(self, path: Path, overwrite: bool = False, *, is_a_result: bool = False) -> None:
        """`is_a_result` says that the folder holds one, even if its result.json is damaged."""
        self.saved = ResultFile.read_if_valid(path / RESULT_FILE)
        unlisted = [*USUAL_FILES, *NATIVE_MAPS] if self.saved or is_a_result else []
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

    def is_unchanged(self, result: Result) -> bool:
        """As when a result is opened and saved again."""
        saved = self.saved
        return saved is not None and saved.encode() == result.stored(saved.batch).encode()

    def check(self, result: Result, names: list[str]) -> None:
        """Refuse to put `result`, with these files, where it would destroy something else."""
        path = self.files.path
        if clashes := {realpath(path / name) for name in ALL_RESULT_FILES} & set(
            map(realpath, result.sources)
        ):
            name = Path(clashes.pop()).name
            raise InputError(f"{name} is an input, so choose another output folder.")
        if whose := self._other_owner(result):
            raise WouldOverwrite(f"{path}: it holds {whose}, which {KEPT}.")
        self.files.check(names)

    def replace(self, files: Mapping[str, bytes], keep_earlier: bool) -> None:
        """An earlier result moves to previous/ if it is to be kept, or cannot be verified."""
        self.files.check(files)
        if keep_earlier or not (self.files.overwrite or self.files.is_intact(RESULT_FILE)):
            self.retire()
        self.files.write(files, replace_all=True)

    def retire(self) -> None:
        """Clear the folder of a result that no longer holds. Its maps are never deleted."""
        if any(name.endswith(".gz") for name in self.files.own_files()):
            self.files.set_aside()
        else:
            self.files.remove(self.files.own_files())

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
        if earlier.model and earlier.model_key != result.model_key:
            return f"a result by another model, '{earlier.model.name}'"
        return f"the result of other scans that are also called {result.subject}"

    def _shares_a_scan(self, result: Result) -> bool:
        if not self.saved or self.saved.subject != result.subject:
            return False
        is_same_model = not self.saved.model or self.saved.model_key == result.model_key
        return is_same_model and bool(self._fingerprints() & _fingerprints(result))

    def _fingerprints(self) -> set[str]:
        return {visit.fingerprint for visit in self.saved.visits.values()} if self.saved else set()


def _fingerprints(result: Result) -> set[str]:
    return {visit.fingerprint for visit in result.visits.values()}
