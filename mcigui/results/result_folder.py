"""Whose result a folder holds, and when another may take its place."""

import json
from collections.abc import Mapping
from contextlib import suppress
from os.path import realpath
from pathlib import Path
from typing import Any

from mcigui.core.errors import InputError, WouldOverwrite
from mcigui.core.options import TIMEPOINTS
from mcigui.core.outputs import KEPT, OutputFolder
from mcigui.results.result import Result

SUMMARY, REPORT, CHANGE_MAP = "result.json", "report.html", "change.nii.gz"
REPORT_PDF = "report.pdf"
VOLUMES = {"mni": "mni.nii.gz", "heatmap": "gradcam.nii.gz", "aligned": "aligned.nii.gz"}
USUAL_FILES = (
    SUMMARY,
    REPORT,
    CHANGE_MAP,
    *(f"{visit}_{name}" for visit in TIMEPOINTS for name in (*VOLUMES.values(), "qc.png")),
)
NATIVE_MAPS = tuple(
    f"{v}_{name}_native.nii.gz" for v in TIMEPOINTS for name in ("gradcam", "change")
)
FILES = (*USUAL_FILES, REPORT_PDF, *NATIVE_MAPS)
OUR_PDF_FONT = b"/MPDFAA+DejaVuSans"


class ResultFolder:
    """Use it only while holding the folder's lock."""

    def __init__(self, path: Path, overwrite: bool = False) -> None:
        self.summary = read_summary(path)
        """The content of the result.json that was there."""
        unlisted = [*USUAL_FILES, *NATIVE_MAPS] if self.summary else []
        if unlisted and (pdf := path / REPORT_PDF).is_file():
            with suppress(OSError):
                if OUR_PDF_FONT in pdf.read_bytes():
                    unlisted.append(REPORT_PDF)
        self.files = OutputFolder(path, "result", overwrite, unlisted)

    def holds(self, result: Result) -> bool:
        """Whether the result here is of the same subject, by the same model, from a same scan.

        Names alone do not tell, since every subject's scan may be called t1.nii.gz.
        """
        if not self.summary or self.summary["subject"] != result.subject:
            return False
        ours = {part.fingerprint for part in result.visits.values()}
        theirs = {part.get("fingerprint", "") for part in self.summary["visits"].values()}
        return bool(ours & theirs) and self.summary.get("model_key", "") == result.model_key

    def check(self, result: Result, names: list[str]) -> None:
        """Refuse to put `result`, with these files, where it would destroy something else."""
        path = self.files.path
        if clashes := {realpath(path / name) for name in FILES} & set(
            map(realpath, result.sources)
        ):
            name = Path(clashes.pop()).name
            raise InputError(f"{name} is an input, so choose another output folder.")
        if whose := self._other_owner(result):
            raise WouldOverwrite(f"{path}: it holds {whose}, which {KEPT}.")
        self.files.check(names)

    def replace(self, files: Mapping[str, bytes], failed: bool) -> None:
        """An earlier result moves to previous/ if it cannot be verified, or the new one failed."""
        self.files.check(files)
        if failed or not (self.files.overwrite or self.files.is_intact(SUMMARY)):
            self.retire()
        self.files.write(files, replace_all=True)

    def retire(self) -> None:
        """Clear the folder of a result that no longer holds. Its maps are never deleted."""
        if any(name.endswith(".gz") for name in self.files.own_files()):
            self.files.set_aside()
        else:
            self.files.remove(self.files.own_files())

    def _other_owner(self, result: Result) -> str | None:
        earlier = self.summary
        if not earlier or earlier["status"] == "failed" or self.files.overwrite:
            return None
        if earlier["subject"] != result.subject:
            return f"the result of another subject, {earlier['subject']}"
        is_set_aside = result.status == "failed" or not self.files.is_intact(SUMMARY)
        if is_set_aside or self.holds(result):
            return None
        if earlier.get("model_key") != result.model_key:
            return f"a result by another model, '{earlier['model']['name']}'"
        return f"the result of other scans that are also called {result.subject}"


def read_summary(folder: Path) -> dict[str, Any] | None:
    """The content of a folder's result.json, unless that is missing, damaged or not mcigui's."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        if (path := folder / SUMMARY).is_file():
            summary = json.loads(path.read_bytes())
            if {"subject", "status", "visits", "mcigui_version"} <= set(summary):
                return summary if summary["model"]["name"] is not None else None
    return None
