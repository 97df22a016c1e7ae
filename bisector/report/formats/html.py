"""The report as one HTML file that needs no network."""

import base64
from collections.abc import Sequence

from jinja2 import Environment, PackageLoader

from bisector.report.sections.part import Part
from bisector.words import printable

TEMPLATES = Environment(loader=PackageLoader("bisector.report.formats"), autoescape=True, trim_blocks=True)


def page(parts: Sequence[Part], plot: bytes) -> str:
    return printable(TEMPLATES.get_template("report.html").render(parts=parts, plot=base64.b64encode(plot).decode()))
