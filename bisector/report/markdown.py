"""The report as it goes into a GitHub issue."""

import html
import re
from collections.abc import Sequence

from bisector.report.document import Part
from bisector.words import printable

LIMIT = 65_000
"""GitHub takes 65,536 characters."""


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
            rows = [f"| {' | '.join(_escaped(cell[:300]) for cell in row)} |" for row in part.rows[: most // 100]]
            body = "\n".join([rows[0], "| --- " * len(part.rows[0]) + "|", *rows[1:]])
        case "link":
            body = f"- [{_escaped(text)}](<{part.detail}>)"
        case _:
            body = {"title": "# ", "heading": "## ", "item": "- ", "text": ""}[part.kind] + _escaped(text)
    if part.folded:
        return f"<details><summary>{html.escape(printable(part.folded))}</summary>\n\n{body}\n\n</details>"
    return body


def markdown(parts: Sequence[Part]) -> str:
    """The plot is left out: a link to a local file would be broken in an issue."""
    most = 32_000
    while True:
        text = "\n\n".join(_render(part, most) for part in parts if part.kind != "plot") + "\n"
        if len(text.encode()) <= LIMIT or most < 400:
            return re.sub(r"^(- .*)\n\n(?=- )", r"\1\n", text, flags=re.M)[:LIMIT]
        most //= 2
