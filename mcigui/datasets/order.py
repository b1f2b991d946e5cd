"""Which of one person's two files is the earlier visit, going by their names."""

import re
from pathlib import Path

FIRST_VISIT = re.compile(r"(?<![a-z])(baseline|(bl|base|sc|screening|pre|before|initial)(?![a-z]))")
LATER_VISIT = re.compile(r"(?<![a-z])(follow|(fu|post|after)(?![a-z]))")


def in_visit_order(first: Path, second: Path) -> tuple[Path, Path] | None:
    """By words, or by numbers in names that are otherwise alike. `None` where neither tells."""
    texts = [path.as_posix().casefold() for path in (first, second)]
    keys = [[len(LATER_VISIT.findall(text)) - len(FIRST_VISIT.findall(text))] for text in texts]
    if keys[0] == keys[1] and len({re.sub(r"\d+", "0", text) for text in texts}) == 1:
        keys = [[int(number) for number in re.findall(r"\d+", text)] for text in texts]
    if keys[0] == keys[1]:
        return None
    return (first, second) if keys[0] < keys[1] else (second, first)
