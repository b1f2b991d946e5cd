"""A result's tables as Qt's rich text, narrow enough for the result panel.

They hold figures and mcigui's own words, and nothing that a user or a file wrote.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence

from mcigui.core.options import VISIT_WORDS
from mcigui.morphometry.labels.table import MAIN_REGIONS
from mcigui.report.visit_tables import SHOWN, artefacts_table, changes_table
from mcigui.results.result import Result

# The region that a click on a row of the volumes goes to.
PLACES = {
    "ventricles": "left lateral ventricle",
    "hippocampus": "left hippocampus",
    "left_hippocampus": "left hippocampus",
    "right_hippocampus": "right hippocampus",
    "amygdala": "left amygdala",
    "inferior_horn": "left inferior horn",
    "entorhinal": "left entorhinal",
    "fusiform": "left fusiform",
    "middle_temporal": "left middle temporal",
}
SHORT = {
    "1 or below": "≤1",
    "99 or above": "≥99",
    "hippocampus": "hipp.",
    "Lateral v": "V",
    "Mismatch with other visits": "Mismatch",
    "Mismatch beyond noise": "… beyond noise",
}
BRIEF = {"brain": "Brain", "ventricles": "Vent.", "hippocampus": "Hipp."}
VISITS_ACROSS = 3


def volumes(result: Result) -> str:
    """Every main region of one scan or a pair. More visits get a row each, with three regions."""
    if not (table := result.volume_table()):
        return ""
    if result.is_series:
        names = (_linked(region, BRIEF[region]) for region in SHOWN)
        return _table([_heading("ml", ["month", *names]), *_by_visit(result, SHOWN)])
    lines = [_heading("Volume", ["ml", "centile"] * len(result.visits))]
    if len(result.visits) > 1:
        visits = (f"<th align=right colspan=2>{VISIT_WORDS[v]}</th>" for v in result.visits)
        lines.insert(0, f"<tr><td></td>{''.join(visits)}</tr>")
    for region, (name, *cells) in zip(MAIN_REGIONS, table, strict=True):
        name = name.removesuffix(" volume")
        if len(result.visits) > 1:
            name = name if region == "cortex" else _short(name.removesuffix(" cortex"))
            cells = [cell.replace("withheld", "none") for cell in cells]
        lines.append(_line(_linked(region, name), map(_short, cells)))
    return _table(lines)


def all_volumes(result: Result) -> str:
    """With a column for every main region, so it needs the window's width."""
    names = (_small("<br>".join(_short(words).rsplit(" ", 1))) for words in MAIN_REGIONS.values())
    heading = _heading(_small("ml (centile)"), [_small("month"), *names])
    return _table([heading, *_by_visit(result, MAIN_REGIONS)])


def change(result: Result) -> str:
    """From the baseline to the follow-up."""
    if not (result.change and result.change.figures):
        return ""
    months = result.interval_months
    title = "Change" if months is None else f"Change in {round(months, 1):g} months"
    if result.is_series:
        title = "Baseline to follow-up"
    has_intervals = any(figure.low is not None for figure in result.change.figures.values())
    lines = [_line(_short(name), _estimate(total)) for name, total, *_ in result.change.table()]
    return _table([_heading(title, ["", "95% interval" if has_intervals else ""]), *lines])


def rates(result: Result) -> str:
    """Beside the published rates. Those of three or more visits are fitted over all of them."""
    if result.is_series:
        rows = [(name, rate, *published) for name, rate, _, *published in result.rate_table()]
    elif result.change and any(
        figure.percent_per_year is not None for figure in result.change.figures.values()
    ):
        table = result.change.table(result.interval_months)
        rows = [(name, rate or total, *published) for name, total, rate, *published in table]
    else:
        rows = []
    lines = [
        _line(_short(name), [*_estimate(rate), *map(_small, groups)])
        for name, rate, *groups in rows
    ]
    title = "A year, fitted to all visits" if result.is_series else "A year"
    published = _cells("th", map(_small, ("normal", "AD")))
    heading = f"<tr><th align=left colspan=3>{title}</th>{published}</tr>"
    return _table([heading, *lines]) if rows else ""


def changes_by_visit(result: Result) -> str:
    """Each visit's change from the baseline, with its interval below it."""
    (_, _, *regions), rows = changes_table(result)
    lines = [
        _line(name, ("<br>".join(filter(None, _estimate(cell))) for cell in cells))
        for name, _, *cells in rows
        if any(cells)
    ]
    return _table([_heading("Change", map(_short, regions)), *lines]) if lines else ""


def artefacts(result: Result) -> str:
    """A row for each figure, and a further block of rows for every few visits."""
    (_, *kinds), rows = artefacts_table(result)
    lines = []
    for start in range(0, len(rows), VISITS_ACROSS):
        names, *figures = zip(*rows[start : start + VISITS_ACROSS], strict=True)
        lines.append(_heading("Artefacts", names))
        lines += map(_line, map(_short, kinds), figures, strict=True)
    return _table(lines) if lines else ""


def _by_visit(result: Result, regions: Collection[str]) -> Iterator[str]:
    """A line for each visit, with its month and these regions' volumes."""
    for name, visit in result.visits.items():
        month = "?" if visit.months is None else f"{visit.months:.0f}"
        cells = _cells("td", [_with_centile(*visit.volume_cells(region)) for region in regions])
        if visit.left_out and not visit.volumes:
            cells = f"<td align=center colspan={len(regions)}>left out</td>"
        yield f"<tr><td>{VISIT_WORDS[name]}</td>{_cells('td', [month])}{cells}</tr>"


def _with_centile(ml: str, centile: str) -> str:
    return f"{ml}&nbsp;{_small(f'({_short(centile)})')}" if centile else ml


def _estimate(text: str) -> tuple[str, str]:
    """The figure and its interval, from a text such as "-1.5% (-1.9 to -1.1)"."""
    figure, _, interval = text.removesuffix(")").partition(" (")
    return figure, _small(interval)


def _small(text: str) -> str:
    return f"<small>{text}</small>" if text else ""


def _linked(region: str, name: str) -> str:
    if region not in PLACES:
        return name
    return f'<a href="{PLACES[region]}" style="text-decoration: none">{name}</a>'


def _short(text: str) -> str:
    for long, short in SHORT.items():
        text = text.replace(long, short)
    return text


def _heading(name: str, cells: Iterable[str]) -> str:
    return f"<tr><th align=left>{name}</th>{_cells('th', cells)}</tr>"


def _line(name: str, cells: Iterable[str]) -> str:
    return f"<tr><td>{name}</td>{_cells('td', cells)}</tr>"


def _cells(tag: str, cells: Iterable[str]) -> str:
    return "".join(f"<{tag} align=right valign=bottom>{cell}</{tag}>" for cell in cells)


def _table(lines: Sequence[str]) -> str:
    return f'<table width="100%" cellspacing=0>{"".join(lines)}</table>'
