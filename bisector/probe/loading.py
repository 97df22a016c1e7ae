"""Runs the user's file as Python itself would have."""

import linecache
import os
import sys
import types
from typing import Any, Callable, Dict, Sequence

# Flags of a code object. `inspect` has them too, but importing it would do some of the workload's importing.
CO_GENERATOR = 0x20
CO_COROUTINE = 0x80


def _shadows(folder: str, modules: Sequence[str]) -> bool:
    names = [part for module in modules for part in (module + ".py", os.path.join(module, "__init__.py"))]
    return any(os.path.exists(os.path.join(folder, name)) for name in names)


def prepare(job: Dict[str, Any]) -> Callable[[], types.ModuleType]:
    """Set the scene, and return a function that runs the file's top level."""
    path, source = job["path"], job["source"]
    folder, name = os.path.dirname(path), os.path.splitext(os.path.basename(path))[0]
    # In the package's own checkout, the source beside the script must not stand in for the candidate.
    sys.path.insert(len(sys.path) if _shadows(folder, job["modules"]) else 0, folder)
    sys.argv = [path, *job["args"]]
    linecache.cache[path] = (len(source), None, source.splitlines(True), path)
    code = compile(source, path, "exec", dont_inherit=True)
    if not job["function"]:
        name = "__main__"
    elif name in sys.modules or name in job["modules"] or "." in name:
        name = "__workload__"

    def run() -> types.ModuleType:
        module = sys.modules[name] = types.ModuleType(name)
        module.__file__ = path
        try:
            exec(code, vars(module))
        except SystemExit as stop:
            if stop.code or job["function"]:
                raise
        return module

    return run


def callable_in(module: types.ModuleType, job: Dict[str, Any]) -> Callable[[], Any]:
    """The workload as a plain function that does all of its work before it returns."""
    function, keywords = getattr(module, job["function"]), job["keywords"]
    flags = getattr(getattr(function, "__code__", None), "co_flags", 0)
    if flags & CO_COROUTINE:
        import asyncio

        loop = asyncio.new_event_loop()
        return lambda: loop.run_until_complete(function(**keywords))
    if flags & CO_GENERATOR:
        return lambda: list(function(**keywords))
    return (lambda: function(**keywords)) if keywords else function
