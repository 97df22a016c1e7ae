"""IPython text: a file with magics, a pasted session with its prompts and outputs, or either inside Markdown."""

from bisector.errors import InputError
from bisector.workload.ipython.cells import cells_in, is_code, looks_pasted
from bisector.workload.ipython.programs import programs_of
from bisector.workload.reproducer import Form, Program, Reproducer
from bisector.workload.shell.programs import of_posted_timeits

SUFFIX = ".ipy"


def _read(reproducer: Reproducer) -> list[Program] | None:
    path = reproducer.path
    if not path.is_file() or not (path.suffix.lower() == SUFFIX or looks_pasted(reproducer.text)):
        return None
    cells = cells_in(reproducer.text, path.name)
    if not any(map(is_code, cells)) and (timeits := of_posted_timeits(reproducer)):
        return timeits
    if not cells:
        raise InputError(f"{path.name} has no block of Python. Save the code alone in a file, or give --command.")
    return programs_of(cells, reproducer)


FORM = Form(SUFFIX, _read)
