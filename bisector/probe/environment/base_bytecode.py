"""Keeps Python from writing bytecode into a base environment, whose folders a venv links to.

A copy of this file is in each such venv, where a .pth file loads it, so it also acts in the workload's children. It
imports only what a bare interpreter has loaded already.
"""

import os
import sys

VARIABLE, UNTIL_DIVERTED = "PYTHONDONTWRITEBYTECODE", "until-diverted"
"""Python loads some modules before any .pth file. With this set, it writes no bytecode for those."""


def divert(base_folders, own_folder):  # type: (tuple[str, ...], str) -> None
    """Bytecode that belongs in `base_folders` is written under `own_folder`, and looked for there first."""
    loader = sys.modules["_frozen_importlib_external"].SourceFileLoader
    read, write = loader.get_data, loader.set_data

    def diverted(path):  # type: (str) -> str
        real = os.path.realpath(path) if str(path).endswith(".pyc") else ""
        return own_folder + real if real.startswith(base_folders) else path

    def get_data(this, path):  # type: (object, str) -> object
        ours = diverted(path)
        return read(this, ours if ours is path or os.path.exists(ours) else path)

    def set_data(this, path, data, **options):  # type: (object, str, bytes, int) -> None
        write(this, diverted(path), data, **options)

    loader.get_data, loader.set_data = get_data, set_data
    if os.environ.get(VARIABLE) == UNTIL_DIVERTED:
        sys.dont_write_bytecode = False
