"""Reads a pyproject.toml for what it says of a project. Faults in it are left for the project's own tools to report."""

import tomllib
from typing import Any

ANY_KEY = "*"
SHAPE = {
    "project": {"name": str, "requires-python": str, "dependencies": [str], "optional-dependencies": {ANY_KEY: list}},
    "dependency-groups": {ANY_KEY: list},
    "tool": {
        "poetry": {
            "name": str,
            "dependencies": dict,
            "dev-dependencies": dict,
            "group": {ANY_KEY: {"dependencies": dict}},
        },
        "uv": {
            "constraint-dependencies": list,
            "override-dependencies": list,
            "dev-dependencies": list,
            "default-groups": list | str,
            "index": [dict],
            "pip": dict,
            "sources": dict,
            "workspace": {"members": [str]},
        },
    },
}
"""The types of the values that are read. Other keys may hold anything."""


def _fits(value: Any, shape: Any) -> bool:
    if isinstance(shape, list):
        return isinstance(value, list) and all(isinstance(item, shape[0]) for item in value)
    return isinstance(value, dict if isinstance(shape, dict) else shape)


def _fitting(table: dict[str, Any], shapes: dict[str, Any]) -> dict[str, Any]:
    kept = {}
    for key, value in table.items():
        shape = shapes.get(key, shapes.get(ANY_KEY, object))
        if _fits(value, shape):
            kept[key] = _fitting(value, shape) if isinstance(shape, dict) else value
    return kept


def read_pyproject(text: str) -> dict[str, Any]:
    """Less each value of the wrong type, such as `tool = 1`. Raises ValueError if it is not TOML."""
    return _fitting(tomllib.loads(text), SHAPE)
