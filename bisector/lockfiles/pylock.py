"""pylock.toml (PEP 751)."""

from typing import Any

from bisector.lockfiles.lock import Lock, at_address


def read(table: dict[str, Any]) -> Lock:
    lock = Lock()
    for package in table.get("packages", []):
        if "directory" in package:
            lock.left_out.append(package["name"])
        else:
            lock.add_package(_requirement(package), package.get("marker", ""))
    return lock


def _requirement(package: dict[str, Any]) -> str:
    name, archive = package["name"], package.get("archive", {})
    if vcs := package.get("vcs"):
        return at_address(name, f"{vcs['type']}+{vcs['url']}@{vcs['commit-id']}", vcs.get("subdirectory"))
    if "url" in archive:
        return at_address(name, archive["url"], archive.get("subdirectory"))
    return f"{name}=={package['version']}"
