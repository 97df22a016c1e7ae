"""Tests that use the `benchmark` fixture. pytest runs each as usual, and the fixture hands us what it is to time.

`plugin` drives pytest, `finding` lists the tests, `fixture` stands in for the fixture's calls, and `running` runs one.
"""

import importlib
import os
import sys
import tempfile

from ....protocol import Program, Suite, kept_pytest_options
from ..benchmark import NotLoaded
from .plugin import Plugin, Serve

OWN_SETTINGS = ("addopts=", "filterwarnings=", "required_plugins=", "strict_config=false", "strict_markers=false")
"""A project's own ask for coverage, workers or no benchmarks, turn another version's warnings into errors, and refuse
the settings and marks of plugins that are not installed."""


def load(program: Program, suite: Suite, serve: Serve) -> None:
    scratch = tempfile.mkdtemp()
    sys.path.append(os.getcwd())
    pytest = importlib.import_module("pytest")
    words = ["-q", "--capture=no", "--continue-on-collection-errors"]
    words += ["--benchmark-enable", "--benchmark-storage=file://" + scratch]
    for setting in (*OWN_SETTINGS, "cache_dir=" + scratch):
        words += ["-o", setting]
    words += suite.options
    words += kept_pytest_options(os.environ.pop("PYTEST_ADDOPTS", ""))
    os.environ.pop("PYTEST_XDIST_WORKER", None)  # from a test that runs bisector; the plugin would turn itself off
    package = _outermost_package(suite.root)
    if package in program.package_modules:
        # The tests lie inside the package. Only they may come from the checkout.
        importlib.import_module(package)
        words.append("--import-mode=importlib")
    words += [os.path.join(suite.root, file) for file in suite.files] or [suite.root]
    plugin = Plugin(suite.root, serve)
    pytest.hookimpl(tryfirst=True)(Plugin.pytest_runtestloop)
    status = pytest.main([*words, *program.args], plugins=[plugin])
    if not plugin.has_served:
        raise NotLoaded("pytest ended with status {} before it ran a test".format(int(status)))


def _outermost_package(folder: str) -> str:
    name = ""
    while os.path.isfile(os.path.join(folder, "__init__.py")) and folder != os.sep:
        folder, name = os.path.split(folder)
    return name
