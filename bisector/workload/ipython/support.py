"""What stands in for IPython in the measured Python. A source gets the pieces that it uses, so its copy runs alone."""

import re

from bisector.workload.python.editing import awaits, global_line, indented, replaced, text_of
from bisector.workload.python.syntax import parse

PIECES = {
    "display": """
def display(*values, **options):
    for value in values:
        print(repr(value))
""",
    "get_ipython": """
def get_ipython():
    return None
""",
    "_change_folder": """
def _change_folder(folder):
    import os
    folder = os.path.expanduser(_expanded(folder) or "~")
    if os.path.isdir(folder):  # IPython goes on without it too
        os.chdir(folder)
""",
    "_make_folders": """
def _make_folders(words):
    import os, shlex
    for word in shlex.split(_expanded(words)):
        if not word.startswith("-") and not os.path.lexists(os.path.expanduser(word)):
            os.makedirs(os.path.expanduser(word))
""",
    "_expanded": r"""
def _expanded(text):
    import os, re
    def value(found):
        try:
            return str(eval(found.group(1) or found.group(2), globals()))
        except Exception:
            return found.group()
    return os.path.expandvars(re.sub(r"\$(\w+)|\$?{([^{}]+)}", value, text))
""",
    "_write_module": """
def _write_module(name, source):
    import os, sys, tempfile
    sys.path.insert(0, tempfile.mkdtemp())
    with open(os.path.join(sys.path[0], name), "w", encoding="utf-8") as file:
        file.write(source)
""",
    "_run_async": """
def _run_async(function, loops=[]):
    import asyncio
    if not loops:
        loops.append(asyncio.new_event_loop())
        asyncio.set_event_loop(loops[0])
    loops[0].run_until_complete(function())
""",
    "_timeit_result": """
def _timeit_result(function):
    import time, types
    began = time.perf_counter()
    function()
    took = time.perf_counter() - began
    return types.SimpleNamespace(
        loops=1, repeat=1, best=took, worst=took, average=took, stdev=0.0, timings=[took], all_runs=[took]
    )
""",
    "_Reached": '''
class _Reached(BaseException):
    """Ends the set-up at the timed line."""
    passes, frames, stopped = [], [], False

    @classmethod
    def stop(cls):
        import sys
        cls.frames.append(sys._getframe())  # which keeps the callers' variables alive
        cls.stopped = True
        raise cls

    class within:
        """A `with` around the timed line stays open."""
        def __init__(self, context):
            self.context = context
        def __enter__(self):
            return self.context.__enter__()
        def __exit__(self, *error):
            return _Reached.frames.append(self) if _Reached.stopped else self.context.__exit__(*error)
''',
}


def with_top_level_await(source: str) -> str:
    """Each statement that awaits runs on the event loop."""
    for node in reversed(parse(source, "The code").body):
        if awaits(node):
            function = f"async def _awaiting():\n{indented(global_line(node) + text_of(source, node))}"
            source = replaced(source, node, f"{function}\n_run_async(_awaiting)")
    return source


def with_its_pieces(source: str) -> str:
    pieces: list[str] = []
    for name, piece in PIECES.items():  # a piece may use a later one
        if any(name in text and re.search(rf"(?<![\w.]){name}[(.]", text) for text in (source, *pieces)):
            pieces.append(piece.lstrip())
    return "\n".join([*pieces, source])
