"""A Jupyter notebook: its code cells in order."""

import json
from collections.abc import Iterator
from typing import Any

from bisector.errors import InputError
from bisector.workload.ipython.cells import Cell
from bisector.workload.ipython.programs import programs_of
from bisector.workload.reproducer import Form, Program, Reproducer

SUFFIX = ".ipynb"
TEXTS = ("source", "text", "text/plain")
"""The keys under which a cell or an output has its text."""


def _read(reproducer: Reproducer) -> list[Program] | None:
    if reproducer.path.suffix.lower() != SUFFIX or not reproducer.path.is_file():
        return None
    name = reproducer.path.name
    try:
        cells = json.loads(reproducer.text)["cells"]
        code = (cell for cell in cells if cell["cell_type"] == "code")
        found = [_cell(cell, name, number) for number, cell in enumerate(code, 1)]
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InputError(f"{name} is not a notebook of format 4. Save it again from Jupyter.") from None
    return programs_of(found, reproducer)


def _cell(saved: Any, file: str, number: int) -> Cell:
    outputs = saved.get("outputs") or []
    error = next((str(output["ename"]) for output in outputs if output.get("ename")), "")
    text = "".join(saved["source"]).replace("\r\n", "\n")
    return Cell(text, file, number=number, has_output=bool(outputs), error=error.removeprefix("KeyboardInterrupt"))


def all_its_text(saved: str) -> str:
    """Of a notebook that has been read: its prose and code, each cell with what it has printed."""
    return "\n".join(_texts(json.loads(saved)["cells"]))


def _texts(saved: object, key: str = "") -> Iterator[str]:
    if key in TEXTS and isinstance(saved, str | list):
        yield "".join(map(str, saved))
    elif isinstance(saved, list):
        yield from (text for item in saved for text in _texts(item))
    elif isinstance(saved, dict):  # a cell's source comes before its outputs
        yield from (text for name in (*TEXTS, "outputs", "data") for text in _texts(saved.get(name), name))


FORM = Form(SUFFIX, _read)
