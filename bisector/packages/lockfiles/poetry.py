"""poetry.lock, and pdm.lock as far as it has the same layout."""

import contextlib
import re
from collections import Counter
from typing import Any

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version

from bisector.packages.lockfiles.lock import Lock, Unnamed, all_of, at_address, in_group

UNNAMED_EXTRAS = "extras"
"""Stands for the group of all optional packages in a lock that does not say which extra has which."""


def read(table: dict[str, Any]) -> Lock:
    lock = Lock(requires_python=_python_ranges(table.get("metadata", {}).get("python-versions", "*"))[0])
    entries = Counter(package["name"] for package in table["package"])
    # Poetry 1 wrote an entry for each range of Pythons, and no marker. It installs the highest that fits.
    for package in sorted(table["package"], key=lambda package: Version(package["version"])):
        source = package.get("source", {})
        marker = all_of(_marker(package), _python_marker(package) if entries[package["name"]] > 1 else "")
        if source.get("type") in ("directory", "file") or "path" in package:
            lock.unnamed.append(Unnamed(package.get("path") or source["url"], package["name"], marker=marker))
            continue
        if source.get("type") == "legacy":
            lock.sources[source["url"]].append(package["name"])
        lock.add_package(_requirement(package), marker)
    return lock


def _requirement(package: dict[str, Any]) -> str:
    name, source = package["name"], package.get("source", {})
    if source.get("type") == "git":
        return at_address(name, f"git+{source['url']}@{source['resolved_reference']}", source.get("subdirectory"))
    if "git" in package:  # PDM's way
        return at_address(name, f"git+{package['git']}@{package['revision']}", package.get("subdirectory"))
    if source.get("type") == "url":
        return at_address(name, source["url"], source.get("subdirectory"))
    return f"{name}=={package['version']}"


def _marker(package: dict[str, Any]) -> str:
    """Poetry gives one marker, or one for each group that holds the package. PDM calls it `marker`."""
    markers: str | dict[str, str] = package.get("markers") or package.get("marker", "")
    if isinstance(markers, str):
        markers = dict.fromkeys(package.get("groups") or ["main"], markers)
    each = (all_of(in_group(group), markers.get(group, "")) for group in package.get("groups") or markers)
    marker = " or ".join(f"({marker})" for marker in each)
    return all_of(marker, in_group(UNNAMED_EXTRAS)) if package.get("optional") and "extra" not in marker else marker


def _python_ranges(text: str) -> list[str]:
    """Poetry's own notation in the standard one. An empty range allows any Python."""
    ranges = []
    for part in text.split("||"):
        part = re.sub(r"\^(\d[\d.]*)", r">=\1", part.strip())
        part = re.sub(r"~(\d+\.\d+)[\d.]*|^(\d+\.\d+)[\d.*]*$", r"==\1\2.*", part)
        with contextlib.suppress(InvalidSpecifier):
            ranges.append(str(SpecifierSet(part)))
    return ranges or [""]


def _python_marker(package: dict[str, Any]) -> str:
    ranges = _python_ranges(package.get("python-versions") or package.get("requires_python", "*"))
    if not all(ranges):
        return ""
    each = ((f'python_full_version {part.operator} "{part.version}"' for part in SpecifierSet(one)) for one in ranges)
    return " or ".join(f"({all_of(*parts)})" for parts in each)
