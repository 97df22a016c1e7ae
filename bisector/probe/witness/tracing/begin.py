"""Starts the witness in this Python."""

import os

from .ledger import SETTINGS, Ledger, Settings
from .lines import Lines
from .looks import Looks
from .sockets import Sockets


def in_the_worker(folder: str, settings: Settings) -> Lines:
    """Its children then find the settings, and so begin too."""
    os.makedirs(folder)
    with open(os.path.join(folder, SETTINGS), "wb") as file:
        file.write(os.fsencode("\n".join([settings.probe, settings.slowed, *settings.compared])))
    return _begin(folder, settings)


def in_a_child(folder: str) -> None:
    with open(os.path.join(folder, SETTINGS), "rb") as file:
        probe, slowed, *compared = os.fsdecode(file.read()).split("\n")
    _begin(folder, Settings(probe, compared, slowed))


def _begin(folder: str, settings: Settings) -> Lines:
    ledger = Ledger(folder)
    Sockets(ledger).begin()
    Looks(ledger, settings.probe).begin()
    lines = Lines(ledger, settings)
    lines.begin()
    return lines
