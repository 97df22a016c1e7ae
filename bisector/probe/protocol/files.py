"""What crosses by a file or a variable: bisector sets the variables, and reads the files that the probe leaves.

The modules that use most of these run alone in the workload's children, where they can import nothing of ours. So each
name is defined there, and only gathered here.
"""

import os

from ..environment import base_bytecode, guard
from ..witness import opening, package_calls, receiving
from ..witness.tracing import ledger as ledger

FOLDER = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))
"""The probe's own."""
START = os.path.join(FOLDER, "start.py")
WHERE_IT_WAITS = ("frameworks/", "gpu/driver.py", "runners/pending.py", "runners/background.py", "witness/leftovers.py")
"""The parts of the probe in which it waits for the workload's work."""

GUARD_VARIABLE, ONLY_WATCHED = guard.VARIABLE, guard.ONLY_WATCHED
FOLDER_VARIABLE, RECEIVED_VARIABLE, CACHES_VARIABLE = guard.PROBE, guard.RECEIVED, opening.CACHES
BYTECODE_VARIABLE, UNTIL_DIVERTED = base_bytecode.VARIABLE, base_bytecode.UNTIL_DIVERTED

# Beside the guard's notes
VARIABLES_SET, WRITES_REFUSED, CACHES_READ = guard.VARIABLES, opening.REFUSED, opening.READ

XLA_DUMPS = os.path.join(guard.PROFILES[0], "xla")

# Among the records of what a process received
NEARBY, FAR, RESPONSE = receiving.NEARBY, receiving.FAR, receiving.RESPONSE
SERVES, CUT_OFF, ONLY_FAR = receiving.SERVES, receiving.CUT_OFF, receiving.ONLY_FAR
PACKAGE_CALLS, SECOND_PROCESS = package_calls.CALLS, package_calls.SECOND

# In `Watch.result_folder`
RESULT_PRINTED, RESULT_PARTS, RESULT_NUMBERS = "printed", "parts.json", "numbers"


def path_of(name: str) -> str:
    """Of a file in `environment/`, to be run in an environment or put into one."""
    return os.path.join(FOLDER, "environment", name)


def text_of(name: str) -> str:
    with open(path_of(name), encoding="utf-8") as file:
        return file.read()
