"""A BIDS data set's name, and the sidecars that its scans inherit."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from mcigui.io.scans.scan import Unreadable
from mcigui.io.scans.small_files import read_json, sidecar_name

BIDS_SUBJECT = re.compile(r"sub-[A-Za-z0-9+]+")

DESCRIPTION_FILE = "dataset_description.json"


def subject_folder(scan: Path) -> Path | None:
    """The sub-X of sub-X/[ses-Y/]anat/sub-X_..., or `None` for a scan that does not lie so."""
    subject = scan.name.partition("_")[0]
    if not BIDS_SUBJECT.fullmatch(subject):
        return None
    return next((folder for folder in scan.parents[:3] if folder.name == subject), None)


def study_of(scan: Path, name_in: Callable[[Path], str] | None = None) -> str:
    """The name in the data set's description. Empty outside BIDS, or if there is none.

    A listing passes its own `cache(study_name_in)`, so that it reads each description once.
    """
    folder = subject_folder(scan)
    return (name_in or study_name_in)(folder.parent) if folder else ""


def study_name_in(root: Path) -> str:
    return str(description_in(root).get("Name") or "").strip()


def description_in(root: Path) -> dict[str, Any]:
    """Empty if there is none that can be read."""
    with suppress(Unreadable, OSError):
        return read_json(root / DESCRIPTION_FILE, "its description")
    return {}


def inherited_metadata(scans: Iterable[Path]) -> dict[Path, dict[str, Any]]:
    """For each scan that has any, what the sidecars above it say. pybids decides which apply."""
    by_root = defaultdict(list)
    for scan in scans:
        if folder := subject_folder(scan):
            by_root[folder.parent].append(scan)
    metadata: dict[Path, dict[str, Any]] = {}
    for root, scans_in_root in by_root.items():
        if groups := _inheriting_alike(root, scans_in_root):
            sidecars = {sidecar for above, _ in groups for sidecar in above}
            indexed = _index(root, [group[0] for group in groups.values()], sidecars)
            metadata |= {scan: indexed[group[0]] for group in groups.values() for scan in group}
    return metadata


def _inheriting_alike(
    root: Path, scans: list[Path]
) -> dict[tuple[tuple[Path, ...], str], list[Path]]:
    """Scans by the shared sidecars above them and their path, less a label that none of those has.

    pybids takes milliseconds for each scan, so it is asked about one of each group.
    """
    suffixes = {sidecar_name(scan.name).rpartition("_")[2] for scan in scans}

    @cache
    def sidecars_down_to(folder: Path) -> tuple[Path, ...]:
        above = () if folder == root else sidecars_down_to(folder.parent)
        return (*above, *_shared_sidecars(folder, suffixes))

    groups = defaultdict(list)
    for scan in scans:
        if sidecars := sidecars_down_to(scan.parent):
            path = "/".join(scan.parts[len(root.parts) :])
            if not any("sub-" in sidecar.name for sidecar in sidecars):
                path = BIDS_SUBJECT.sub("sub-", path)
            groups[sidecars, path].append(scan)
    return groups


def _shared_sidecars(folder: Path, suffixes: set[str]) -> list[Path]:
    """The JSON files in a folder that are no one image's own.

    pybids gives up on a whole data set for one file that it cannot parse, so those are left out.
    """
    names = os.listdir(folder)
    of_one_image = {sidecar_name(name) for name in names if not name.endswith(".json")}
    shared = []
    for name in names:
        if name.rpartition("_")[2] in suffixes and name not in of_one_image:
            file = folder / name
            with suppress(Unreadable, OSError):
                if read_json(file, "a sidecar") and file.read_bytes().lstrip()[:1] == b"{":
                    shared.append(file)
    return shared


def _index(root: Path, scans: list[Path], sidecars: set[Path]) -> dict[Path, dict[str, Any]]:
    from bids.layout import BIDSLayout, BIDSLayoutIndexer  # it takes half a second to import

    folders = {folder for scan in scans for folder in scan.parents if folder.is_relative_to(root)}
    wanted = {f"/{path.relative_to(root).as_posix()}" for path in (*scans, *sidecars, *folders)}

    class EverythingElse:
        """In place of a pattern of paths to ignore, so that other subjects cost no time."""

        def search(self, path: str) -> bool:
            return Path(path).as_posix() not in wanted

    try:
        layout = BIDSLayout(
            root, validate=False, indexer=BIDSLayoutIndexer(ignore=[EverythingElse()])
        )
    except Exception as error:  # pybids raises many types, and quotes paths and values
        raise Unreadable("the sidecars that it inherits from are not valid BIDS") from error
    return {scan: dict(layout.get_metadata(str(scan))) for scan in scans}
