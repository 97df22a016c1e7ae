"""IPython text: a file with magics, a pasted session with its prompts and outputs, or either inside Markdown."""

from dataclasses import replace

from bisector.errors import InputError
from bisector.workload.ipython.cells import Cell, cells_in, is_code, looks_pasted
from bisector.workload.ipython.programs import programs_of
from bisector.workload.python.idle import does_work
from bisector.workload.python.syntax import outline
from bisector.workload.reproducer import Form, Program, Reproducer, numbered
from bisector.workload.shell.posted import posted_in

SUFFIX = ".ipy"


def _read(reproducer: Reproducer) -> list[Program] | None:
    path = reproducer.path
    if not path.is_file() or not (path.suffix.lower() == SUFFIX or looks_pasted(reproducer.text)):
        return None
    cells, posted = cells_in(reproducer.text, path.name), posted_in(reproducer)
    if posted.timeits and (reproducer.part.isdecimal() or not reproducer.part):
        programs = numbered([*_beside_commands(cells, reproducer), *posted.timeits], reproducer)
    elif cells:
        programs = programs_of(cells, reproducer)
    else:
        raise InputError(f"{path.name} has no block of Python. Save the code alone in a file, or give --command.")
    return [replace(program, notes=(*program.notes, *posted.notes)) for program in programs]


def _beside_commands(cells: list[Cell], reproducer: Reproducer) -> list[Program]:
    """Either may be what got slow, so the Python is timed too, unless it only imports and shows a version."""
    code = list(filter(is_code, cells))
    programs = programs_of(code, replace(reproducer, part="", as_posted=True)) if code else []
    return [program for program in programs if program.function or does_work(outline(program.source, ""))]


FORM = Form(SUFFIX, _read)
