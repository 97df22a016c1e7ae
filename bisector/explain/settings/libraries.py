"""Variables that only the slow side's native libraries name. Their defaults cannot be read, so both ways are tried."""

import contextlib
import mmap
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from bisector.model.explaining import Tweak
from bisector.packages.installed.files import NATIVE

SWITCH = re.compile(r"(^|_)(ENABLED?|DISABLED?|USE|FORCE|NO|LEGACY|SKIP)(_|$)")
FEW = 12
"""Names that begin like the package are all tried, up to this many. Of others, most are macros and constants, so only
those that sound like a switch are."""
LARGEST = 1_500_000_000
"""Bytes. A library of CUDA kernels can be larger, and takes too long to read."""


def _names(files: Iterable[Path], prefixes: Sequence[str]) -> set[str]:
    found = set()
    for path in files:
        with contextlib.suppress(OSError, ValueError), path.open("rb") as file:  # an empty file cannot be mapped
            if path.stat().st_size > LARGEST:
                continue
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                for prefix in prefixes:
                    for match in re.finditer(re.escape(prefix.encode()) + rb"[A-Z0-9_]{2,60}(?=\0)", data):
                        if not re.match(rb"\w", data[max(match.start() - 1, 0) : match.start()]):
                            found.add(match[0].decode())
    return found


def suggested(
    old: Mapping[str, Path], new: Mapping[str, Path], own_prefixes: Sequence[str], known_prefixes: Sequence[str]
) -> list[Tweak]:
    prefixes = list(dict.fromkeys((*known_prefixes, *own_prefixes)))
    after = _names((path for name, path in new.items() if NATIVE.search(name)), prefixes)
    names = after - _names((path for name, path in old.items() if NATIVE.search(name)), prefixes) if after else set()
    own = [name for name in names if name.startswith(tuple(own_prefixes))]
    switches = sorted(name for name in names if SWITCH.search(name) or (name in own and len(own) <= FEW))
    return [Tweak(name, value, origin="new") for name in switches for value in ("1", "0")]
