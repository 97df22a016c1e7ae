"""An environment of the user's that is itself a version: its Python, and each part that could be to blame.

It is only ever read.
"""

import contextlib
import json
import os
import re
import shutil
import subprocess
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from importlib.metadata import PathDistribution
from pathlib import Path, PurePosixPath

from packaging.utils import canonicalize_name

from bisector.cache import digest
from bisector.environments.existing.base_env import MARKS_OF_AN_ENVIRONMENT, BaseEnv, Held, held_in
from bisector.environments.interpreter import TIME_TO_ANSWER, inspect, known_pythons
from bisector.errors import CannotMeasure, InputError
from bisector.model.candidate import Files, Loan
from bisector.packages.index.settings import local_path
from bisector.packages.installed import editable
from bisector.packages.installed.contents import files_with
from bisector.packages.installed.files import (
    CODE,
    CondaPackage,
    Listed,
    conda_packages,
    files_in,
    hash_of,
    in_record,
    is_content,
    native_libraries,
)

ASK = (
    "import sys; del sys.path[0]; import json, sysconfig; "
    "print(); print(json.dumps([sys.prefix, sys.path, sys.version, sysconfig.get_config_var('SOABI')]))"
)
PYTHON_PROGRAM = re.compile(r"(python|pypy)(\d(\.\d+)?[a-z]?)?")
OF_EVERY_VENV = ("_virtualenv.pth", "_virtualenv.py")
SYSTEM_INSTALLERS = ("debian", "dpkg", "rpm")
BUILT_HERE = re.compile(r"^Tag: .*-linux_", re.MULTILINE)
"""In a WHEEL file. PyPI refuses that tag, so it was most likely built from source."""


def _is_project(folder: Path) -> bool:
    return any(os.path.isfile(folder / name) for name in ("pyproject.toml", "setup.py"))


def _is_marked(folder: Path) -> bool:
    return any(os.path.exists(folder / mark) for mark in MARKS_OF_AN_ENVIRONMENT)


def _python_at(path: Path) -> Path:
    choices = [path / "bin/python", path / "bin/python3"] if os.path.isdir(path) else [path]
    return next(filter(os.path.exists, choices), choices[0])


def place_of_environment(text: str) -> str | None:
    """The absolute path of an environment's folder or of an interpreter. None for anything else.

    A folder that is also a project is taken as the project, so there the path of its Python stands for it.
    """
    path = Path(os.path.abspath(os.path.expanduser(text)))
    if text and os.path.isdir(path):
        return str(path) if not _is_project(path) and (_is_marked(path) or os.path.exists(_python_at(path))) else None
    if "/" not in text and PYTHON_PROGRAM.fullmatch(text) and not os.path.lexists(path):
        path = Path(shutil.which(text) or path).absolute()
    if not (PYTHON_PROGRAM.fullmatch(path.name) and os.path.lexists(path)):
        return None
    top = path.parent.parent
    stands_for_its_folder = _is_marked(top) and not _is_project(top) and _python_at(top).resolve() == path.resolve()
    return str(top if stands_for_its_folder and path.parent.name == "bin" else path)


def spelling_as_environment(text: str) -> str | None:
    """For a version that was read as a release or a project, though a folder of that name is an environment."""
    folder = Path(text).absolute()
    return os.path.join(".", os.path.relpath(_python_at(folder))) if text and _is_marked(folder) else None


@dataclass(frozen=True)
class Part(Held):
    """A distribution; or a file or folder that belongs to none, such as a `sitecustomize.py`, under its own name."""

    paths: tuple[str, ...] = ()
    content: Files = field(default_factory=Files)
    edited: tuple[str, ...] = ()
    """The files that are not as they were installed."""
    origin: str = ""
    """The folder or repository that it was installed from."""
    modules_elsewhere: Mapping[str, str] = field(default_factory=dict)
    """Those of an editable install, each with the folder that holds it."""
    is_loose: bool = False

    @cached_property
    def files(self) -> list[str]:
        return list(self.paths) if os.path.isabs(self.info) else [self.info, *self.paths]


@dataclass(frozen=True)
class Existing:
    place: str
    base: BaseEnv
    """Holds the distributions. Its fingerprint changes with any of their files."""
    parts: Mapping[str, Part]
    interpreter: Files
    libraries: Mapping[str, str]
    """conda's native ones, each with its build."""

    def loan(self, names: Collection[str], with_interpreter: bool) -> Loan:
        return Loan(self.place, self.base.fingerprint, tuple(sorted(names)), with_interpreter)


