"""A Jupyter notebook as a script."""

import json
import re

from bisector.errors import InputError

TIMING = r"(?:timeit|time|prun)\b(?:\s+-[nrp]\s*\d+|\s+-[qo])*\s*"
TRANSPARENT = re.compile(rf"%%(?:{TIMING}|capture\b.*)")
LINE_MAGIC = re.compile(rf"^(\s*(?:\w+\s*=\s*)?)%{TIMING}")
NOT_PYTHON = re.compile(r"^(\s*)(?:\w+\s*=\s*)?(?:![^=]|%[a-z])|^(\s*)[\w.]+\?\??$")


def _line(line: str) -> str:
    line = LINE_MAGIC.sub(r"\1", line)
    if setting := re.fullmatch(r"(\s*)%env (\w+)[= ](.*)", line):
        return f"{setting[1]}__import__('os').environ[{setting[2]!r}] = {setting[3]!r}"
    found = NOT_PYTHON.match(line)
    return f"{found[1] or found[2] or ''}pass  # {line.strip()}" if found else line


def notebook_source(text: str, name: str) -> str:
    """The code cells in order. What `%time` and `%timeit` wrap runs once; other magics and `!` are dropped."""
    try:
        cells = ["".join(cell["source"]) for cell in json.loads(text)["cells"] if cell["cell_type"] == "code"]
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{name} is not a notebook of format 4. Save it again from Jupyter.") from None
    parts = []
    for cell in cells:
        lines = cell.strip("\n").splitlines()
        if lines and lines[0].startswith("%%"):
            lines = [TRANSPARENT.sub("", lines[0]), *lines[1:]] if TRANSPARENT.match(lines[0]) else []
        parts.append("\n".join(map(_line, lines)).strip("\n"))
    return "\n\n".join(filter(None, parts)) + "\n"
