"""uv.lock. uv reads it, in a scratch folder, and exports it as pylock.toml."""

import subprocess
import tempfile
import tomllib
from pathlib import Path
from typing import Any

import tomli_w
from uv import find_uv_bin

from bisector.errors import InputError
from bisector.lockfiles import pylock
from bisector.lockfiles.lock import Lock

EVERYTHING = ("--all-packages", "--all-extras", "--all-groups")
THE_LOCK_ALONE = ("--frozen", "--offline", "--no-config", "--no-cache")
PROJECT_SOURCES = ({"editable": "."}, {"virtual": "."})
"""How a lock marks the project that it stood beside."""
SOME_INDEX = {"registry": "https://index.invalid/simple"}
"""Never asked: only names and versions are taken from the export."""


def read(name: str, table: dict[str, Any]) -> Lock:
    with tempfile.TemporaryDirectory(prefix="bisector-") as scratch:
        Path(scratch, "uv.lock").write_bytes(tomli_w.dumps(_completed(table)).encode())
        Path(scratch, "pyproject.toml").write_bytes(tomli_w.dumps(_stand_in_project(table)).encode())
        command = [find_uv_bin(), "export", "--format", "pylock.toml", *EVERYTHING, *THE_LOCK_ALONE]
        # With no variables, the user's UV_NO_DEV or UV_PROJECT cannot change what is read.
        export = subprocess.run(command, cwd=scratch, env={}, capture_output=True, encoding="utf-8", check=False)
    if export.returncode != 0:
        reason = " ".join(export.stderr.replace(f"{scratch}/", "").split()).removeprefix("error: ")
        raise InputError(f"uv cannot read {name}: {reason}. Run `uv lock` again, or give the output of `uv export`.")
    return pylock.read(tomllib.loads(export.stdout))


def _project_name(table: dict[str, Any]) -> str | None:
    """None for the lock of a script, or of a workspace that has no project at its top."""
    return next((package["name"] for package in table["package"] if package.get("source") in PROJECT_SOURCES), None)


def _stand_in_project(table: dict[str, Any]) -> dict[str, Any]:
    """uv wants a pyproject.toml beside the lock, but takes only the name from it.

    The user's own will not do: the lock may come alone, or from another commit.
    """
    stand_in: dict[str, Any] = {"tool": {"uv": {"workspace": {}}}}  # keeps uv from looking in the folders above
    if name := _project_name(table):
        stand_in["project"] = {"name": name, "version": "0"}
    return stand_in


def _completed(table: dict[str, Any]) -> dict[str, Any]:
    """With what uv insists on, and a lock that was cut down by hand may lack."""
    packages = [{"source": SOME_INDEX} | package for package in table["package"]]
    completed = {"requires-python": ">=3"} | table | {"package": packages}
    if not _project_name(table) and "manifest" not in table:
        # uv exports only what something asks for.
        completed["manifest"] = {"requirements": [{"name": package["name"]} for package in packages]}
    return completed
