"""What scanners and archives call their series."""

import re

# A weighting follows no letter, as it does in "visit1", but for a short prefix such as sT1 or 3DT1.
_START = r"(?<![a-z])(?:[smed]|sag|cor|ax|tra)?"
T1_NAME = re.compile(rf"{_START}t1(?!\d)|mp[\W_]?2?rage|spgr|bravo|tfl3d|(?<![a-z])tfe", re.I)
OTHER_NAME = re.compile(
    rf"{_START}t2|(?<![a-z])pd|dwi|dti|diff|bold|fmri|swi|asl|tof|locali[sz]|scout|survey|calib|map",
    re.I,
)
