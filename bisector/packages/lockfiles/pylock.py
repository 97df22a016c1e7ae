"""pylock.toml (PEP 751)."""

import posixpath
from typing import Any

from packaging.utils import canonicalize_name

from bisector.packages.lockfiles.lock import Lock, Unnamed, at_address


def read(table: dict[str, Any]) -> Lock:
    lock = Lock(requires_python=table.get("requires-python", ""))
    lock.chosen = set(map(canonicalize_name, table.get("default-groups", [])))
    for package in table.get("packages", []):
        name, marker = package["name"], package.get("marker", "")
        if path := (package.get("directory") or package.get("archive", {})).get("path"):
            lock.unnamed.append(Unnamed(path, name, marker=marker))
            continue
        folders = (posixpath.dirname(wheel["path"]) or "." for wheel in package.get("wheels", []) if "path" in wheel)
        if source := package.get("index") or next(folders, None):
            lock.sources[source].append(name)
        lock.add_package(_requirement(package), marker)
    return lock


def _requirement(package: dict[str, Any]) -> str:
    name, archive = package["name"], package.get("archive", {})
    if vcs := package.get("vcs"):
        return at_address(name, f"{vcs['type']}+{vcs['url']}@{vcs['commit-id']}", vcs.get("subdirectory"))
    if "url" in archive:
        return at_address(name, archive["url"], archive.get("subdirectory"))
    return f"{name}=={package['version']}"
