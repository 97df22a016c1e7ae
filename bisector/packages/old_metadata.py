"""Old wheels have requirements that pip took in their day and uv refuses, such as pandas' `pytz (>=2011k)`."""

import re
import zipfile
from dataclasses import dataclass
from pathlib import Path

from packaging.metadata import parse_email
from packaging.requirements import InvalidRequirement, Requirement

NAME = re.compile(r"[\w.-]*\s*(?:\[[^\]]*\])?")
CLAUSE = re.compile(r"([=!]=)\s*v?(\d+(?:\.\d+)*(?:\.\*)?)|([<>]=?|~=)\s*v?(\d+(?:\.\d+)*)")
"""As much of a limit as today's rules allow. Only `==` and `!=` may end in a star."""


@dataclass(frozen=True)
class Mended:
    """What uv is told in place of one release's metadata. The wheel itself stays as it is."""

    name: str
    version: str
    requires: tuple[str, ...]
    extras: tuple[str, ...]

    def as_a_setting(self) -> dict[str, object]:
        known = {"name": self.name, "version": self.version}
        return known | {"requires-dist": self.requires, "provides-extras": self.extras}


def mended_requirement(line: str) -> str:
    try:
        Requirement(line)
    except InvalidRequirement:
        wanted, semicolon, marker = line.partition(";")
        limits = ",".join(map("".join, CLAUSE.findall(wanted)))
        return f"{NAME.findall(wanted)[0].strip()}{limits}{semicolon}{marker}"
    return line


def mended_metadata(wheel: Path) -> tuple[Mended, ...]:
    """One, or none if nothing in it needs mending."""
    with zipfile.ZipFile(wheel) as archive:
        names = (name for name in archive.namelist() if re.fullmatch(r"[^/]+\.dist-info/METADATA", name))
        fields, _ = parse_email(next(map(archive.read, names), b""))
    as_written = tuple(fields.get("requires_dist", ()))
    requires = tuple(map(mended_requirement, as_written))
    if requires == as_written:
        return ()
    extras = tuple(fields.get("provides_extra", ()))
    return (Mended(fields.get("name", ""), fields.get("version", ""), requires, extras),)
