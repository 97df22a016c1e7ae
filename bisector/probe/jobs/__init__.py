"""Long jobs. `scout` finds a job's loop, `marks` puts a call into it, and in that call `leader` obeys commands.

Any Python of the workload may be the one with the loop. Each learns its part from files in `FOLDER`, by the guard.
"""

import os

from ..announcing import beside_the_notes
from ..environment import guard

FOUND, LEADER = "found", "leader"
"""Files in the folder. The first process that makes one has it."""


def folder() -> str:
    """In the worker."""
    return beside_the_notes(guard.JOB)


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
