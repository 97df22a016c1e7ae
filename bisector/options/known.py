"""`[[tool.bisector.known]]`: slowdowns that a team has accepted, each with its size and a reason."""

import contextlib
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from packaging.version import InvalidVersion, Version

from bisector.errors import InputError
from bisector.model.known import Known
from bisector.options import quantities
from bisector.options.pyproject import our_table
from bisector.options.reading import read_table
from bisector.options.values import TEXT, Kind
from bisector.packages.git.command import GitFailed
from bisector.packages.git.local import repository_here
from bisector.text import decode
from bisector.versions.locks.location import top_of_the_repository
from bisector.versions.package.choice import package_as_typed

FACTOR = re.compile(r"(\d+(?:\.\d+)?)\s*[x×]", re.IGNORECASE)
RELEASE = re.compile(r"([\w.-]+?)(?:\s*(?:==|>=)\s*|\s+)(v?\d[\w.!+]*)")
PLACE = "[[tool.bisector.known]]"


def _factor(value: object) -> float:
    text = str(value).strip()
    factor = float(found[1]) if (found := FACTOR.fullmatch(text)) else 0.0
    factor = 1 + quantities.threshold(text) if text.endswith("%") else factor
    if factor <= 1:
        raise ValueError(f'{text} is no slowdown such as "30%" or "2.5x".')
    return factor


def _release(value: object) -> tuple[str, str]:
    with contextlib.suppress(InvalidVersion):
        if found := RELEASE.fullmatch(str(value).strip()):
            return package_as_typed(found[1]), str(Version(found[2]))
    raise ValueError(f'{value} is no release such as "pandas 2.2.0".')


KEYS: dict[str, Kind[Any]] = {
    "workload": TEXT,
    "slowdown": Kind(_factor, 1.0),
    "since": Kind(_release, ("", "")),
    "reason": TEXT,
}


def _read(table: object) -> Known:
    if not isinstance(table, Mapping):
        raise InputError(f"known in [tool.bisector] is a list of tables. Head each with the line {PLACE}.")
    given = read_table(table, KEYS, lambda key: f"{key} in {PLACE}")
    for key in (key for key in ("workload", "slowdown", "reason") if not str(given.get(key, "")).strip()):
        raise InputError(f"{key} in {PLACE} is missing. Each has a workload, a slowdown and a reason.")
    return Known(given["workload"], given["slowdown"], " ".join(given["reason"].split()), *given.get("since", ()))


def _tables(table: Mapping[str, Any]) -> list[object]:
    return list(known) if isinstance(known := table.get("known", []), list) else [known]


def _at(ref: str, pyproject: Path) -> list[Known] | None:
    """None where that cannot be told."""
    with contextlib.suppress(GitFailed, InputError, ValueError), repository_here() as git:
        commit = git.text("rev-parse", "--verify", "--end-of-options", ref)
        name = f"{commit}:{pyproject.resolve().relative_to(top_of_the_repository())}"
        return list(map(_read, _tables(our_table(decode(git.files([name]).get(name, b"")), pyproject))))
    return None


def known_slowdowns(table: Mapping[str, Any], pyproject: Path, baselines_ref: str) -> tuple[Known, ...]:
    """`table` is `[tool.bisector]`. An entry that names no release counts only until the baseline has it too."""
    entries: Sequence[Known] = list(map(_read, _tables(table)))
    earlier = _at(baselines_ref, pyproject) if baselines_ref and entries else None
    left = Counter((one.workload, one.factor) for one in earlier or () if not one.package)
    found = []
    for entry in entries:  # its reason may have been reworded
        is_in_the_baseline = not entry.package and left[entry.workload, entry.factor] > 0
        left[entry.workload, entry.factor] -= is_in_the_baseline
        found.append(replace(entry, is_new=None if earlier is None else not is_in_the_baseline))
    return tuple(found)
