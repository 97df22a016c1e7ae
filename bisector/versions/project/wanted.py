"""The requirements that are resolved afresh, where a version is a day or a Python and so names no package."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from bisector.environments.interpreter import OURS
from bisector.environments.projects import path_of
from bisector.environments.requirements import is_one_release, is_source, name_of
from bisector.environments.venv.resolve import Request, resolve
from bisector.errors import InputError
from bisector.model.question import Question
from bisector.packages.index.listing import Index
from bisector.packages.lockfiles import pins_of
from bisector.packages.uv import Uv
from bisector.versions.locks.pins import LockedFiles
from bisector.versions.package.own_code import own_code
from bisector.versions.package.own_project import FOLDERS_ABOVE, project_named, table_of
from bisector.versions.package.programs import distribution_with
from bisector.versions.package.users_packages import distribution_of
from bisector.versions.project.declared import Declared, declared_in
from bisector.versions.project.locks import LISTS, OF_A_TOOL, locks_in
from bisector.words import listed

MARKS_OF_A_PROJECT = ("pyproject.toml", "setup.py", "requirements.in", *OF_A_TOOL, *LISTS)


def project_here(question: Question) -> Path | None:
    """The folder of the project that the user works in, or that the workload lies in."""
    for workload in question.workloads:
        for start in (Path(workload.cwd), Path(workload.path).parent):
            for folder in (start, *start.parents[:FOLDERS_ABOVE]):
                if any((folder / name).is_file() for name in MARKS_OF_A_PROJECT):
                    return folder
                if (folder / ".git").exists():
                    break
    return None


def lock_of(folder: Path | None) -> Path | None:
    return next(locks_in([folder] if folder else [], Path.is_file), None)


def requires_python(folder: Path | None) -> str:
    return str(table_of(folder).get("project", {}).get("requires-python", "")) if folder else ""


def imported_by_the_workloads(
    question: Question, index: Index, but: Collection[str] = (), at_hand: Collection[str] = ()
) -> list[str]:
    """The distributions that they use and that are `at_hand` or on the index, less their own modules and `but`."""
    workloads = own_code(question).seen_through(question.workloads, only_undeclared=True)
    names = {distribution_of(module) for item in workloads for module in item.imports if module not in but}
    names |= {distribution_with(program) for item in workloads for program in item.programs}
    return [name for name in sorted(names - {""}) if name in at_hand or index.files(name)]


def unpinned(pin: str) -> str:
    """What came from an address stays: an index may have a stranger's package of that name."""
    requirement = Requirement(pin)
    if is_one_release(pin):
        requirement.specifier = SpecifierSet()
    return str(requirement)


@dataclass(frozen=True)
class Wanted:
    requirements: tuple[str, ...]
    constraints: tuple[str, ...] = ()
    overrides: tuple[str, ...] = ()


def wanted(
    question: Question, folder: Path | None, locked: LockedFiles | None, held: Sequence[str], index: Index
) -> Wanted:
    """`held` are the pins of the other end, or of the project's own lock, which is then `locked`."""
    declared = declared_in(folder, OURS, locked.file.path if locked else "") if folder else Declared()
    pins = {name_of(pin): pin for pin in held}
    at_addresses = {name: pin for name, pin in pins.items() if Requirement(pin).url}
    imported = imported_by_the_workloads(question, index) if not (declared.always and pins) else []
    in_use = {*pins, *imported}
    lines = [*declared.always, *(line for line in declared.optional if name_of(line) in in_use)]
    if unknown := sorted(declared.from_no_index.intersection(map(name_of, lines)) - at_addresses.keys()):
        raise InputError(
            f"The project takes {listed(unknown)} from no index, and no lock says from where. Lock it first, as with "
            "`uv lock`."
        )
    is_listed_whole = declared.always and locked and locked.lock.is_complete
    named = {name_of(line) for line in lines}
    others = [] if is_listed_whole else [unpinned(pin) for name, pin in pins.items() if name not in named]
    lines = [line for line in (*lines, *others) if name_of(line) not in at_addresses]
    lines += [name for name in imported if name not in {*named, *pins} and not pins]
    return Wanted(tuple(dict.fromkeys((*lines, *at_addresses.values()))), declared.constraints, declared.overrides)


def as_they_could_be(lines: Sequence[str], moment: str, index: Index) -> Iterator[tuple[str, str | None]]:
    """Each line with what takes its place on that day: the same, only its name, or None if there was no such package.

    Projects raise their lower bounds as they go, so today's would rule out all releases of last spring.
    """
    for line in lines:
        requirement = Requirement(line)
        files = [] if requirement.url else index.files(requirement.name)
        out = [file for file in files if file.uploaded <= moment]
        if not files or any(requirement.specifier.contains(file.version, prereleases=True) for file in out):
            yield line, line
        else:
            requirement.specifier = SpecifierSet()
            yield line, str(requirement) if out else None


def resolved(
    needed: Wanted, question: Question, uv: Uv, python: str, cutoff: str = "", held: Mapping[str, str] | None = None
) -> list[str]:
    """Pins, which keep the `held` versions where they can. `--with` and the workloads' headers win. Raises Unusable.

    The user's own folders are passed on unread: their wheels would ask for today's versions on any day.
    """
    asked = [*(line for item in question.workloads for line in item.dependencies), *question.requirements]
    asked = [line for line in asked if not _is_a_folder(line) and not project_named(name_of(line), question.workloads)]
    folders = list(filter(_is_a_folder, needed.requirements))
    lines = [line for line in needed.requirements if line not in folders and name_of(line) not in map(name_of, asked)]
    if not lines + asked:
        return folders
    request = Request(
        lines + asked, list(needed.constraints), overrides=list(needed.overrides), preferred=dict(held or {})
    )
    request.from_source = {name_of(line) for line in request.requirements if is_source(line)}
    request.any_day = {name_of(line) for line in asked if Requirement(line).specifier}
    with uv.activity.doing(f"resolving the requirements for Python {python}"):
        pins = pins_of(resolve(uv, request, python, cutoff), python)
    at_addresses = {name_of(line): line for line in request.requirements if Requirement(line).url}  # with their logins
    return [*(pins | at_addresses).values(), *folders]


def _is_a_folder(line: str) -> bool:
    return bool((path := path_of(line)) and path.is_dir())