def _ask(place: str) -> tuple[BaseEnv, str, str]:
    """The environment without its distributions, and its Python's build and ABI."""
    python = str(_python_at(Path(place)))
    if interpreter := inspect(python):
        if interpreter.minor not in known_pythons():
            raise InputError(f"{place} has Python {interpreter.minor}. Give an environment with 3.6 or later.")
        with contextlib.suppress(OSError, subprocess.SubprocessError, ValueError, IndexError):
            # Not -I: what `pip install --user` has put in the home folder is part of what that Python runs.
            answer = subprocess.run([python, "-E", "-B", "-c", ASK], capture_output=True, timeout=TIME_TO_ANSWER)
            prefix, search_path, build, abi = json.loads(answer.stdout.splitlines()[-1])
            if not str(abi).startswith("cpython-"):
                raise InputError(f"{place} is not CPython, which is all that can be measured. Give another.")
            folders = (Path(os.path.realpath(entry)) for entry in search_path if entry.endswith("-packages"))
            sites = tuple(dict.fromkeys(filter(os.path.isdir, folders)))
            return BaseEnv(interpreter, Path(os.path.realpath(prefix)), sites, {}, ""), build, abi.split("-")[1]
    raise InputError(f"{place} has no Python 3 that runs. Check `{python} -V`, or make the environment again.")


@cache
def read_existing(place: str) -> Existing:
    """It takes seconds for a large one, so it is read once, until `forget_existing`."""
    base, build, abi = _ask(place)
    conda = conda_packages(base.prefix)
    parts: dict[str, Part] = {}
    for site in base.sites:
        for part in _parts_in(site, conda):
            parts.setdefault(part.name, part)
    libraries = native_libraries(conda)
    interpreter = Files(digest(build, libraries), "conda" if conda else "", abi)
    fingerprint = digest(base.python, interpreter, [(part.name, part.version, part.content) for part in parts.values()])
    held = {name: part for name, part in parts.items() if not part.is_loose}
    return Existing(place, replace(base, held=held, fingerprint=fingerprint), parts, interpreter, libraries)


def lender(loan: Loan) -> Existing:
    """The environment behind a loan, if it still is what the run began with."""
    with contextlib.suppress(InputError):
        if (existing := read_existing(loan.place)).base.fingerprint == loan.fingerprint:
            return existing
    raise CannotMeasure(
        f"The environment {loan.place} has changed or gone since the run began, so its timings do not belong "
        "together. Put it back as it was and resume, or start a new run."
    )


def forget_existing() -> None:
    read_existing.cache_clear()


def _parts_in(site: Path, conda: Mapping[str, CondaPackage]) -> Iterator[Part]:
    # An installer can leave an older version's metadata behind.
    held = {item.name: item for item in sorted(held_in(site), key=lambda item: (site / item.info).stat().st_mtime)}
    by_info = {path.partition("/")[0]: package for package in conda.values() for path in package.files}
    listed: dict[str, dict[str, Listed]] = {}
    for name, item in held.items():
        listed[name] = in_record(site / item.info) or dict.fromkeys(item.files, Listed())
        if item.info in by_info:  # conda changes libraries after the RECORD is written
            listed[name] = dict.fromkeys(listed[name], Listed()) | dict(by_info[item.info].files)
    added, loose = _unlisted(site, listed)
    for name, item in held.items():
        package = by_info.get(item.info)
        built_as = (package.build, native_libraries(conda, package)) if package else None
        yield _distribution(item, listed[name], added[name], built_as)
    developed = [part for entry in loose if entry.endswith(".egg-link") for part in _developed(site, entry)]
    yield from developed
    for entry, paths in loose.items():
        if any(entry in part.paths for part in developed):
            continue
        hashes = {path: hash_of(f"{site}/{path}") for path in paths if CODE.search(path) or path == entry}
        folders = editable.folders_named_in(site / entry) if entry.endswith(".pth") else []
        modules = editable.modules_in(folders, ())
        modules = {
            name: to for name, to in modules.items() if all(name not in one.modules_elsewhere for one in developed)
        }
        content = files_with(hashes | _hashes_elsewhere(modules))
        yield Part(entry, content.short, site, entry, tuple(paths), content, modules_elsewhere=modules, is_loose=True)


