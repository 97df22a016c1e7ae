"""The types of the options. Each takes the flag's text, and the Python or TOML values that can mean only one thing."""

import os
from collections.abc import Collection, Iterable, Mapping
from datetime import date, datetime, timedelta
from numbers import Integral, Number
from typing import Annotated, Any, TypeVar

from pydantic import BeforeValidator, Field

from bisector.options import quantities

Item = TypeVar("Item")
SPELT_OUT = (str, bytes, os.PathLike)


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


def _tables(value: Any) -> list[Any]:
    return [value] if isinstance(value, Mapping) else _listed(value)


def _variables(value: Any) -> Any:
    """`{"A": "b"}` is `A=b`."""
    if not isinstance(value, Mapping):
        return value
    if any("=" in _text(name) for name in value):
        raise ValueError("the name of a variable cannot hold `=`. Give the name as the key, and the rest as its value.")
    return [f"{_text(name)}={_text(setting)}" for name, setting in value.items()]


def _mounts(value: Any) -> Any:
    """`{"data": "/data:ro"}` is `data:/data:ro`."""
    if not isinstance(value, Mapping):
        return value
    return [f"{_text(host)}:{_text(inside)}" for host, inside in value.items()]


def _sweeps(value: Any) -> Any:
    """`{"N": [1, 2, 4]}` is `N=1,2,4`."""
    if not isinstance(value, Mapping):
        return value
    return [f"{_text(name)}={','.join(map(_argument, _listed(settings)))}" for name, settings in value.items()]


Text = Annotated[str, BeforeValidator(_text)]
Version = Annotated[str, BeforeValidator(_version)]
Python = Annotated[str, BeforeValidator(_python)]
Count = Annotated[int, Field(ge=1)]
Seconds = Annotated[float, BeforeValidator(_positive_seconds)]
Minutes = Annotated[int, BeforeValidator(lambda value: quantities.minutes(_duration(value)))]
Bytes = Annotated[int, BeforeValidator(lambda value: quantities.size(_text(value)))]
Threshold = Annotated[float, BeforeValidator(lambda value: quantities.threshold(_text(value)))]

Several = Annotated[tuple[Item, ...], BeforeValidator(_listed)]
Arguments = Several[Annotated[str, BeforeValidator(_argument)]]
Variables = Annotated[Several[Text], BeforeValidator(_variables)]
Mounts = Annotated[Several[Text], BeforeValidator(_mounts)]
Sweeps = Annotated[Several[Text], BeforeValidator(_sweeps)]
Workloads = Annotated[tuple[Any, ...], BeforeValidator(_tables)]
"""Each is validated where it is read, as a `WorkloadEntry`."""
