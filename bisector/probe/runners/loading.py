"""Runs the user's file as Python itself would have."""

import contextlib
import importlib
import linecache
import os
import sys
import types
from typing import TYPE_CHECKING, Any, Callable, Optional, Sequence

from ..protocol import Program
from . import exiting

if TYPE_CHECKING:
    from ..printed.stopwatch import Stopwatch
    from ..rewriting import Rewriter


def _shadows(folder: str, modules: Sequence[str]) -> bool:
    names = [part for module in modules for part in (module + ".py", os.path.join(module, "__init__.py"))]
    return any(os.path.exists(os.path.join(folder, name)) for name in names)


def prepare(program: Program, stopwatch: Optional["Stopwatch"], rewriter: Optional["Rewriter"]) -> Callable[[], Any]:
    """Set the scene, and return a function that runs the file's top level."""
    path, source = program.path, program.source
    if program.shell:
        from . import shell  # late, since a script may be timing its own import of subprocess

        return shell.prepare(program)
    folder, name = os.path.dirname(path), os.path.splitext(os.path.basename(path))[0]
    package = program.module.rpartition(".")[0]
    if package:  # as under `python -m`, where the modules beside it are found only through their package
        name = program.module
        for _ in package.split("."):
            folder = os.path.dirname(folder)
    # In the package's own checkout, the source beside the script must not stand in for the candidate.
    sys.path.insert(len(sys.path) if _shadows(folder, program.package_modules) else 0, folder)
    sys.path.append(os.getcwd())  # the last resort, as for a script that is meant to be run with `python -m`
    sys.argv = [path, *program.args]
    linecache.cache[path] = (len(source), None, source.splitlines(True), path)
    if rewriter:
        code = rewriter.compile(source, path)
    else:
        code = compile(stopwatch.rewritten(source) if stopwatch else source, path, "exec", dont_inherit=True)
    if not program.function or program.is_main:
        name = "__main__"
    elif not package and (name in sys.modules or name in program.package_modules or "." in name):
        name = "__workload__"

    def run() -> types.ModuleType:
        with contextlib.ExitStack() if program.function else exiting.watched():
            if package:
                _import_package(package)
            module = sys.modules[name] = types.ModuleType(name)
            module.__file__, module.__package__ = path, package or None
            vars(module).update(stopwatch.globals() if stopwatch else {})
            exec(code, vars(module))
        return sys.modules[name]

    return run


def _import_package(name: str) -> None:
    """A library's wheels may lack the folder of benchmarks that its checkout has."""
    try:
        importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not (name + ".").startswith("{}.".format(error.name)):
            raise


def callable_in(module: types.ModuleType, program: Program) -> Callable[[], Any]:
    assert program.function
    function, keywords = getattr(module, program.function), program.keywords
    if not callable(function):
        raise TypeError("{} is a {}, and no function to time".format(program.function, type(function).__name__))
    return (lambda: function(**keywords)) if keywords else function


def has_uncalled_workload(program: Program) -> bool:
    """Whether a script that never names `workload` has got one all the same, as by `from module import *`."""
    return not program.function and "workload" not in program.source and hasattr(sys.modules["__main__"], "workload")
