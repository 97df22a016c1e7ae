"""Reads pip-tools and `pip freeze` files, uv.lock, poetry.lock and pylock.toml as lists of requirements."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from bisector.errors import InputError
from bisector.provision.installed import marker_holds

MOST_PACKAGES = 5000
Reader = Callable[[str], str]


@dataclass
class Lock:
    requirements: list[Requirement] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    """Entries that no index can supply, such as the project itself."""

    def pins(self, python: str) -> dict[str, str]:
        """By name, those that apply on this Python."""
        found: dict[str, str] = {}
        for item in self.requirements:
            if marker_holds(item, python):
                name = canonicalize_name(item.name)
                extras = f"[{','.join(sorted(item.extras))}]" if item.extras else ""
                found[name] = f"{name}{extras}" + (f" @ {item.url}" if item.url else str(item.specifier))
        return found


def read_lock(name: str, read: Reader) -> Lock:
    """`read` gives a file's text by its path, for `-r` lines too."""
    text, lock = read(name), Lock()
    if name.endswith(".toml") or re.search(r"^\[\[packages?\]\]", text, re.M):
        try:
            _read_toml(tomllib.loads(text), lock)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{name} is not a valid uv.lock, poetry.lock or pylock.toml: {error}.") from None
    else:
        _read_requirements(name, text, read, lock, [name])
    if not lock.requirements:
        raise InputError(f"{name} lists no packages. Make one with `pip freeze > requirements.txt`.")
    return lock


def pins_of(text: str, python: str) -> dict[str, str]:
    """Of a lock that we wrote ourselves."""
    lock = Lock()
    _read_requirements("the lock", text, str, lock, [])
    return lock.pins(python)


def _add(lock: Lock, line: str) -> None:
    if len(lock.requirements) >= MOST_PACKAGES:
        raise InputError(
            f"The lock file lists more than the limit of {MOST_PACKAGES:,} packages. Is it the right file?"
        )
    lock.requirements.append(Requirement(line))


def _read_requirements(name: str, text: str, read: Reader, lock: Lock, parents: list[str]) -> None:
    pending = ""
    for number, raw in enumerate([*text.splitlines(), ""], 1):
        pending += re.sub(r"(^|\s)#.*", "", raw.replace("\u00a0", " ").replace("\u200b", "")).rstrip()
        if pending.endswith("\\"):
            pending = pending[:-1] + " "
            continue
        line, pending = re.sub(r"\s--(hash|config-settings)[= ]\S+", "", pending).strip(), ""
        if included := re.fullmatch(r"(?:-r|--requirement)[ =]*(.+)", line):
            path = str(PurePosixPath(name).parent / included[1])
            if path in parents or len(parents) > 20:
                raise InputError(f"{name}, line {number}: the files include each other. Remove one -r.")
            _read_requirements(path, read(path), read, lock, [*parents, path])
        elif re.match(r"-e\s|--editable|\.|/|\S+ @ file:(?!.*\.whl)", line):
            lock.left_out.append(line.split(" @ ")[0])
        elif line and not line.startswith("-"):
            try:
                _add(lock, line)
            except InvalidRequirement:
                raise InputError(
                    f"{name}, line {number}: {line[:60]!r} is not a requirement such as numpy==1.26.4."
                ) from None


def _either(markers: list[str]) -> str:
    return " or ".join(f"({marker})" for marker in dict.fromkeys(markers)) if all(markers) else ""


def _read_toml(table: dict[str, Any], lock: Lock) -> None:
    packages = table.get("package") or table.get("packages") or []
    # uv.lock keeps markers on the edges: a package is wanted where some edge to it is.
    edges = defaultdict(list)
    for package in packages if "version" in table else []:
        groups = [*package.get("optional-dependencies", {}).values(), *package.get("dev-dependencies", {}).values()]
        for edge in (edge for group in (package.get("dependencies", []), *groups) for edge in group):
            edges[edge["name"]].append(edge.get("marker", ""))
    for package in packages:
        name, source, own = package["name"], package.get("source", {}), package.get("markers", "")
        if (
            "directory" in package
            or source.get("type") == "directory"
            or {"editable", "virtual", "directory"} & {*source}
        ):
            lock.left_out += [name] * ("virtual" not in source)
            continue
        own = _either(list(own.values())) if isinstance(own, dict) else own
        markers = [package.get("marker", ""), own, _either(package.get("resolution-markers", [])), _either(edges[name])]
        marker = " and ".join(f"({part})" for part in markers if part and not re.search(r"extra|_groups", part))
        url = _address(package, source)
        _add(lock, (f"{name} @ {url} " if url else f"{name}=={package['version']}") + (marker and f"; {marker}"))


def _address(package: dict[str, Any], source: dict[str, str]) -> str | None:
    if vcs := package.get("vcs"):
        return f"{vcs['type']}+{vcs['url']}@{vcs['commit-id']}"
    if "git" in source:
        return f"git+{re.split('[?#]', source['git'])[0]}@{source['git'].rpartition('#')[2]}"
    if source.get("type") == "git":
        return f"git+{source['url']}@{source['resolved_reference']}"
    url: str | None = package.get("archive", {}).get("url")
    return url or (source.get("url") if source.get("type", "url") == "url" else None)
