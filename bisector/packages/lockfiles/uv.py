"""uv.lock. uv reads a copy of it in a scratch folder, and exports the requirements."""

import os
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import tomli_w
from uv import find_uv_bin

from bisector.errors import InputError
from bisector.packages.lockfiles.lock import Lock, Unnamed, all_of, in_group

NO_GROUP = ("--all-packages", "--no-default-groups")
THE_LOCK_ALONE = ("--frozen", "--offline", "--no-config", "--no-cache")
PLAIN_LIST = ("--format", "requirements.txt", "--no-hashes", "--no-header", "--no-annotate")
"""An export as pylock.toml would want to download each file that has no hash, as on PyTorch's index."""
LOCAL_PLACES = ("-e ", ".", "/", "file:")
"""How the export starts a line for a folder or a file on the user's disk."""
PROJECT_SOURCES = ({"editable": "."}, {"virtual": "."})
"""How a lock marks the project that it stood beside."""
SOME_INDEX = {"registry": "https://index.invalid/simple"}
"""Never asked: only names and versions are taken from the export."""


def read(name: str, table: dict[str, Any]) -> Lock:
    lock, names_by_path = Lock(requires_python=table.get("requires-python", "")), {}
    for package in table["package"]:
        source = package.get("source", {})
        if path := source.get("editable") or source.get("directory") or source.get("path"):
            names_by_path[os.path.normpath(path)] = package["name"]  # the export gives these by their path alone
        elif "registry" in source:
            lock.sources[source["registry"]].append(package["name"])

    always = _export(name, table, ()).splitlines()
    exports = [("", always)]
    for option, group in sorted(set(_groups(table))):
        lines = _export(name, table, (option, group)).splitlines()
        exports.append((in_group(group), [line for line in lines if line not in always]))
    for group_marker, lines in exports:
        for wanted, _, marker in (line.partition(" ; ") for line in lines):
            if wanted.startswith(LOCAL_PLACES):
                path = os.path.normpath(unquote(wanted.removeprefix("-e ").removeprefix("file://")))
                lock.unnamed.append(Unnamed(path, names_by_path.get(path, ""), marker=all_of(marker, group_marker)))
            else:
                lock.add_package(wanted, all_of(marker, group_marker))
    return lock


def _groups(table: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """The extras and groups of the workspace's own projects, each with the option that exports it."""
    manifest = table.get("manifest", {})
    yield from (("--group", group) for group in manifest.get("dependency-groups", {}))
    for package in table["package"]:
        if package.get("source") in PROJECT_SOURCES or package["name"] in manifest.get("members", ()):
            yield from (("--extra", extra) for extra in package.get("optional-dependencies", {}))
            yield from (("--group", group) for group in package.get("dev-dependencies", {}))


def _export(name: str, table: dict[str, Any], group: Sequence[str]) -> str:
    with tempfile.TemporaryDirectory(prefix="bisector-") as scratch:
        Path(scratch, "uv.lock").write_bytes(tomli_w.dumps(_completed(table)).encode())
        Path(scratch, "pyproject.toml").write_bytes(tomli_w.dumps(_stand_in_project(table)).encode())
        command = [find_uv_bin(), "export", *NO_GROUP, *group, *THE_LOCK_ALONE, *PLAIN_LIST]
        # With no variables, the user's UV_NO_DEV or UV_PROJECT cannot change what is read.
        export = subprocess.run(command, cwd=scratch, env={}, capture_output=True, encoding="utf-8", check=False)
    if export.returncode != 0:
        reason = " ".join(export.stderr.replace(f"{scratch}/", "").split()).removeprefix("error: ")
        raise InputError(f"uv cannot read {name}: {reason}. Run `uv lock` again, or give the output of `uv export`.")
    return export.stdout


def _project_name(table: dict[str, Any]) -> str | None:
    """None for the lock of a script, or of a workspace that has no project at its top."""
    return next((package["name"] for package in table["package"] if package.get("source") in PROJECT_SOURCES), None)


def _stand_in_project(table: dict[str, Any]) -> dict[str, Any]:
    """uv wants a pyproject.toml beside the lock, but takes only names from it.

    The user's own will not do: the lock may come alone, or from another commit.
    """
    stand_in: dict[str, Any] = {"tool": {"uv": {"workspace": {}}}}  # keeps uv from looking in the folders above
    if name := _project_name(table):
        stand_in["project"] = {"name": name, "version": "0"}
    stand_in["dependency-groups"] = {group: [] for option, group in _groups(table) if option == "--group"}
    return stand_in


def _completed(table: dict[str, Any]) -> dict[str, Any]:
    """With what uv insists on, and a lock that was cut down by hand may lack."""
    packages = [{"source": SOME_INDEX} | package for package in table["package"]]
    completed = {"requires-python": ">=3"} | table | {"package": packages}
    if not _project_name(table) and "manifest" not in table:
        # uv exports only what something asks for.
        completed["manifest"] = {"requirements": [{"name": package["name"]} for package in packages]}
    return completed
