"""The kinds of value that options take: a flag's text, and the Python or TOML values that can mean only one thing."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from numbers import Integral, Number
from typing import Any, Generic, TypeVar

from bisector.options import quantities

T = TypeVar("T")
SPELT_OUT = (str, bytes, os.PathLike)


@dataclass(frozen=True)
class Kind(Generic[T]):
    read: Callable[[Any], T]
    """Raises ValueError, whose text will follow the option's name."""
    default: T
    write: Callable[[Any], str] = str
    """As text that is read as the same value. Of several values, it takes one."""

    @property
    def is_switch(self) -> bool:
        return isinstance(self.default, bool)

    @property
    def is_repeatable(self) -> bool:
        return isinstance(self.default, tuple)


class CannotBe(ValueError):
    """Its text goes on from the option's name as one sentence."""

    def __init__(self, value: object, next_step: str) -> None:
        super().__init__(f"cannot be {value!r}. {next_step}")


def _converted(value: object, to: type[T], next_step: str) -> T:
    from pydantic import TypeAdapter, ValidationError  # late, so that `--help` answers at once

    try:
        return TypeAdapter(to).validate_python(value)
    except ValidationError:
        raise CannotBe(value, next_step) from None


def _text(value: object) -> str:
    """Text, a path, a number, or an object that spells itself, such as a `Version` or a `Requirement`."""
    if isinstance(value, SPELT_OUT):
        if "\0" in os.fsdecode(value):
            raise ValueError("it holds a null character, which no path, argument or variable can. Take that out.")
        return os.fsdecode(value)
    spells_itself = isinstance(value, Number) or type(value).__str__ is not object.__str__
    if isinstance(value, bool | Collection) or not spells_itself:
        # The value is left out of the message, since it may hold a password.
        raise ValueError(f"a value of type {type(value).__name__} cannot stand here. Give a string.")
    return str(value)


def _argument(value: object) -> str:
    """As `_text`, but a script may well take the word `True` or `None`."""
    return str(value) if value is None or isinstance(value, bool) else _text(value)


def _version(value: object) -> str:
    if isinstance(value, Number) and not isinstance(value, Integral):
        raise ValueError(
            f"the number {value} cannot name a version, since 1.10 and 1.1 are the same number. "
            'Put the version in quotes, such as "1.10".'
        )
    if isinstance(value, datetime):
        raise ValueError(f"a version can be a day, but not a time of day. Give {date.isoformat(value)}.")
    if isinstance(value, os.PathLike) and os.path.exists(value):
        # pathlib drops a leading `./`, and a folder named `1.5` or `latest` would be taken for that release.
        return os.path.join(os.getcwd(), os.fsdecode(value))
    return _text(value)


def _python(value: object) -> str:
    """A number will do here: among the Pythons that can be used, only 3.10 loses a digit."""
    if not isinstance(value, float):
        return _version(value)
    if str(value).endswith(".1"):
        raise ValueError(f'as a number, {value}0 is the same as {value}. Put it in quotes: "{value}0".')
    return str(value)


def _duration(value: object) -> str:
    return f"{value.total_seconds():f}s" if isinstance(value, timedelta) else _text(value)


def _positive_seconds(value: object) -> float:
    length = quantities.seconds(_duration(value))
    if length <= 0:
        raise ValueError("it must be more than zero. Give a length of time such as 90, 30m or 2h.")
    return length


def _listed(value: Any) -> list[Any]:
    """One value stands for a list of one."""
    if isinstance(value, Mapping):
        raise ValueError("a mapping cannot stand here, since its values would be lost. Give a list of strings.")
    if isinstance(value, SPELT_OUT) or not isinstance(value, Iterable):
        return [value]
    return list(value)


def _tables(value: Any) -> tuple[Any, ...]:
    return (value,) if isinstance(value, Mapping) else tuple(_listed(value))


def _variables(value: Any) -> list[Any]:
    """`{"A": "b"}` is `A=b`."""
    if not isinstance(value, Mapping):
        return _listed(value)
    if any("=" in _text(name) for name in value):
        raise ValueError("the name of a variable cannot hold `=`. Give the name as the key, and the rest as its value.")
    return [f"{_text(name)}={_text(setting)}" for name, setting in value.items()]


def _mounts(value: Any) -> list[Any]:
    """`{"data": "/data:ro"}` is `data:/data:ro`."""
    if not isinstance(value, Mapping):
        return _listed(value)
    return [f"{_text(host)}:{_text(inside)}" for host, inside in value.items()]


def _sweeps(value: Any) -> list[Any]:
    """`{"N": [1, 2, 4]}` is `N=1,2,4`."""
    if not isinstance(value, Mapping):
        return _listed(value)
    return [f"{_text(name)}={','.join(map(_argument, _listed(settings)))}" for name, settings in value.items()]


def _several(listed: Callable[[Any], list[Any]], read: Callable[[Any], str] = _text) -> Kind[tuple[str, ...]]:
    return Kind(lambda value: tuple(map(read, listed(value))), ())


def choice(default: str, *others: str) -> Kind[str]:
    choices = (default, *others)

    def read(value: object) -> str:
        if not isinstance(value, str) or value not in choices:
            *first, last = map(repr, choices)
            raise CannotBe(value, f"Choose from {', '.join(first)} or {last}.")
        return choices[choices.index(value)]  # a plain string, where the value is an enum's

    return Kind(read, default)


def some_of(*choices: str) -> Kind[tuple[str, ...]]:
    return _several(_listed, choice(*choices).read)


def count(default: int | None, least: int = 1) -> Kind[int | None]:
    def read(value: object) -> int:
        number = _converted(value, int, "Give a whole number.")
        if number < least:
            raise CannotBe(value, f"Give {least} or more.")
        return number

    return Kind(read, default)


def seconds(default: float | None) -> Kind[float | None]:
    return Kind(_positive_seconds, default, quantities.number_text)


def minutes(default: int) -> Kind[int]:
    return Kind(lambda value: quantities.minutes(_duration(value)), default, "{}m".format)


def percentage(default: float) -> Kind[float]:
    return Kind(lambda value: quantities.threshold(_text(value)), default, quantities.percentage_text)


SWITCH = Kind(lambda value: _converted(value, bool, "Give true or false."), False)
TEXT = Kind[str | None](_text, None)
TEXT_OR_EMPTY = Kind(_text, "")
VERSION = Kind(_version, "")
PYTHON = Kind[str | None](_python, None)
BYTES = Kind[int | None](lambda value: quantities.size(_text(value)), None, quantities.bytes_text)
TEXTS = _several(_listed)
ARGUMENTS = _several(_listed, _argument)
VARIABLES = _several(_variables)
MOUNTS = _several(_mounts)
SWEEPS = _several(_sweeps)
WORKLOADS = Kind[tuple[Any, ...]](_tables, ())
"""Each is read further in `checks.py`."""
