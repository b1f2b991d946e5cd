"""One subject's report on one page, for a case meeting, with text as text and plots as vectors."""

import textwrap
from collections.abc import Sequence
from io import BytesIO

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import FigureCanvasPdf
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from PIL import Image

from mcigui.core.findings import STATUS_COLOURS
from mcigui.core.options import DISCLAIMER, TIMEPOINTS, VISIT_WORDS
from mcigui.morphometry.labels.table import MAIN_REGIONS
from mcigui.morphometry.measured import PUBLISHED_SOURCES
from mcigui.report import centiles, hippocampi, trajectory
from mcigui.report.maps import HEAT, map_picture
from mcigui.report.person_curves import visits_on_curves
from mcigui.report.rates import draw_rate
from mcigui.report.summary import checks_line, person_line, what_it_shows, yearly_rates
from mcigui.report.vector import STYLE, UNDATED
from mcigui.report.visit_tables import artefacts_table
from mcigui.results.result import SIMULATED, TOO_FAINT, Result

WIDTH_MM, HEIGHT_MM, MARGIN_MM = 210, 297, 14
TEXT_WIDTH_MM = WIDTH_MM - 2 * MARGIN_MM
MM_PER_INCH, POINTS_PER_MM = 25.4, 72 / 25.4
LETTER_WIDTH, LINE_HEIGHT = 0.54, 1.35  # in ems of DejaVu Sans
INK, GREY = "#1c1f24", "#555d68"
FOOTER_MM = 22
CUT_SHORT = " … The HTML report has the rest."


class _Page:
    """It is filled from the top. Places are in millimetres from the top left of its margins."""

    def __init__(self) -> None:
        self.figure = Figure((WIDTH_MM / MM_PER_INCH, HEIGHT_MM / MM_PER_INCH))
        self.y = 0.0

    @property
    def room(self) -> float:
        return HEIGHT_MM - 2 * MARGIN_MM - FOOTER_MM - self.y

    def put(self, text: str, x: float, y: float, **style: object) -> None:
        place = (MARGIN_MM + x) / WIDTH_MM, 1 - (MARGIN_MM + y) / HEIGHT_MM
        self.figure.text(*place, text, {"va": "top", "color": INK, "size": 7.5} | style)

    def paragraph(self, text: str, size: float = 7.5, lines: int = 99, **style: object) -> None:
        letters = int(TEXT_WIDTH_MM * POINTS_PER_MM / (LETTER_WIDTH * size))
        printable = "".join(map(_printed, text))
        ending = CUT_SHORT if lines > 1 else "…"
        for line in textwrap.wrap(printable, letters, max_lines=lines, placeholder=ending):
            self.put(line, 0, self.y, size=size, **style)
            self.y += LINE_HEIGHT * size / POINTS_PER_MM

    def heading(self, text: str, **style: object) -> None:
        self.y += 3
        self.paragraph(text, 9, 1, weight="bold", **style)
        self.y += 0.5

    def axes(self, x: float, y: float, width: float, height: float) -> Axes:
        bottom = 1 - (MARGIN_MM + y + height) / HEIGHT_MM
        box = (MARGIN_MM + x) / WIDTH_MM, bottom, width / WIDTH_MM, height / HEIGHT_MM
        return self.figure.add_axes(box)

    def picture(self, png: bytes, x: float, width: float) -> float:
        """Returns its height."""
        pixels = np.asarray(Image.open(BytesIO(png)).convert("RGB"))
        height = width * pixels.shape[0] / pixels.shape[1]
        axes = self.axes(x, self.y, width, height)
        axes.imshow(pixels, interpolation="none")
        axes.axis("off")
        return height


def _printed(letter: str) -> str:
    """One that the font lacks is given by its number, so that two identifiers never look alike."""
    if not letter.isprintable():
        return " "
    has_glyph = get_font(findfont(FontProperties())).get_char_index(ord(letter))
    return letter if has_glyph else f"[U+{ord(letter):04X}]"


def subject_pdf(result: Result, volume_notes: Sequence[str]) -> bytes:
    with rc_context(STYLE | {"font.size": 7}):
        page = _Page()
        page.paragraph(result.subject, 16, 1, weight="bold")
        page.paragraph(person_line(result), 9, 1, color=GREY)
        if result.simulated:
            page.paragraph(SIMULATED, 9, 1, color=STATUS_COLOURS["warning"])
        page.y += 1
        page.paragraph(what_it_shows(result), 9.5)
        _volumes(page, result)
        _change(page, result)
        _hippocampi(page, result)
        _score(page, result)
        _checks(page, result)
        page.y += page.room + 2
        page.paragraph(" ".join(_small_print(result, volume_notes)), 5.5, 7, color=GREY)
        page.paragraph(
            f"mcigui {result.software.get('mcigui', '')}. {DISCLAIMER}", 6.5, weight="bold"
        )
        FigureCanvasPdf(page.figure).print_pdf(buffer := BytesIO(), metadata=UNDATED["pdf"])
    return buffer.getvalue()