def _developed(site: Path, link: str) -> Iterator[Part]:
    """An editable install as `setup.py develop` and older pips make it. Its metadata lies with its sources."""
    for folder in editable.folders_named_in(site / link)[:1]:
        for item in held_in(folder):
            if item.name == canonicalize_name(link.removesuffix(".egg-link")):
                info, modules = folder / item.info, editable.modules_in([folder], item.top_modules)
                content = files_with(_hashes_elsewhere(modules), "editable")
                yield Part(item.name, item.version, site, str(info), (link,), content, (), folder.as_uri(), modules)


def _unlisted(site: Path, listed: Mapping[str, Collection[str]]) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    """Code that was added to each distribution's own folders; and the files of each entry that is no one's."""
    known = {path for paths in listed.values() for path in paths}
    owners: dict[str, set[str]] = defaultdict(set)
    for name, paths in listed.items():
        for folder in set(map(os.path.dirname, paths)):
            for each in (folder, *map(str, PurePosixPath(folder).parents)):
                owners[each].add(name)
    added: dict[str, list[str]] = defaultdict(list)
    loose: dict[str, list[str]] = defaultdict(list)
    for path in files_in(site):
        if path in known or path in OF_EVERY_VENV or not is_content(path):
            continue
        entry = path
        while (folder := os.path.dirname(entry)) and folder not in owners:
            entry = folder
        if folder and len(owners[folder]) == 1:
            added[min(owners[folder])] += filter(CODE.search, [path])
        elif CODE.search(path) or not folder:
            loose[entry].append(path)
    return added, loose


def _hashes_elsewhere(modules: Mapping[str, str]) -> dict[str, str]:
    return dict(pair for module, folder in modules.items() for pair in editable.hashes_of(module, folder))


def _distribution(item: Held, listed: Mapping[str, Listed], added: Collection[str], conda_build: object) -> Part:
    metadata = PathDistribution(item.site / item.info)
    hashes = {path: hash_of(f"{item.site}/{path}", listed[path]) for path in filter(is_content, listed)}
    hashes |= {path: hash_of(f"{item.site}/{path}") for path in added}
    has_a_list = any(entry.sha256 for entry in listed.values())
    edited = [path for path, entry in listed.items() if entry.sha256 and hashes.get(path, entry.sha256) != entry.sha256]
    # Images are often slimmed of tests and data, which changes nothing.
    edited = [path for path in edited if hashes[path] or CODE.search(path)] + (list(added) if has_a_list else [])
    # A program's first line names its environment, so it counts only if it was edited.
    hashes = {path: value for path, value in hashes.items() if path in edited or not path.startswith("../")}
    part = Part(item.name, item.version, item.site, item.info, (*listed, *added), edited=tuple(edited))

    direct = {}
    with contextlib.suppress(ValueError):
        direct = json.loads(metadata.read_text("direct_url.json") or "{}")
    kind = ""
    if conda_build:
        kind = "conda"
        hashes = {path: value if path in edited else "" for path, value in hashes.items()} | {"": digest(conda_build)}
    elif direct.get("dir_info", {}).get("editable"):
        kind, project = "editable", local_path(direct["url"]) or Path()
        pointed_to = [
            to for path in listed if path.endswith(".pth") for to in editable.folders_named_in(item.site / path)
        ]
        folders = pointed_to or [project / name for name in editable.SOURCE_FOLDERS]
        modules = editable.modules_in(folders, item.top_modules)
        part = replace(part, modules_elsewhere=modules)
        hashes = _hashes_elsewhere(modules) | {path: hashes[path] for path in hashes if path.endswith(".so")} or hashes
    elif direct or BUILT_HERE.search(metadata.read_text("WHEEL") or ""):
        kind = "own build"
    elif not has_a_list or (metadata.read_text("INSTALLER") or "").strip() in SYSTEM_INSTALLERS:
        kind = "system build"
    if not conda_build and ("dir_info" in direct or "vcs_info" in direct):
        commit = direct.get("vcs_info", {}).get("commit_id")
        part = replace(part, origin=f"git+{direct['url']}@{commit}" if commit else direct["url"])
    return replace(part, content=files_with(hashes, ", ".join(filter(None, (kind, "edited" if edited else "")))))
