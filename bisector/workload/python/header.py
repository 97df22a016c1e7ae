"""A script's `# /// script` header (PEP 723)."""

import re
import tomllib
from dataclasses import dataclass

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from bisector.errors import InputError

BLOCK = re.compile(r"^# /// script\s*\n(?P<comments>(?:#(?: .*)?\n)*?)# ///\s*$", re.MULTILINE)


@dataclass(frozen=True)
class Header:
    dependencies: tuple[str, ...] = ()
    requires_python: str = ""


def read_header(source: str, name: str) -> Header:
    block = BLOCK.search(source)
    if not block:
        return Header()
    uncommented = "\n".join(line[len("# ") :] for line in block["comments"].splitlines())
    try:
        table = tomllib.loads(uncommented)
        dependencies = tuple(str(Requirement(line)) for line in table.get("dependencies", []))
        return Header(dependencies, str(SpecifierSet(table.get("requires-python", ""))))
    except (ValueError, TypeError) as error:
        raise InputError(f"The `# /// script` header of {name} is not valid: {error}") from None
