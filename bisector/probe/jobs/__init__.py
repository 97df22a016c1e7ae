"""Long jobs. `scout` finds a job's loop, `marks` puts a call into it, and in that call `leader` obeys commands.

Any Python of the workload may be the one with the loop. Each learns its part from files in `FOLDER`, by the guard.
"""

import os
from typing import Any

from ..environment import guard
from ..protocol import wire

FOUND, LEADER = "found", "leader"
"""Files in the folder. The first process that makes one has it."""


def folder() -> str:
    """In the worker."""
    return os.path.join(os.path.dirname(os.environ[guard.VARIABLE].partition("\n")[0]), guard.JOB)


def announce(name: str, message: object) -> None:
    """To every Python that starts from now on."""
    os.makedirs(folder(), exist_ok=True)
    with open(os.path.join(folder(), name), "wb") as file:
        file.write(os.fsencode(os.path.dirname(os.path.dirname(__file__))) + b"\n" + wire.encode(message))


def announced(place: str, name: str) -> Any:
    with open(os.path.join(place, name), "rb") as file:
        return wire.decode(file.read().partition(b"\n")[2])


def claim(place: str, name: str, content: bytes = b"") -> bool:
    draft = os.path.join(place, str(os.getpid()))
    with open(draft, "wb") as file:
        file.write(content)
    try:
        os.link(draft, os.path.join(place, name))
    except FileExistsError:
        return False
    finally:
        os.unlink(draft)  # or a second try would empty the file that has been claimed, while it is being read
    return True
