"""The report as it goes into a GitHub issue."""

import html
import re
from collections.abc import Sequence

from bisector.report.sections.part import Part
from bisector.words import printable

LIMIT = 65_000
"""GitHub takes 65,536 characters."""
LONGEST_PART = 32_000
SHORTEST_PART = 400
"""Characters. Long parts are cut to half their length, again and again, until the whole fits or they are this short."""
LONGEST_CELL = 300
USUAL_ROW = 100
"""Characters, by which a part's length becomes a table's number of rows."""
PREFIXES = {"title": "# ", "heading": "## ", "item": "- ", "text": ""}


def _escaped(text: str) -> str:
    """No markup, and no mention or link to an issue either."""
    text = html.escape(" ".join(printable(text).split()), quote=False)
    text = re.sub(r"([\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", text)
    return re.sub(r"^([-+=#])", r"\\\1", re.sub(r"([@#])(?=\w)", "\\1\u2060", text))


def _render(part: Part, most: int) -> str:
    text = printable(part.text if len(part.text) <= most else part.text[:most] + "\n[cut short]")
    match part.kind:
        case "code":
            fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
            body = f"{fence}{part.detail}\n{text.rstrip()}\n{fence}"
        case "table":
            heading, *rows = [[_escaped(cell[:LONGEST_CELL]) for cell in row] for row in part.rows[: most // USUAL_ROW]]
            rule = ["---" for _ in heading]
            body = "\n".join(f"| {' | '.join(row)} |" for row in (heading, rule, *rows))
        case "fold":
            body = f"<details><summary>{html.escape(text)}</summary>"
        case "end":
            body = "</details>"
        case "link":
            body = f"- [{_escaped(text)}](<{part.detail}>)"
        case _:
            body = PREFIXES[part.kind] + _escaped(text)
    if part.folded:
        return f"<details><summary>{html.escape(printable(part.folded))}</summary>\n\n{body}\n\n</details>"
    return body


def markdown(parts: Sequence[Part]) -> str:
    """Pictures are left out: a link to a local file would be broken in an issue."""
    most = LONGEST_PART
    while True:
        text = "\n\n".join(_render(part, most) for part in parts if part.kind not in ("plot", "flame")) + "\n"
        if len(text.encode()) <= LIMIT or most < SHORTEST_PART:
            return re.sub(r"^(- .*)\n\n(?=- )", r"\1\n", text, flags=re.M)[:LIMIT]
        most //= 2
