"""Benchmarks written for asv. `finding` lists a module's cases, `running` runs one, and `raw` times a `timeraw_`.

They follow asv_runner 0.3, and a test holds them against it. That package itself cannot be used. It needs Python 3.7,
and would have to be installed beside every candidate, in the user's own environments too. It also takes all of a
benchmark's samples in one go, so two versions could not take turns.

These differences are meant:

- A benchmark that is marked to be skipped is listed as skipped, where asv leaves it out.
- A case is not known by its index alone, since a release may change a list of parameters. See `protocol.cases`.
- `setup_cache` runs in the benchmark's process, except for a `peakmem_`. A new one would import everything again, and a
  fork cannot use the GPU or the threads that its parent has started.
- Some things that asv refuses are run: a folder with no `__init__.py`, or a `timeraw_` whose code prints.
"""

import importlib
import os
import sys
import traceback
import types
from typing import Callable, List, Sequence

from ....protocol import Program, Suite
from ..benchmark import Benchmark, NotLoaded, Unloadable
from .finding import cases_in
from .running import AsvBenchmark, Folders


def load(program: Program, suite: Suite, serve: Callable[[List[Benchmark], Callable[[], None]], None]) -> None:
    _set_variables(suite)
    package = _package_for(suite.root, program.package_modules)
    folders = Folders(is_shared=not suite.key)
    found: List[Benchmark] = []
    for file in suite.files:
        parts = [part for part in os.path.splitext(file)[0].split(os.sep) if part != "__init__"]
        try:
            _run_init(package)
            module = importlib.import_module(".".join([package.__name__, *parts]))
            found += [AsvBenchmark(case, file, folders) for case in cases_in(module, parts)]
        except (Exception, SystemExit) as error:
            traceback.print_exc()
            reason = NotLoaded("{} cannot be loaded: {}: {}".format(file, type(error).__name__, error))
            found.append(Unloadable(".".join(parts) or file, file, reason))
    serve(found, lambda: None)


def _set_variables(suite: Suite) -> None:
    """Those that asv sets where it has built no commit. The suite's options are `project=` and `conf_dir=`."""
    options = dict(option.split("=", 1) for option in suite.options)
    os.environ.update(
        ASV="true",
        ASV_PROJECT=options.get("project", ""),
        ASV_CONF_DIR=os.path.normpath(os.path.join(suite.root, options.get("conf_dir", os.pardir))),
        ASV_ENV_TYPE="existing",
        ASV_ENV_NAME="existing-py{}.{}".format(*sys.version_info),
        ASV_ENV_DIR=sys.prefix,
    )


def _package_for(root: str, modules: Sequence[str]) -> types.ModuleType:
    """The suite's folder as a package. What lies beside it comes last, as it may be the checkout of the candidate."""
    name = os.path.basename(root)
    if name in modules and os.path.isfile(os.path.join(root, "__init__.py")):
        # The suite lies inside the package. Only what the candidate lacks may come from the checkout.
        package = importlib.import_module(name)
        package.__path__ = [*getattr(package, "__path__", ()), root]
        return package
    if not name.isidentifier() or name in modules or name in sys.modules:
        name = "__benchmarks__"
    sys.path += [os.path.dirname(root), root]
    package = sys.modules[name] = types.ModuleType(name)
    package.__path__, package.__package__ = [root], name
    return package


def _run_init(package: types.ModuleType) -> None:
    path = os.path.join(package.__path__[0], "__init__.py")
    if os.path.isfile(path) and not hasattr(package, "__file__"):
        with open(path, "rb") as source:
            code = compile(source.read(), path, "exec", dont_inherit=True)
        package.__file__ = path
        try:
            exec(code, vars(package))
        except BaseException:
            del package.__file__  # so that each of its files meets the same error
            raise
