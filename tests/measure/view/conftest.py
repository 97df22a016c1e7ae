"""Real processes in real views, by each of the means."""

import os
import sys
from dataclasses import replace

import pytest

from bisector.measure.block import BlockTask
from bisector.measure.session import Subject
from bisector.measure.view import overlay, refusals
from bisector.model.candidate import Environment
from bisector.model.question import Check
from bisector.workload.read import read_workload
from tests.conftest import setting, unavailable

# A module of the standard library stands for the package under test.
SUBJECTS = tuple(Subject(name, Environment(name, sys.executable, "", "", modules=("colorsys",))) for name in "ab")


class Machine:
    """A user's project, home and temporary folder, and a folder elsewhere on the disk."""

    def __init__(self, top, means):
        self.top, self.means = top, means
        self.project, self.home, self.elsewhere = top / "project", top / "home", top / "elsewhere"
        for folder in (self.project, self.home / ".cache", self.elsewhere, top / "tmp"):
            folder.mkdir(parents=True)
        self.setting = setting(top)

    def put(self, name, content="precious"):
        path = self.project / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)
        return path

    def share(self, *paths):
        self.setting = replace(self.setting, views=replace(self.setting.views, shared=tuple(map(str, paths))))

    def block(self, source, name="job.py", args=(), sides=2, timeout=60):
        workload = read_workload(str(self.put(name, source)), args=args)
        limited = replace(self.setting, timeout=timeout)
        return BlockTask(0, Check(workload), "test", SUBJECTS[:sides], limited)()

    def run(self, source, **more):
        """What each side printed."""
        result = self.block(source, **more)
        assert {outcome.reason for outcome in result.block.outcomes} == {""}, result.output
        self.used = result.block.outcomes[-1].witnessed.view
        return [text.strip() for text in result.output.values()]


@pytest.fixture
def machine(means, tmp_path, monkeypatch):
    """Tests give `means`: a value of BISECTOR_VIEW, or "rootless" for an ordinary user's overlay."""
    made = Machine(tmp_path, means)
    monkeypatch.setenv("BISECTOR_VIEW", "overlay" if means == "rootless" else means)
    monkeypatch.setenv("HOME", str(made.home))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "tmp"))
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    monkeypatch.chdir(made.project)
    if means == "rootless":
        for module in (overlay, refusals):
            monkeypatch.setattr(module, "is_privileged", lambda: False)
    elif means == "overlay" and not overlay.is_privileged():
        unavailable(f"user {os.geteuid()} may not mount")
    return made
