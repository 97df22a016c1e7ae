"""A new source, metric or form of workload is one new file, and one line that lists it."""

import shutil

import pytest

from tests.conftest import ROOT
from tests.wheelhouse import PRINTS_COST

MARKDOWN_FORM = """
from bisector.workload.reproducer import Form, Program

def _read(reproducer):
    if reproducer.path.suffix != ".md":
        return None
    return Program(reproducer.text.split("```python")[1].split("```")[0])

FORM = Form(".md", _read)
"""

PACKAGES_METRIC = """
from bisector.model.metrics.base import SingleValue

class Packages(SingleValue):
    keyword = "packages"
    worse = "higher in packages loaded"

    def value(self, outcome):
        return len(outcome.loaded)
"""

BUILD_SERVER_SOURCE = """
from dataclasses import dataclass
from pathlib import Path

from bisector.packages.index.download import hashed
from bisector.model.candidate import Candidate
from bisector.model.source import Source
from bisector.environments.interpreter import OURS
from bisector.versions.sources.supplier import Axis, Supplier

@dataclass(frozen=True)
class FromBuildServer(Source):
    kind = "build"
    noun = "build"
    number: int = 0

class BuildSupplier(Supplier):
    source = FromBuildServer

    @classmethod
    def recognise(cls, text):
        return text if text.startswith("#") else None

    def _axis(self, package, numbers):
        return Axis([Candidate(f"#{n}", package, f"1.{n}", FromBuildServer(n), OURS) for n in numbers])

    def ends(self, package, ends):
        return self._axis(package, [int(end.text[1:]) for end in ends])

    def between(self, package, good, bad):
        return self._axis(package, range(int(good.text[1:]), int(bad.text[1:]) + 1))

    def build(self, candidate, venvs):
        [wheel] = Path("wheels").absolute().glob(f"demo-1.{candidate.source.number}-*")
        return venvs.build(candidate, hashed(wheel))
"""


@pytest.fixture
def add(user):
    """Adds a file and a line to a copy of bisector, which the user then runs."""
    for folder in ("bisector", "envs", "workloads"):
        shutil.copytree(ROOT / folder, user.home / "checkout" / folder)
    user.launcher = ["env", f"PYTHONPATH={user.home / 'checkout'}"]

    def add(path, text, after, line):
        new = user.write(f"checkout/bisector/{path}", text)
        listing = new.with_name("__init__.py")
        assert after in listing.read_text()
        listing.write_text(listing.read_text().replace(after, f"{after}\n    {line},"))

    return add


def listed_class(module, name):
    return f"__import__('importlib').import_module('bisector.{module}').{name}"


def test_a_form(user, add):
    add("workload/forms/markdown.py", MARKDOWN_FORM, "FORMS = (", "'markdown'")
    user.house.history([1, 3])
    user.write("report.md", f"This got slow:\n\n```python\n{PRINTS_COST}```\n")
    assert user.bisect("1.0", "1.1", "--no-profile", workload="report.md").json["first_bad"] == "1.1"


def test_a_metric(user, add):
    line = listed_class("model.metrics.packages", "Packages")
    add("model/metrics/packages.py", PACKAGES_METRIC, "METRICS: list[type[Metric]] = [", line)
    user.house.add("lib", "1")
    user.house.history(["", "import lib"])
    user.write("work.py", "import demo")
    done = user.time("1.0", "1.1", "--metric", "packages", "--with", "lib")
    assert done.json["first_bad"] == "1.1"
    assert "higher in packages loaded" in done.json["summary"]


def test_a_source_whose_run_is_also_resumed(user, add):
    line = listed_class("versions.sources.build_server", "BuildSupplier")
    add("versions/sources/build_server.py", BUILD_SERVER_SOURCE, "SUPPLIERS: list[type[Supplier]] = [", line)
    user.house.history([1, 1, 3])
    cut = user.bisect("#0", "#2", "--budget", "1ms", "--no-profile")
    summary = user.call("resume", cut.folder, "--budget", "10m", "--json").json["summary"]
    assert summary.startswith("demo #2 is the first bad build: 3.00× worse")
