"""One venv that is to be made."""

from dataclasses import dataclass
from pathlib import Path

from packaging.utils import parse_wheel_filename

from bisector.environments.interpreter import Interpreter
from bisector.environments.venv.resolve import Request
from bisector.model.candidate import Candidate
from bisector.packages.index.download import LocalFile


@dataclass(frozen=True)
class BaseImage:
    """The image that a venv will run in."""

    id: str
    digest: str
    glibc: int


@dataclass(frozen=True)
class Specification:
    candidate: Candidate
    python: Interpreter
    wheel: LocalFile | None
    """The package's own. None when the pins are all there is, or the base environment has it."""
    image: BaseImage | None
    request: Request
    projects: dict[Path, Path]
    """The folders of the user's own projects, each with its wheel."""

    @property
    def own_version(self) -> dict[str, str]:
        """The wheel's, by its name. The resolver leaves it out of the lock."""
        if self.wheel is None:
            return {}
        name, version, _, _ = parse_wheel_filename(self.wheel.path.name)
        return {name: str(version)}
