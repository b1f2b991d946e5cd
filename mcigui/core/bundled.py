"""Where the files that ship with the program are."""

import sys
from pathlib import Path

# A wheel carries them inside the package; a checkout has them beside it.
_PACKAGE = Path(__file__).resolve().parents[1]
_ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent

FROZEN = bool(getattr(sys, "frozen", False))
RESOURCES = _ROOT / "resources"
MANUAL = _ROOT
"""The folder of README.md and docs."""
ICON_FILE = RESOURCES / "icon" / "icon.png"
STARTER = _ROOT / "models" / "starter"
SINGLE_SCAN = "single_scan"
"""The folder, within a starter's, of its network for one scan."""
PRETRAINED = "pretrained"
"""The folder, within a starter's, of the weights that the paper's networks can start from."""
