"""Runs inside the measured environment: standard library only, Python 3.6 and later.

`start.py` loads `supervisor`, which forks. The parent talks to bisector over a socket, keeps the deadline, collects the
output and cleans up. The child runs the workload: `conversation` reads its commands, and `worker` carries them out.
`protocol` has every message.
"""

from typing import Set

BARE_MODULES: Set[str] = set()
"""What the interpreter had loaded before the probe. `start.py` sets it, and never runs this file."""
