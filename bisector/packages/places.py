"""Paths and addresses that packages come from."""

import os
from pathlib import Path
from urllib.parse import unquote, urlsplit

SOURCE_FOLDERS = ("src", ".", "lib", "python")
"""Where a project usually keeps its modules."""


def local_path(location: str) -> Path | None:
    """None for an address that is not on this machine."""
    if location.startswith("file:"):
        return Path(unquote(urlsplit(location).path))
    return None if "://" in location else Path(location).expanduser().absolute()


def is_project(folder: Path) -> bool:
    return any(os.path.isfile(folder / name) for name in ("pyproject.toml", "setup.py"))
