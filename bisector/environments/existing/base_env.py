"""An environment of the user's that candidates are layered over: what it holds. It is only ever read."""

import contextlib
import json
import os
import subprocess
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import PathDistribution
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from bisector.cache import digest
from bisector.environments.interpreter import TIME_TO_ANSWER, Interpreter, inspect, minor_of
from bisector.errors import InputError
from bisector.packages.installed.contents import recorded_files
from bisector.packages.wheels import top_modules

ASK = "import json, sys; print(json.dumps([sys.prefix, sys.path]))"
MARKS_OF_AN_ENVIRONMENT = ("pyvenv.cfg", "conda-meta")


@dataclass(frozen=True)
class Held:
    """One distribution in the base."""

    name: str
    version: str
    site: Path
    """The folder of packages that it is in."""
    info: str
    """The name of its metadata there."""

    @cached_property
    def _distribution(self) -> PathDistribution:
        return PathDistribution(self.site / self.info)

    @cached_property
    def files(self) -> list[str]:
        """Relative to `site`. Where the installer kept no list, as conda and Debian may not, its top folders."""
        if recorded := recorded_files(self._distribution):
            return [self.info, *recorded]
        return [self.info, *(path for top in self.top_modules for path in (f"{top}/__init__.py", f"{top}.py"))]

    @cached_property
    def top_modules(self) -> list[str]:
        """As its metadata lists them, or else as its name suggests."""
        return (self._distribution.read_text("top_level.txt") or self.name.replace("-", "_")).split()

    @cached_property
    def requirements(self) -> list[Requirement]:
        found = []
        for line in self._distribution.requires or []:
            with contextlib.suppress(InvalidRequirement):
                found.append(Requirement(line))
        return found

    @property
    def extras(self) -> list[str]:
        return self._distribution.metadata.get_all("Provides-Extra", [])

    @property
    def is_from_an_index(self) -> bool:
        """Otherwise it is another binary than the wheel of the same number."""
        installer = (self._distribution.read_text("INSTALLER") or "").strip()
        return installer in ("pip", "uv") and not self._distribution.read_text("direct_url.json")

    @property
    def is_from_a_checkout(self) -> bool:
        """Then its number says little of its code. conda's packages name the folder that they were built in."""
        installer = (self._distribution.read_text("INSTALLER") or "").strip()
        origin = self._distribution.read_text("direct_url.json") or ""
        return installer != "conda" and ('"dir_info"' in origin or '"vcs_info"' in origin)


@dataclass(frozen=True)
class BaseEnv:
    python: Interpreter
    prefix: Path
    sites: tuple[Path, ...]
    """Its folders of packages, in the order in which its Python searches them."""
    held: Mapping[str, Held]
    fingerprint: str
    """Changes when a distribution is installed there, or removed."""

    @property
    def owns_its_prefix(self) -> bool:
        """A venv or a conda environment does. A system's Python shares /usr with everything else."""
        return any((self.prefix / mark).exists() for mark in MARKS_OF_AN_ENVIRONMENT)

    def has(self, name: str, version: str) -> bool:
        with contextlib.suppress(InvalidVersion):
            return name in self.held and Version(self.held[name].version) == Version(version)
        return False

    @cached_property
    def _providers(self) -> dict[str, str]:
        return {module: item.name for item in reversed(list(self.held.values())) for module in top_modules(item.files)}

    def provider_of(self, module: str) -> str:
        """The distribution behind an import. Empty if it has none."""
        same_name = canonicalize_name(module)
        return same_name if same_name in self.held else self._providers.get(module, "")


def python_of(path: str) -> str:
    """The interpreter of `--base-env PATH`, which is an environment's folder or its Python."""
    given = Path(path).expanduser().absolute()
    choices = [given / "bin/python", given / "bin/python3", given] if given.is_dir() else [given]
    for python in choices:
        if python.is_file() and inspect(str(python)):
            minor_of(str(python))  # refuses one that is too old
            return str(python)
    problem = "has no Python that runs" if given.exists() else "does not exist"
    raise InputError(f"--base-env {path} {problem}. Give the folder of a venv or conda environment, or its python.")


def held_in(site: Path) -> Iterator[Held]:
    for info in sorted(site.glob("*.*-info")):
        metadata = PathDistribution(info).metadata
        with contextlib.suppress(InvalidVersion):  # its files are still linked, but nothing can ask for it
            if metadata and metadata.get_all("Name") and metadata.get_all("Version"):
                yield Held(canonicalize_name(metadata["Name"]), str(Version(metadata["Version"])), site, info.name)


def read_base(python: str) -> BaseEnv:
    interpreter = inspect(python_of(python))
    assert interpreter
    answer = subprocess.run([python, "-I", "-B", "-c", ASK], capture_output=True, text=True, timeout=TIME_TO_ANSWER)
    prefix, search_path = json.loads(answer.stdout.splitlines()[-1])
    folders = (Path(os.path.realpath(entry)) for entry in search_path if entry.endswith("-packages"))
    sites = tuple(dict.fromkeys(folder for folder in folders if folder.is_dir()))
    held: dict[str, Held] = {}
    for item in (item for site in sites for item in held_in(site)):
        held.setdefault(item.name, item)
    marks = [(item.site, item.info, (item.site / item.info).stat().st_mtime_ns) for item in held.values()]
    entries = [sorted(set(os.listdir(site)) - {"__pycache__"}) for site in sites]
    return BaseEnv(interpreter, Path(os.path.realpath(prefix)), sites, held, digest(interpreter, marks, entries))
