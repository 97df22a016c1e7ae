"""Messages to every Python that a workload starts. They are files beside the guard's notes, where its guard looks."""

import os
from typing import Any

from .environment import guard
from .protocol import wire


def beside_the_notes(name: str) -> str:
    """In the worker."""
    return os.path.join(os.path.dirname(os.environ[guard.VARIABLE].partition("\n")[0]), name)


def announce(folder: str, name: str, message: object) -> None:
    """The first line names the probe's folder, from which the guard loads the code that reads the rest."""
    os.makedirs(folder, exist_ok=True)
    with open(os.path.join(folder, name), "wb") as file:
        file.write(os.fsencode(os.path.dirname(__file__)) + b"\n" + wire.encode(message))


def announced(folder: str, name: str) -> Any:
    with open(os.path.join(folder, name), "rb") as file:
        return wire.decode(file.read().partition(b"\n")[2])
