"""Any Python file, timed as a whole."""

from bisector.workload.reproducer import Form, Program, Reproducer


def _read(reproducer: Reproducer) -> Program | None:
    return Program(reproducer.text) if reproducer.path.is_file() else None


FORM = Form(".py", _read)
