"""Tries a new environment's imports. This also writes their bytecode, which no timed process should pay for."""

from dataclasses import dataclass
from pathlib import Path

from bisector.activity import Activity
from bisector.cache import digest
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


@dataclass(frozen=True)
class Imports:
    """Modules that a venv of the cache has to import. A file in the venv says that it has."""

    environment: Environment
    modules: tuple[str, ...]

    @property
    def mark(self) -> Path:
        return Path(self.environment.executable).parents[1] / f"imports-{digest(self.environment.key, self.modules)}"


class ImportCheck:
    def __init__(self, setting: Setting, activity: Activity) -> None:
        self._setting = setting
        self._activity = activity
        self._checked: list[Environment] = []

    def command(self, imports: Imports) -> TryImports:
        alike = [other for other in self._checked[-DONORS:] if other.python == imports.environment.python]
        return TryImports(imports.modules, [str(Path(other.executable).parents[1]) for other in reversed(alike)])

    def passed(self, imports: Imports) -> None:
        imports.mark.touch()
        self._checked.append(imports.environment)

    @started_again_as_needed
    def __call__(self, candidate: str, imports: Imports) -> None:
        """Raises Unusable."""
        subject = Subject(candidate, imports.environment)
        with (
            self._activity.doing(f"trying the imports of {candidate}"),
            session(subject, self._setting, workload=None, while_waiting=self._activity.check) as opened,
        ):
            opened.ask(self.command(imports), min(self._setting.timeout, LONGEST_CHECK))
        if opened.failure and opened.failure.status != "timeout":
            raise Unusable(f"it does not import: {opened.failure.reason}", missing=opened.failure.missing)
