"""Fill the report templates, as one self-contained HTML page or as a PDF."""

import base64
import logging
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

PDF_WIDTH_POINTS = 520


def render_page(file_name: str, template: str, **values: Any) -> bytes:
    """PDF if the name ends in .pdf, and otherwise HTML. No value can become markup."""
    for_pdf = Path(file_name).suffix.casefold() == ".pdf"
    width = PDF_WIDTH_POINTS if for_pdf else None
    page = _environment().get_template(template).render(for_pdf=for_pdf, width=width, **values)
    return _as_pdf(page) if for_pdf else page.encode()


def _as_pdf(page: str) -> bytes:
    from fpdf import FPDF, TextStyle
    from matplotlib import get_data_path

    logging.getLogger("fontTools").setLevel(logging.ERROR)
    document, fonts = FPDF(), Path(get_data_path(), "fonts", "ttf")
    for style, name in (("", "DejaVuSans"), ("B", "DejaVuSans-Bold")):
        document.add_font("DejaVu", style, fonts / f"{name}.ttf")
    document.add_page()
    document.set_font("DejaVu", size=9)
    headings = {
        tag: TextStyle("DejaVu", "B", size, "#000000", t_margin=3, b_margin=0.3)
        for tag, size in (("h1", 16), ("h2", 12), ("h3", 10))
    }
    document.write_html(page, font_family="DejaVu", tag_styles=headings)
    return bytes(document.output())


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("mcigui.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["png"] = lambda data: (
        "data:image/png;base64," + base64.b64encode(data).decode()
    )
    return environment
