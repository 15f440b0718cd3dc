"""A page as HTML, with no script and nothing to fetch."""

import base64

import jinja2

from kilnsim.report.content import Chart, Page
from kilnsim.report.drawing import PIXELS_PER_INCH, rendered
from kilnsim.results.table import Table, Value
from kilnsim.results.text import printable
from kilnsim.results.wording import cell_text

_MOST_ROWS = 2000


def as_html(page: Page) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("kilnsim.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"text": _text, "anchor": _anchor, "base64_svg": _base64_svg, "pixels": _pixels}
    environment.tests |= {
        "chart": lambda item: isinstance(item, Chart),
        "table": lambda item: isinstance(item, Table),
        "pair": lambda cell: isinstance(cell, tuple),
    }
    return environment.get_template("page.html").render(page=page, most_rows=_MOST_ROWS)


def _text(value: Value) -> str:
    return printable(cell_text(value))


def _anchor(title: str) -> str:
    return title.lower().replace(" ", "-")


def _base64_svg(chart: Chart) -> str:
    return base64.b64encode(rendered(chart.figure, "svg")).decode()


def _pixels(chart: Chart) -> list[int]:
    return [round(inches * PIXELS_PER_INCH) for inches in chart.figure.get_size_inches()]
