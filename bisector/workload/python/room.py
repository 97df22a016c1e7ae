"""Whether there is the memory to parse a source. It is asked first, since in a container running out is fatal."""

import contextlib
import re
import resource
from collections.abc import Iterator
from pathlib import Path

import psutil

BYTES_FOR_A_TOKEN = 1000
"""CPython's parser takes from 470 to 950, by the kind of code. A pasted table is about 150 times its size."""
ALWAYS_FITS = 100_000
"""Characters."""
TOKEN = re.compile(r"""#.*|('{3}|"{3})(?s:.*?)\1|'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+"|\d[\w.]*|\w+|[^ \t]""")
"""Close enough for an estimate, and ten times as fast as `tokenize`."""
LIMITS_OF_A_GROUP = {"": "/sys/fs/cgroup{}/memory.max", "memory": "/sys/fs/cgroup/memory{}/memory.limit_in_bytes"}
"""By the controller's name in /proc/self/cgroup, for versions 2 and 1 of control groups."""


def memory_to_parse(source: str) -> int:
    return BYTES_FOR_A_TOKEN * sum(1 for _ in TOKEN.finditer(source))


def memory_left() -> int:
    """On the machine, under `ulimit -v`, and in a container or a job."""
    used = psutil.Process().memory_info()
    left = [psutil.virtual_memory().available, *(limit - used.rss for limit in _limits_of_groups())]
    address_space, _ = resource.getrlimit(resource.RLIMIT_AS)
    if address_space != resource.RLIM_INFINITY:
        left.append(address_space - used.vms)
    return max(0, int(min(left)))


def _limits_of_groups() -> Iterator[int]:
    """Of ours, and of each one above it."""
    with contextlib.suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controller, group = line.split(":", 2)
            for place in (group, *Path(group).parents) if controller in LIMITS_OF_A_GROUP else ():
                with contextlib.suppress(OSError, ValueError):  # it is hidden from us, or says "max"
                    yield int(Path(LIMITS_OF_A_GROUP[controller].format(place)).read_text())
