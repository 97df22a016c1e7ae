"""What a project says that it requires, before any tool has chosen the versions."""

import contextlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from bisector.environments.requirements import name_of
from bisector.errors import InputError
from bisector.versions.locks.location import LockFile
from bisector.versions.package.own_project import local_dependencies, read_project, table_of

POETRYS_CLAUSE = re.compile(r"(\^|~=?|[<>!=]=?|)\s*(\d[\w.*!+]*)")


@dataclass(frozen=True)
class Declared:
    always: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    """Those of its extras and groups."""
    constraints: tuple[str, ...] = ()
    overrides: tuple[str, ...] = ()
    from_no_index: frozenset[str] = frozenset()
    """The names that it takes from a folder, a repository or an address."""


def declared_in(folder: Path, python: str, lock: str = "") -> Declared:
    """By its pyproject.toml and those of its workspace, or else by what pip-compile made that `lock` from."""
    table, project = table_of(folder), read_project(folder)
    members = local_dependencies(project) if project else []
    tables = [table, *(table_of(member.folder) for member in members)]
    always = [line for one in tables for line in _main(one)]
    inputs = [*([Path(lock).with_suffix(".in")] if lock else []), folder / "requirements.in"]
    if not always and (file := next(filter(Path.is_file, inputs), None)):
        always = list(LockFile(str(file)).read().pins(python).values())
    own = {one.name for one in (project, *members) if one}
    uv = table.get("tool", {}).get("uv", {})
    return Declared(
        tuple(line for line in _valid(always, folder) if name_of(line) not in own),
        tuple(line for line in _valid(list(_optional(table)), folder) if name_of(line) not in own),
        tuple(_valid(uv.get("constraint-dependencies", []), folder)),
        tuple(_valid(uv.get("override-dependencies", []), folder)),
        frozenset(name for one in tables for name in _from_no_index(one)) - own,
    )


def _valid(lines: list[Any], folder: Path) -> Iterator[str]:
    for line in (line for line in lines if isinstance(line, str)):  # a group may include another, by a table
        try:
            yield str(Requirement(line))
        except InvalidRequirement:
            raise InputError(f"{line!r} in {folder / 'pyproject.toml'} is not a requirement. Mend it first.") from None


def _poetry(table: Mapping[str, Any]) -> dict[str, Any]:
    poetry: dict[str, Any] = table.get("tool", {}).get("poetry", {})
    return poetry


def _main(table: Mapping[str, Any]) -> list[str]:
    of_poetry = _poetry(table).get("dependencies", {})
    needed = {name: how for name, how in of_poetry.items() if not (isinstance(how, dict) and how.get("optional"))}
    return list(table.get("project", {}).get("dependencies") or _of_poetry(needed))


def _optional(table: Mapping[str, Any]) -> Iterator[Any]:
    for lists in (table.get("project", {}).get("optional-dependencies", {}), table.get("dependency-groups", {})):
        yield from (line for lines in lists.values() for line in lines)
    yield from table.get("tool", {}).get("uv", {}).get("dev-dependencies", [])
    for group in _groups_of_poetry(table):
        yield from _of_poetry(group)


def _groups_of_poetry(table: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    poetry = _poetry(table)
    groups = [group.get("dependencies", {}) for group in poetry.get("group", {}).values()]
    return [poetry.get("dependencies", {}), poetry.get("dev-dependencies", {}), *groups]


def _from_no_index(table: Mapping[str, Any]) -> Iterator[str]:
    for sources in (table.get("tool", {}).get("uv", {}).get("sources", {}), *_groups_of_poetry(table)):
        for name, how in sources.items():
            ways = how if isinstance(how, list) else [how]
            if any(isinstance(way, dict) and way.keys() & {"git", "path", "url", "workspace"} for way in ways):
                yield canonicalize_name(name)


def _of_poetry(dependencies: Mapping[str, Any]) -> Iterator[str]:
    """Of several ranges for one package, none is kept: the resolver then takes the newest that runs."""
    for name, how in dependencies.items():
        facts = how if isinstance(how, dict) else {"version": how if isinstance(how, str) else ""}
        extras = f"[{','.join(facts['extras'])}]" if facts.get("extras") else ""
        markers = [facts.get("markers"), facts.get("platform") and f"sys_platform == '{facts['platform']}'"]
        markers += [f"python_version {sign} '{number}'" for sign, number in standard_range(facts.get("python", ""))]
        marker = " and ".join(f"({one})" for one in markers if one)
        wanted = ",".join(sign + number for sign, number in standard_range(facts.get("version", "")))
        if name != "python":
            yield f"{name}{extras}{wanted}{f' ; {marker}' if marker else ''}"


def standard_range(text: str) -> Iterator[tuple[str, str]]:
    """Poetry's `^1.2` and `~1.2`, as signs and numbers."""
    for sign, number in POETRYS_CLAUSE.findall(text) if "|" not in text else ():
        if sign not in ("^", "~"):
            yield "==" if sign in ("", "=") else sign, number
            continue
        with contextlib.suppress(ValueError):
            parts = Version(number).release
            fixed = next((place for place, part in enumerate(parts) if part), len(parts) - 1)
            fixed = fixed if sign == "^" else min(1, len(parts) - 1)
            yield ">=", number
            yield "<", ".".join(map(str, (*parts[:fixed], parts[fixed] + 1)))
