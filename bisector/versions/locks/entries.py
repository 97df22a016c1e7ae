"""Finds what a lock file refers to: its folders, files, repositories and indexes, and the groups that are wanted."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename

from bisector.cache import Cache, digest
from bisector.environments.interpreter import OURS, obtain
from bisector.errors import CannotMeasure, InputError, Unusable
from bisector.model.question import IndexOptions, Workload
from bisector.model.result import Notice
from bisector.packages.index.listing import Index, is_default_index
from bisector.packages.lockfiles import Lock, pins_of
from bisector.packages.lockfiles.lock import Unnamed
from bisector.packages.places import local_path
from bisector.packages.uv import Uv
from bisector.privacy import keep_indexes_secret
from bisector.versions.locks.location import LockFile
from bisector.versions.package.own_project import Project, project_named, read_project
from bisector.words import base_name, listed

ARCHIVES = (".whl", ".zip", ".tar.gz")
WHOLE_COMMIT = re.compile(r"@[0-9a-f]{40}(#|$)")


def find_indexes(lock: Lock, file: LockFile, index: Index, cache: Cache) -> tuple[IndexOptions, list[Notice]]:
    """The places that it adds to the user's. One that a tool noted may have been only its author's mirror."""
    asked, notices = lock.indexes, []
    keep_indexes_secret([*asked.addresses, *lock.sources])
    extras = [_whole(place) for place in asked.extra_index_urls if not is_default_index(place)]
    links = [_whole(_as_at_its_ref(place, file, cache)) for place in asked.find_links]
    links = [place for place in links if "://" in place or os.path.exists(place)]
    for place, names in lock.sources.items():
        if is_default_index(place) or place.rstrip("/") in (known.rstrip("/") for known in index.places):
            continue
        if "://" not in place or place.startswith("file:"):
            folder = file.folder_at_ref(place, ".", cache) or next(iter(file.find(place, ".")), Path(os.devnull))
            found = [folder / canonicalize_name(name) for name in names]
            links += [str(path) for path in found if path.is_dir()] or ([str(folder)] if folder.is_dir() else [])
        elif index.optional(place, names[0]):
            extras.append(place)
        elif index.optional(place, names[0], flat=True):
            links.append(place)
        elif not index.options.no_index:
            message = f"{file.label} takes {listed(names)} from {place}, which gave none. Your indexes were used."
            notices.append(Notice("lock-index", message))
    main = _whole(asked.index_url) if asked.index_url and not is_default_index(asked.index_url) else None
    return IndexOptions(main, tuple(extras), tuple(dict.fromkeys(links)), asked.no_index), notices


def _as_at_its_ref(place: str, file: LockFile, cache: Cache) -> str:
    return place if "://" in place else str(file.folder_at_ref(place, ".", cache) or place)


def _whole(place: str) -> str:
    return str(local_path(place) or place)


def name_entries(lock: Lock, file: LockFile, workloads: Sequence[Workload], uv: Uv) -> Iterator[str]:
    """Turn its paths and addresses into requirements. Yields the folders that are not here, and are left out."""
    for position, item in enumerate(lock.requirements):
        if item.url and item.url.startswith("git+") and not WHOLE_COMMIT.search(item.url):
            pinned = lock.requirements[position] = _as_uv_finds(f"{item.name} @ {item.url}", uv)
            pinned.extras, pinned.marker = item.extras, item.marker
    for entry in lock.unnamed:
        if entry.place.partition("#")[0].endswith(ARCHIVES):
            lock.add_package(_archive(entry, file, uv), entry.marker)
        elif "://" in entry.place and not entry.place.startswith("file:"):
            found = _as_uv_finds(entry.place, uv)
            lock.add_package(f"{found.name}{entry.extras} @ {found.url}", entry.marker)
        elif (project := _project(entry, file, workloads, uv.cache)) is None:
            yield entry.name or entry.place
        elif not lock.is_complete or entry.place != "." or _may_be_used(_as_it_was(project, file, entry), workloads):
            lock.add_package(project.requirement(entry.extras), entry.marker)


def _project(entry: Unnamed, file: LockFile, workloads: Sequence[Workload], cache: Cache) -> Project | None:
    """The one that the user works in comes first, so that a copy of an old lock finds it too."""
    here = (read_project(folder.resolve()) for folder in file.find(entry.place, entry.beside))
    listed_one = next(filter(None, here), None)
    if listed_one and (place := file.place_of_project(listed_one.folder)):
        return replace(listed_one, folder=place)
    if entry.place != "." and (folder := file.folder_at_ref(entry.place, entry.beside, cache)):
        then = read_project(folder)
        if then and (listed_one is None or then.version != listed_one.version):
            return then  # a copy of a dependency, which is part of the upgrade
    if listed_one and entry.name and listed_one.name != canonicalize_name(entry.name) and entry.place == ".":
        listed_one = None
    name = entry.name or (listed_one.name if listed_one else "")
    is_the_locks_own = entry.place == "." or listed_one is None
    return (project_named(name, workloads) if name and is_the_locks_own else None) or listed_one


def _as_it_was(project: Project, file: LockFile, entry: Unnamed) -> Project:
    """Its folder in the work tree may have other modules by now, or not be there."""
    found = file.find(entry.place, entry.beside)
    return replace(project, folder=found[0]) if found and file.place_of_project(found[0]) else project


def take_own_project(lock: Lock, project: Project, others: Callable[[], Iterable[Lock]]) -> None:
    """`pip freeze` pins the user's project as if an index had it. Its releases are meant only if the locks differ."""
    pin = lock.pins(OURS).get(project.name, "")
    if "==" in pin and all(other.pins(OURS).get(project.name, pin) == pin for other in others()):
        lock.add(project.requirement())


