"""Runs the command in a process of its own that has its libraries loaded already.

Loading them is half of a small run's time, and the tests make some two hundred runs.
"""

import ctypes
import multiprocessing
import os
import sys
import tempfile

LIBRARIES = [
    "bisector.cli.runs",
    "bisector.cli.upkeep",
    "bisector.report.formats.html",
    "bisector.report.formats.plot",
    "scipy.special",
    "tests.warm_up",
]
_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(LIBRARIES)


def _main(words, folder, variables, out, err):
    from bisector.cli import main

    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    # The loader read LD_LIBRARY_PATH when the server started, so it would not find a stand-in for NVML.
    for place in variables.get("LD_LIBRARY_PATH", "").split(os.pathsep):
        if os.path.exists(library := os.path.join(place, "libnvidia-ml.so.1")):
            ctypes.CDLL(library)
            break
    for stream, path in ((sys.stdout, out), (sys.stderr, err)):
        os.dup2(os.open(path, os.O_WRONLY), stream.fileno())
    sys.argv = ["bisector", *words]
    main()


def call(words, folder, variables):
    """The exit code, the standard output and the standard error."""
    with tempfile.NamedTemporaryFile("r") as out, tempfile.NamedTemporaryFile("r") as err:
        process = _context.Process(target=_main, args=(words, folder, variables, out.name, err.name))
        process.start()
        process.join()
        return process.exitcode, out.read(), err.read()
