"""`[tool.bisector]` in pyproject.toml."""

import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bisector.environments.existing.location import place_of_environment
from bisector.errors import InputError
from bisector.options.declared import OPTIONS, Options
from bisector.options.printing import LIKE_A_RELEASE
from bisector.options.reading import read_value, refuse_unknown
from bisector.packages.places import is_project
from bisector.text import read_text

OPTION_OF_KEY = {option.toml_key: option for option in OPTIONS.values() if option.toml}
KNOWN = "known"
"""It is no option, and `known.py` reads it."""
MAY_HOLD_A_PATH = re.compile(r"(?P<ref>[^:]+:)?(?P<path>[^\[]+)(?P<extras>\[.*)?")


def nearest_pyproject() -> Path | None:
    files = (folder / "pyproject.toml" for folder in (Path.cwd(), *Path.cwd().parents))
    return next((file for file in files if file.is_file()), None)


def with_pyproject(flags: Options, path: Path, command: str) -> Options:
    """A flag takes the place of the same key, whose value is then not judged. Only `--with` adds to the file's list."""
    replaced = set(flags.values) - {"requirements"}
    if flags.commands:
        replaced.add("workloads")
    from_file = {}
    for key, written in _flattened(our_table(read_text(path), path)).items():
        option = OPTION_OF_KEY[key]
        if option.name not in replaced and option.toml in ("always", command):
            value = read_value(option.kind, written, _place_of(key))
            from_file[option.name] = _starting_from(path.parent, value, option.path_in_toml)
    requirements = (*from_file.get("requirements", ()), *flags.requirements)
    return Options(from_file | flags.values | {"requirements": requirements})


def our_table(text: str, path: Path) -> dict[str, Any]:
    if "tool.bisector" not in text:
        return {}  # a broken file that says nothing to us must not stop a run
    try:
        tools = tomllib.loads(text).get("tool", {})
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}. Mend it first.") from None
    table = tools.get("bisector", {}) if isinstance(tools, dict) else None
    if not isinstance(table, dict):
        raise InputError(f"tool.bisector in {path} is not a table. Head it with the line [tool.bisector].")
    return table


def _flattened(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """By the declared keys, such as `slurm.gpus`. Any other key is refused."""
    known = [key.removeprefix(prefix).partition(".")[0] for key in OPTION_OF_KEY if key.startswith(prefix)]
    known += [] if prefix else [KNOWN]
    flat = {}
    for typed, value in table.items():
        name = typed.replace("_", "-")
        refuse_unknown(name, known, _place_of(key := prefix + name))
        if key == KNOWN:
            continue
        if key in OPTION_OF_KEY:
            flat[key] = value
        elif isinstance(value, dict):
            flat |= _flattened(value, f"{key}.")
        else:
            raise InputError(f"{_place_of(key)} cannot be {value!r}. Give a table.")
    return flat


def _place_of(key: str) -> str:
    """Where the user finds it in the file."""
    table, _, name = f"tool.bisector.{key}".rpartition(".")
    return f"{name} in [{table}]"


def _starting_from(home: Path, value: Any, path_in_toml: str | None) -> Any:
    if isinstance(value, tuple):
        return tuple(_starting_from(home, one, path_in_toml) for one in value)
    if not path_in_toml or not value or "://" in value:
        return value
    return str(home / Path(value).expanduser()) if path_in_toml == "always" else _as_typed_from_here(home, value)


def _as_typed_from_here(home: Path, text: str) -> str:
    """For what may as well be a version or a requirement. A path may have a git ref before it, and extras after it."""
    found = MAY_HOLD_A_PATH.fullmatch(text.strip())
    if not found or home == Path.cwd() or LIKE_A_RELEASE.fullmatch(text):
        return text
    path = home / found["path"]
    is_plain_folder = path.is_dir() and not is_project(path) and not place_of_environment(str(path))
    if not path.exists() or is_plain_folder:
        return text
    place = found["ref"] + os.path.relpath(path) if found["ref"] else str(path)
    return place + (found["extras"] or "")
