"""Where the files that ship with the program are."""

import sys
from pathlib import Path

# A wheel carries both folders inside the package; a checkout has them beside it.
_PACKAGE = Path(__file__).resolve().parents[1]
_ROOT = _PACKAGE if (_PACKAGE / "resources").is_dir() else _PACKAGE.parent

FROZEN = bool(getattr(sys, "frozen", False))
RESOURCES = _ROOT / "resources"
ICON_FILE = RESOURCES / "icon" / "icon.png"
STARTER = _ROOT / "models" / "starter"
SINGLE_SCAN = "single_scan"
"""The starter's folder for one visit, or for a pair whose change cannot be trusted."""
