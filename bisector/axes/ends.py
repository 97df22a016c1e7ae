"""Reads a version as people type it."""

import contextlib
import re
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Literal

from packaging.version import InvalidVersion, Version

from bisector.errors import InputError

Kind = Literal["version", "latest", "nightly", "installed", "date", "wheel", "project", "lock"]
WORDS: tuple[Kind, ...] = ("latest", "nightly", "installed")
FORMS = (
    "a release such as 1.5.0, latest, nightly, installed, a date such as 2024-06-30, a wheel, a folder or a lock file"
)


@dataclass(frozen=True)
class End:
    kind: Kind
    text: str
    """A version or date in its standard form, an absolute path, or `REF:PATH` for a lock file in git."""


def read_end(typed: str) -> End:
    text = typed.strip()
    for word in WORDS:
        if text.lower() == word:
            return End(word, word)
    if day := re.fullmatch(r"(20\d\d)[-/](\d\d?)[-/](\d\d?)|(20\d\d)(\d\d)(\d\d)", text):
        try:
            return End("date", date(*(int(part) for part in day.groups() if part)).isoformat())
        except ValueError as error:
            raise InputError(f"{text} is not a date: {error}. Write it as year-month-day.") from None
    with contextlib.suppress(InvalidVersion):
        return End("version", str(Version(text.removeprefix("=="))))
    path = Path(text).expanduser()
    if text and path.is_dir():
        if not any((path / name).is_file() for name in ("pyproject.toml", "setup.py")):
            raise InputError(f"The folder {text} has no pyproject.toml or setup.py. Give the project's top folder.")
        return End("project", str(path.resolve()))
    if path.is_file():
        return End("wheel" if path.suffix == ".whl" else "lock", str(path.absolute()))
    if re.fullmatch(r"[^:\s-][^:]*:[^/].*", text):
        return End("lock", text)
    raise InputError(f"{typed!r} is neither a version nor a file that exists. Give {FORMS}.")
