"""Reads a lock file as a list of requirements. Each format has a file here."""

import re
import tomllib
from typing import Any

from bisector.errors import InputError
from bisector.packages.lockfiles import poetry, pylock, requirements, uv
from bisector.packages.lockfiles.lock import Lock, marker_holds
from bisector.packages.lockfiles.requirements import Reader

__all__ = ["Lock", "marker_holds", "pins_of", "read_lock"]

TOML_PACKAGE = re.compile(r"^\[\[packages?\]\]", re.MULTILINE)


def read_lock(name: str, read: Reader) -> Lock:
    """`read` gives a file's text by its path, for `-r` lines too. The text tells the format, whatever the name."""
    text = read(name)
    if name.endswith(".toml") or TOML_PACKAGE.search(text):
        try:
            lock = _read_toml(name, tomllib.loads(text))
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            cause = f"an entry has no {error}" if isinstance(error, KeyError) else error
            raise InputError(
                f"{name} is not a valid uv.lock, poetry.lock or pylock.toml: {cause}. Have its tool write it again."
            ) from None
    else:
        lock = requirements.read(name, text, read)
    if not lock.requirements and not lock.unnamed:
        raise InputError(f"{name} lists no packages. Make one with `pip freeze > requirements.txt`.")
    return lock


def pins_of(text: str, python: str) -> dict[str, str]:
    """Of a lock that we wrote ourselves, which includes no other file."""
    lock = requirements.read("the lock", text, read_included=lambda _: "")
    for entry in lock.unnamed:
        lock.add_package(f"{entry.name} @ {entry.place}", entry.marker)
    return lock.pins(python)


def _read_toml(name: str, table: dict[str, Any]) -> Lock:
    if "package" not in table:
        return pylock.read(table)
    if "version" in table:
        return uv.read(name, table)
    return poetry.read(table)
