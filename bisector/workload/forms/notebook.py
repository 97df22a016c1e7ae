"""A Jupyter notebook: its code cells in order, as one Python file.

What `%time` and `%timeit` wrap runs once. Other magics and `!` lines are dropped.
"""

import json
import re

from bisector.errors import InputError
from bisector.workload.forms.function import function_to_time
from bisector.workload.reproducer import Form, Program, Reproducer

SUFFIX = ".ipynb"

_TIMING = r"(?:timeit|time|prun)\b(?:\s+-[nrp]\s*\d+|\s+-[qo])*\s*"  # with its options, as in `timeit -n 3 -q`
_ASSIGNMENT = r"(?:\w+\s*=\s*)?"  # a magic's value may be kept, as in `files = !ls`
CELL_MAGIC_AROUND_PYTHON = re.compile(rf"%%(?:{_TIMING}|capture\b.*)")
TIMING_LINE = re.compile(rf"^(?P<before>\s*{_ASSIGNMENT})%{_TIMING}")
ENV_LINE = re.compile(r"(?P<indent>\s*)%env (?P<name>\w+)[= ](?P<value>.*)")
SHELL_OR_MAGIC_LINE = re.compile(rf"(?P<indent>\s*){_ASSIGNMENT}(?:![^=]|%[a-z])")
HELP_LINE = re.compile(r"(?P<indent>\s*)[\w.]+\?\??$")


def _read(reproducer: Reproducer) -> Program | None:
    if reproducer.path.suffix.lower() != SUFFIX or not reproducer.path.is_file():
        return None
    cells = map(_cell_as_python, _code_cells(reproducer))
    source = "\n\n".join(cell for cell in cells if cell) + "\n"
    return Program(source, function_to_time(source, reproducer))


def _code_cells(reproducer: Reproducer) -> list[str]:
    try:
        cells = json.loads(reproducer.text)["cells"]
        return ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{reproducer.path.name} is not a notebook of format 4. Save it again from Jupyter.") from None


def _cell_as_python(cell: str) -> str:
    lines = cell.strip("\n").splitlines()
    if lines and lines[0].startswith("%%"):
        if not CELL_MAGIC_AROUND_PYTHON.match(lines[0]):
            return ""  # another language, as after `%%bash`
        lines[0] = CELL_MAGIC_AROUND_PYTHON.sub("", lines[0])
    return "\n".join(map(_line_as_python, lines)).strip("\n")


def _line_as_python(line: str) -> str:
    line = TIMING_LINE.sub(r"\g<before>", line)
    if setting := ENV_LINE.fullmatch(line):
        return f"{setting['indent']}__import__('os').environ[{setting['name']!r}] = {setting['value']!r}"
    if dropped := SHELL_OR_MAGIC_LINE.match(line) or HELP_LINE.match(line):
        return f"{dropped['indent']}pass  # {line.strip()}"  # it may be all that a block holds
    return line


FORM = Form(SUFFIX, _read)
