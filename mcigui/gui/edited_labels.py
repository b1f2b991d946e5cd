"""Bring together a scan and the labels that the user has corrected in its saved result."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QFileDialog, QWidget

from mcigui.core.errors import InputError
from mcigui.core.options import TIMEPOINTS, VISIT_WORDS
from mcigui.gui.jobs import finish_imports
from mcigui.gui.pair_form import SCAN_FILTER

if TYPE_CHECKING:
    from mcigui.results.result import Result, VisitResult
    from mcigui.results.result_file import StoredVisit


def edited_labels(scan: Path, scans_of_results: Mapping[Path, Sequence[Path]]) -> Path | None:
    """The corrected file in the first of these folders that has one for this scan."""
    for folder, scans in scans_of_results.items():
        given = [path.absolute() for path in scans]
        if scan.absolute() not in given:
            continue
        finish_imports()
        from mcigui.results.result_folder import ResultFolder  # too slow for the first screen

        with suppress(InputError, OSError):  # a folder that is out of reach offers nothing
            found = ResultFolder(folder)
            names = as_given(found.saved.visits) if found.saved else list(TIMEPOINTS)
            name = dict(zip(given, names, strict=False)).get(scan.absolute(), "")
            if correction := found.corrections().get(name):
                return correction.path
    return None


def as_given(visits: Mapping[str, VisitResult | StoredVisit]) -> list[str]:
    """The visits' names in the order in which their scans were given, which may not be by time."""
    return sorted(visits, key=lambda name: visits[name].position or 0)


def scans_for(parent: QWidget, result: Result, known: Sequence[Path]) -> list[Path]:
    """A saved result's scans as they were given. It asks for any not `known`; Cancel gives none."""
    names = as_given(result.visits)
    scans = dict(zip(names, known, strict=False))
    for name in names:
        if name not in scans or not scans[name].exists():
            title = f"Open the {VISIT_WORDS[name].lower()} scan, {result.visits[name].name}"
            chosen, _ = QFileDialog.getOpenFileName(parent, title, "", SCAN_FILTER)
            if not chosen:
                return []
            scans[name] = Path(chosen)
    return list(scans.values())
