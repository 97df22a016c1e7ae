"""Asks a Python what it is, and where it finds packages."""

import contextlib
import json
import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass

from bisector.probe.protocol.files import text_of

PROGRAM = text_of("inventory.py")
ANSWER = re.compile(r"bisector-inventory (.*)")
"""A .pth file or a `sitecustomize.py` may print something too."""
TIME_TO_ANSWER = 30
"""Seconds for a Python to start, which on a cold network file system is slow."""
ALONE = ("-E", "-s")
WITH_THE_HOME_FOLDER = ("-E",)
"""With what `pip install --user` has put there."""
AS_IN_THE_SHELL = ()
"""With PYTHONPATH too."""


@dataclass(frozen=True)
class Inventory:
    version: str
    """`X.Y.Z`"""
    build: str
    """Its `sys.version`."""
    extension_tag: str
    """Such as `cpython-311-x86_64-linux-gnu`."""
    is_complete: bool
    """It has the modules that the probe needs."""
    executable: str
    prefix: str
    search_path: Sequence[str]
    packages: Sequence[tuple[str, str, Sequence[str]]]
    """Only of an image: each one's name and version, and what it has at the top of its folder."""


def inventories_in(printed: str) -> list[Inventory]:
    return [Inventory(**json.loads(answer)) for answer in ANSWER.findall(printed)]


def ask(python: str, flags: Sequence[str]) -> Inventory | None:
    """None if it does not run. It writes no bytecode, so its environment stays as it is."""
    command = [python, *flags, "-B", "-c", PROGRAM]
    with contextlib.suppress(OSError, subprocess.SubprocessError, ValueError, IndexError):
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=TIME_TO_ANSWER)
        return inventories_in(done.stdout.decode(errors="replace"))[0]
    return None
