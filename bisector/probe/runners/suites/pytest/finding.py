"""Which tests are benchmarks, and what each is known by in every version."""

import re
import reprlib
from typing import Any, Dict, Iterator, List, Pattern, Sequence, Tuple

from ....protocol.cases import key_of, places_of
from ..benchmark import on_one_line

LONGEST_TEXT = 200
"""Characters of an object's text. pytest itself never prints a parameter, so one may be huge, or fail to print."""


def is_a_benchmark(item: Any) -> bool:
    """Where the plugin is optional, the test or one of its fixtures asks for it with `getfixturevalue`."""
    if "benchmark" in getattr(item, "fixturenames", ()):
        return True
    definitions = getattr(getattr(item, "_fixtureinfo", None), "name2fixturedefs", {})
    functions = [getattr(item, "function", None), *(each.func for found in definitions.values() for each in found)]
    codes = filter(None, (getattr(function, "__code__", None) for function in functions))
    return any("getfixturevalue" in code.co_names and "benchmark" in code.co_consts for code in codes)


def keys_of(items: Sequence[Any], names: Sequence[str]) -> List[str]:
    """A test's name says which it is, except where pytest has only numbered a parameter, as in `test_load[codec0]`."""
    numbered = [list(_numbered(item)) for item in items]
    lists: Dict[Tuple[str, str], Dict[int, Any]] = {}
    for item, name, found in zip(items, names, numbered):
        for parameter, number in found:
            lists.setdefault((name.partition("[")[0], parameter), {})[number] = item.callspec.params[parameter]
    places = {owner: _places(values) for owner, values in lists.items()}
    keys = []
    for name, found in zip(names, numbered):
        function, bracket, case = name.partition("[")
        for parameter, _ in found:
            case = _numbering(parameter).sub("#", case, count=1)
        own_places = [places[function, parameter][number] for parameter, number in found]
        keys.append(key_of(function + bracket + case, own_places))
    return keys


def _numbering(parameter: str) -> Pattern[str]:
    return re.compile(r"(?<![^-]){}(\d+)(?=-|\]?$)".format(re.escape(parameter)))


def _numbered(item: Any) -> Iterator[Tuple[str, int]]:
    """pytest prints strings and numbers, so with those an id such as "size1" only looks numbered."""
    for parameter, value in item.callspec.params.items() if hasattr(item, "callspec") else ():
        found = _numbering(parameter).search(item.callspec.id)
        if found and not isinstance(value, (str, bytes, int, float)):
            yield parameter, int(found.group(1))


def _places(by_number: Dict[int, Any]) -> Dict[int, str]:
    printer = reprlib.Repr()
    printer.maxother = printer.maxstring = LONGEST_TEXT
    numbers = sorted(by_number)
    values = [by_number[number] for number in numbers]
    return dict(zip(numbers, places_of(values, [on_one_line(printer.repr(value)) for value in values])))