def _volumes(page: _Page, result: Result) -> None:
    """The first and the last visit's, beside the curves with every visit on them."""
    labelled = [
        (name, visit)
        for name, visit in result.visits.items()
        if visit.volumes and not (result.is_series and visit.left_out)
    ]
    if not labelled:
        return
    page.heading("Volumes in ml, with their centiles")
    shown = [labelled[0], *labelled[1:][-1:]]
    for column, (name, visit) in enumerate(shown):
        right = 44 + 20 * column
        page.put(VISIT_WORDS[name], right + 7, page.y, ha="right", size=7, color=GREY)
        for row, region in enumerate(MAIN_REGIONS, 1):
            ml, centile = visit.volume_cells(region)
            centile = centile.replace("1 or below", "≤1").replace("99 or above", "≥99")
            page.put(ml, right, page.y + 3.3 * row, ha="right", size=7)
            page.put(
                centile, right + 7, page.y + 3.3 * row, ha="right", size=7, color=centiles.BAND[0]
            )
    for row, words in enumerate(MAIN_REGIONS.values(), 1):
        page.put(words, 0, page.y + 3.3 * row, size=7)
    if (visits := visits_on_curves(result)) and result.norms and result.sex:
        for n, region in enumerate(centiles.DEFAULT_REGIONS):
            axes = page.axes(84 + 35.5 * n, page.y + 6, 26, 28)
            centiles.draw_region(axes, result.norms, result.sex, visits, region, dark=False)
            axes.set_ylabel("")
    page.y += 3.3 * (len(MAIN_REGIONS) + 1)


def _change(page: _Page, result: Result) -> None:
    rates = yearly_rates(result)
    courses = list(filter(None, map(result.trajectory, centiles.DEFAULT_REGIONS)))
    if not (rates or courses):
        return
    page.heading("Change, with 95% intervals" if result.course else "Change")
    for row, (region, rate) in enumerate(rates.items()):
        draw_rate(page.axes(0, page.y + 4 + 12 * row, 71, 3.5), region, rate, dark=False)
    for n, course in enumerate(courses):
        axes = page.axes(84 + 35.5 * n, page.y + 4, 26, 23)
        trajectory.draw_course(axes, course, list(result.visits), dark=False)
        axes.set_title(axes.get_title().partition("\n")[0] + ", %", fontsize=7)
        axes.set_ylabel("")
    page.y += 35


def _hippocampi(page: _Page, result: Result) -> None:
    views = hippocampi.before_and_after(result)
    if views:
        page.heading("The hippocampi" + (", before and after" if len(views) > 1 else ""))
        width = (TEXT_WIDTH_MM - 2) / 2
        height = width * hippocampi.FIELD_MM[1] / hippocampi.FIELD_MM[0]
        for n, view in enumerate(views):
            hippocampi.draw_view(page.axes((width + 2) * n, page.y, width, height), view)
        page.y += height


def _score(page: _Page, result: Result) -> None:
    if not result.card or result.status == "failed":
        return
    has_score = result.score is not None
    page.heading(f"{result.card.plain_name}: {result.score:.2f}" if has_score else "No score")
    page.paragraph(result.score_text or result.single_scan_text, lines=3, color=GREY)
    drawn = [v for name, v in result.visits.items() if name in TIMEPOINTS and v.mni and v.heatmap]
    for visit in drawn[-1:]:
        assert visit.mni and visit.heatmap
        if visit.ranking is None:
            page.paragraph(TOO_FAINT.format(heatmap="heatmap"))
            continue
        page.y += 0.5
        page.y += 1 + page.picture(map_picture(visit.mni, visit.heatmap, HEAT), 0, TEXT_WIDTH_MM)
        whose = "it" if has_score else "the single-scan score"
        page.paragraph(f"What raised {whose}: {', '.join(map(str, visit.ranking[:4]))}.", lines=1)


def _checks(page: _Page, result: Result) -> None:
    """The pictures of a failed scan stand in for all that it lacks."""
    page.heading(checks_line(result), color=STATUS_COLOURS[result.status])
    pictures = [visit.picture_png for visit in result.visits.values() if visit.picture_png]
    room = page.room / 2 if result.status == "failed" else page.room
    lines = max(int(room * POINTS_PER_MM / (LINE_HEIGHT * 6.5)), 2)
    (_, *kinds), rows = artefacts_table(result)
    figures = [
        f"{visit}: {', '.join(f'{k.lower()} {v}' for k, v in zip(kinds, row, strict=True) if v)}."
        for visit, *row in rows
    ]
    page.paragraph(" ".join([*result.reasons, *result.notes, *figures]), 6.5, lines)
    if result.status == "failed" and page.room > 75:
        page.y += 2
        for n, png in enumerate(pictures[:2]):
            page.picture(png, n * (TEXT_WIDTH_MM / 2 + 1), TEXT_WIDTH_MM / 2 - 1)


def _small_print(result: Result, volume_notes: Sequence[str]) -> list[str]:
    notes = [*volume_notes, result.provenance]
    if result.change and result.change.figures:
        notes += [result.caution, PUBLISHED_SOURCES]
    return notes