def _may_be_used(project: Project, workloads: Sequence[Workload]) -> bool:
    """A project that the workloads never import is not built, since that could only fail."""
    beside = {Path(name).parts[0].removesuffix(".py") for item in workloads for name, _ in item.siblings}
    imports = {module for item in workloads for module in item.imports}
    return any(item.indirect for item in workloads) or bool(project.provides(imports | beside))


def _archive(entry: Unnamed, file: LockFile, uv: Uv) -> str:
    address = entry.place
    if "://" not in address or address.startswith("file:"):
        data = file.in_git(entry.place, entry.beside)
        path = (
            _kept(data, base_name(entry.place), uv) if data else next(iter(file.find(entry.place, entry.beside)), None)
        )
        if path is None:
            raise InputError(f"{file.label} names {entry.place}, which is not there. Put it back, or pin a version.")
        address = path.as_uri()
    try:
        name = entry.name or parse_wheel_filename(base_name(entry.place.partition("#")[0]).replace("%2B", "+"))[0]
    except InvalidWheelFilename:
        name = _as_uv_finds(address, uv).name
    return f"{name}{entry.extras} @ {address}"


def _kept(data: bytes, name: str, uv: Uv) -> Path:
    folder, _ = uv.cache.get("wheels", digest(data, name), lambda folder: (folder / name).write_bytes(data))
    return folder / name


def _as_uv_finds(line: str, uv: Uv) -> Requirement:
    """With its package's name, and for a branch or a tag with the commit that it is at now."""
    python = obtain(OURS, uv.cache, uv.activity)
    with uv.cache.scratch() as folder, uv.activity.doing(f"looking up {line}"):
        (folder / "in").write_text(line)
        try:
            options = ["in", "--no-deps", "--no-header", "--python", python.path, "-o", "out"]
            uv.compile(f"{line} cannot be read", folder, options)
        except Unusable as error:
            raise CannotMeasure(f"{error}. Check that line of the requirements.") from None
        [pin] = pins_of((folder / "out").read_text(), OURS).values()
    found = Requirement(pin)
    return found if "@" not in line.partition("://")[2].partition("/")[0] else _with_login_of(line, found)


def _with_login_of(line: str, found: Requirement) -> Requirement:
    """uv does not print a login."""
    scheme, _, rest = (found.url or "").partition("://")
    found.url = f"{scheme}://{line.partition('://')[2].partition('/')[0]}/{rest.partition('/')[2]}"
    return found


def choose_groups(lock: Lock, label: str, packages: Collection[str], asked: Collection[str]) -> Iterator[Notice]:
    """Beyond what its tool would install: the extras and groups that were `asked` for, or that have those packages."""
    lock.chosen |= lock.groups.intersection(asked)
    with_group = {group: lock.pins(OURS, [group]) for group in sorted(lock.groups - lock.chosen)}
    is_any_unknown = False
    for name in sorted(packages) if with_group else ():
        if name in lock.pins(OURS):
            continue
        offers = {group: pins[name] for group, pins in with_group.items() if name in pins}
        if len(set(offers.values())) > 1:
            raise InputError(
                f"{label} has another {name} in each of {listed(list(offers))}. Choose one, as in "
                f"--with '.[{min(offers)}]'."
            )
        is_any_unknown |= not offers
        if offers:
            lock.chosen.add(min(offers, key=lambda group: len(with_group[group])))
    for group, pins in with_group.items() if is_any_unknown else ():
        # An import may go by another name than its package, so any group that changes no pin may be needed.
        if all(pins.get(name, pin) == pin for name, pin in lock.pins(OURS).items()):
            lock.chosen.add(group)
    if left := [group for group, pins in with_group.items() if not pins.items() <= lock.pins(OURS).items()]:
        advice = f"In the project's folder, --with '.[{left[0]}]' adds one."
        yield Notice("groups", f"The lock's extras and groups {listed(left)} are not installed. {advice}")
