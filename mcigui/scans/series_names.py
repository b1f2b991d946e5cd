"""What scanners and archives call their series."""

import re

T1_NAME = re.compile(r"t1(?!\d)|mp[\W_]?2?rage|spgr|bravo|tfl3d|(?<![a-z])tfe", re.IGNORECASE)
OTHER_NAME = re.compile(
    r"t2|(?<![a-z])pd|dwi|dti|diff|bold|fmri|swi|asl|tof|localiz|localis|scout|survey|calib|map",
    re.IGNORECASE,
)
