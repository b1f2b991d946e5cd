"""Put one person's files in the order of their visits, going by their names."""

import re
from collections.abc import Iterable
from pathlib import Path

FIRST_VISIT = re.compile(r"(?<![a-z])(bl|base|baseline|sc|screening|pre|before|init)(?![a-z])")


def in_visit_order(paths: Iterable[Path]) -> list[Path]:
    """Words for a baseline first, then numbers by value, so that m6 comes before m12."""

    def key(path: Path) -> tuple[int, list[str | int]]:
        text = path.as_posix().casefold()
        parts = re.split(r"(\d+)", text)
        return -len(FIRST_VISIT.findall(text)), [int(p) if p.isdecimal() else p for p in parts]

    return sorted(paths, key=key)
