"""What the user has installed, and which distribution provides an import."""

import glob
import os
import shutil
import sys
import tomllib
from functools import cache
from pathlib import Path

from packaging.utils import canonicalize_name

from bisector.data import data_folder
from bisector.environments.inventory import AS_IN_THE_SHELL, ask
from bisector.packages.installed.distribution import Distribution, distributions_in
from bisector.packages.wheels import top_modules
from bisector.text import read_text


@cache
def known_imports() -> dict[str, str]:
    """Modules whose distribution has another name."""
    return tomllib.loads(read_text(data_folder("envs") / "names/imports.toml"))


def _users_folders() -> list[str]:
    """Where `python` would import from here: the active environment, else the one on the PATH, else ours."""
    prefixes = filter(None, [os.environ.get("VIRTUAL_ENV"), os.environ.get("CONDA_PREFIX"), ".venv"])
    folders = [site for prefix in prefixes for site in glob.glob(f"{glob.escape(prefix)}/lib/python*/site-packages")]
    if not folders and (python := shutil.which("python") or shutil.which("python3")):
        inventory = ask(python, AS_IN_THE_SHELL)
        folders = list(inventory.search_path) if inventory else []
    return folders or sys.path


@cache
def users_packages() -> dict[str, Distribution]:
    found: dict[str, Distribution] = {}
    for folder in _users_folders():
        for distribution in distributions_in(Path(folder)):
            found.setdefault(distribution.name, distribution)
    return found


@cache
def distribution_of(module: str) -> str:
    """From our table; else as the user has it installed; else by the same name."""
    if module in known_imports():
        return known_imports()[module]
    same_name = canonicalize_name(module)
    if same_name in users_packages():
        return same_name
    for name, distribution in users_packages().items():
        files = (path for path in distribution.record if path.startswith(module))
        if module in top_modules(files) and not name.startswith("tf-nightly"):
            return name.removesuffix("-cpu").removesuffix("-gpu")
    return same_name
