"""poetry.lock, and pdm.lock as far as it has the same layout."""

from typing import Any

from bisector.lockfiles.lock import Lock, at_address


def read(table: dict[str, Any]) -> Lock:
    lock = Lock()
    for package in table["package"]:
        if package.get("source", {}).get("type") == "directory":
            lock.left_out.append(package["name"])
        else:
            lock.add_package(_requirement(package), _marker(package))
    return lock


def _requirement(package: dict[str, Any]) -> str:
    name, source = package["name"], package.get("source", {})
    if source.get("type") == "git":
        return at_address(name, f"git+{source['url']}@{source['resolved_reference']}", source.get("subdirectory"))
    if source.get("type") == "url":
        return at_address(name, source["url"], source.get("subdirectory"))
    return f"{name}=={package['version']}"


def _marker(package: dict[str, Any]) -> str:
    """Poetry gives one marker, or one for each group that holds the package. PDM calls it `marker`."""
    markers: str | dict[str, str] = package.get("markers") or package.get("marker", "")
    if isinstance(markers, str):
        return markers
    if not all(markers.values()):
        return ""  # some group wants it everywhere
    return " or ".join(f"({marker})" for marker in markers.values())
