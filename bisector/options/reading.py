"""Reads the values that were given. A name that is not known is refused, so that a slip of the pen is never ignored."""

import difflib
from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeVar

from bisector.errors import InputError
from bisector.options.declared import OPTIONS, Options
from bisector.options.option import AFTER_THE_FLAGS
from bisector.options.values import CannotBe, Kind

T = TypeVar("T")


def read_flags(flags: Mapping[str, Any]) -> Options:
    """From click's parameters or Python's keywords, under the declared names."""
    values = {}
    for name, value in flags.items():
        option = OPTIONS[name]
        if _is_set(value):
            values[name] = read_value(option.kind, value, name if option.flag == AFTER_THE_FLAGS else option.flag)
    return Options(values)


def _is_set(value: object) -> bool:
    """click gives None, False or an empty tuple for a flag that was left out."""
    if isinstance(value, tuple | list):
        return len(value) > 0
    return value is not None and value is not False


def read_table(
    table: Mapping[str, Any], kinds: Mapping[str, Kind[Any]], called: Callable[[str], str]
) -> dict[str, Any]:
    """`no-index` and `no_index` are the same key. `called` gives what the user would call a key."""
    name_of = {name.replace("_", "-"): name for name in kinds}
    values = {}
    for typed, value in table.items():
        key = str(typed).replace("_", "-")
        refuse_unknown(key, name_of, called(key))
        if value is not None:
            values[name_of[key]] = read_value(kinds[name_of[key]], value, called(key))
    return values


def read_value(kind: Kind[T], value: object, called: str) -> T:
    try:
        return kind.read(value)
    except ValueError as wrong:
        complaint = f"{called} {wrong}" if isinstance(wrong, CannotBe) else f"{called}: {wrong}"
    raise InputError(complaint)  # out here, since the first error may hold a secret


def refuse_unknown(key: str, known: Collection[str], called: str) -> None:
    if key not in known:
        raise InputError(f"There is no {called}. {nearest(key, known)}")


def nearest(key: str, known: Collection[str]) -> str:
    """The next step after an unknown key."""
    close = difflib.get_close_matches(key, known, n=1)
    return f"Did you mean {close[0]}?" if close else f"Choose from {', '.join(dict.fromkeys(known))}."
