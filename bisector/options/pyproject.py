"""`[tool.bisector]` in pyproject.toml."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bisector.errors import InputError
from bisector.options.declared import OPTIONS, Options
from bisector.options.reading import read_value, refuse_unknown
from bisector.text import read_text

OPTION_OF_KEY = {option.toml_key: option for option in OPTIONS.values() if option.toml}


def nearest_pyproject() -> Path | None:
    files = (folder / "pyproject.toml" for folder in (Path.cwd(), *Path.cwd().parents))
    return next((file for file in files if file.is_file()), None)


def with_pyproject(flags: Options, path: Path, command: str) -> Options:
    """A flag takes the place of the same key, whose value is then not judged. Only `--with` adds to the file's list."""
    replaced = set(flags.values) - {"requirements"}
    if flags.commands:
        replaced.add("workloads")
    from_file = {}
    for key, written in _flattened(_our_table(path)).items():
        option = OPTION_OF_KEY[key]
        if option.name not in replaced and option.toml in ("always", command):
            value = read_value(option.kind, written, _place_of(key))
            from_file[option.name] = _starting_from(path.parent, value) if option.is_beside_toml else value
    requirements = (*from_file.get("requirements", ()), *flags.requirements)
    return Options(from_file | flags.values | {"requirements": requirements})


def _our_table(path: Path) -> dict[str, Any]:
    text = read_text(path)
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
    flat = {}
    for typed, value in table.items():
        name = typed.replace("_", "-")
        refuse_unknown(name, known, _place_of(key := prefix + name))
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


def _starting_from(home: Path, place: Any) -> Any:
    if isinstance(place, tuple):
        return tuple(_starting_from(home, one) for one in place)
    return place if not place or "://" in place else str(home / Path(place).expanduser())
