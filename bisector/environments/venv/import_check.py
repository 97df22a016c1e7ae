"""Tries a new environment's imports. This also writes their bytecode, which no timed process should pay for."""

from pathlib import Path

from bisector.activity import Activity
from bisector.errors import Unusable
from bisector.measure.session import Setting, Subject
from bisector.measure.starting import session
from bisector.measure.view.lessons import started_again_as_needed
from bisector.model.candidate import Environment
from bisector.probe.protocol import TryImports

LONGEST_CHECK = 120.0
"""Seconds. An import that takes longer is left for the measuring to judge."""
DONORS = 8
"""How many earlier environments may lend a new one their bytecode. Neighbours share most of their files."""


class ImportCheck:
    def __init__(self, setting: Setting, activity: Activity) -> None:
        self._setting = setting
        self._activity = activity
        self._checked: list[Environment] = []

    @started_again_as_needed
    def __call__(self, subject: Subject, modules: list[str]) -> None:
        """Raises Unusable."""
        alike = [other for other in self._checked[-DONORS:] if other.python == subject.environment.python]
        donors = [str(Path(other.executable).parents[1]) for other in reversed(alike)]
        with session(subject, self._setting, workload=None, while_waiting=self._activity.check) as opened:
            opened.ask(TryImports(modules, donors), min(self._setting.timeout, LONGEST_CHECK))
        self._checked.append(subject.environment)
        if opened.failure and opened.failure.status != "timeout":
            raise Unusable(f"it does not import: {opened.failure.reason}")
