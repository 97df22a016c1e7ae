"""The cases of a module's benchmarks, and their attributes."""

import inspect
import itertools
import types
from typing import Any, Callable, Iterator, List, NamedTuple, Optional, Sequence, Tuple

from ....protocol import ASV_KIND
from ....protocol.cases import key_of, places_of
from ..benchmark import on_one_line

PLAIN_TYPES = (str, bytes, int, float, complex, bool, type(None))
"""Python itself prints these, so no version of a package can print them otherwise."""


class Place:
    """Where a benchmark's function is defined."""

    def __init__(self, module: types.ModuleType, owner: Optional[type], name: str) -> None:
        self._module, self._owner, self.name = module, owner, name

    def sources(self) -> List[Any]:
        """The function, and then what else may hold its attributes. A method gets a new instance each time."""
        if self._owner is None:
            return [getattr(self._module, self.name), self._module]
        instance = self._owner()
        return [getattr(instance, self.name), instance, self._module]


def attribute(sources: Sequence[Any], name: str, default: Any = None) -> Any:
    values = (getattr(source, name, None) for source in sources)
    return next((value for value in values if value is not None), default)


def hooks(sources: Sequence[Any], name: str) -> List[Callable[..., Any]]:
    """The innermost first. Their names may have capitals, as `setUp` does."""
    found = (getattr(source, own) for source in sources for own in dir(source) if own.lower() == name)
    return [hook for hook in found if hook is not None]


class Parameter(NamedTuple):
    value: Any
    label: str
    place: str
    """In its list. A plain value needs none, since its label stands for it in every version."""


class Case(NamedTuple):
    """One function with one combination of its parameters."""

    name: str
    key: str
    kind: str
    place: Place
    values: Tuple[Any, ...]


def cases_in(module: types.ModuleType, module_path: List[str]) -> Iterator[Case]:
    for function, place, path in _functions_in(module):
        given_name = getattr(function, "benchmark_name", None)
        prefix = ASV_KIND.match(given_name.rpartition(".")[2] if given_name else place.name)
        if prefix:
            kind = (prefix.group(1) or prefix.group(2)).lower()
            yield from _cases_of(given_name or ".".join([*module_path, *path]), kind, place)


def _functions_in(module: types.ModuleType) -> Iterator[Tuple[Any, Place, List[str]]]:
    """Each with the names that lead to it."""
    for name, value in list(vars(module).items()):
        if name.startswith("_"):
            continue
        if inspect.isfunction(value):
            yield value, Place(module, None, name), [value.__name__]
        elif inspect.isclass(value) and not inspect.isabstract(value):
            for own_name, member in inspect.getmembers(value):
                if inspect.isfunction(member) or inspect.ismethod(member):
                    yield member, Place(module, value, own_name), [value.__name__, own_name]


def _cases_of(name: str, kind: str, place: Place) -> Iterator[Case]:
    params = list(attribute(place.sources(), "params", []))
    if not params:
        yield Case(name, key_of(name), kind, place, ())
        return
    lists = params if isinstance(params[0], (tuple, list)) else [params]
    for combination in itertools.product(*map(_parameters, lists)):
        values, labels, places = zip(*combination)
        identity = _call_text(name, ["#" if one.place else one.label for one in combination])
        yield Case(_call_text(name, labels), key_of(identity, list(filter(None, places))), kind, place, values)


def _call_text(name: str, arguments: Sequence[str]) -> str:
    return "{}({})".format(name, ", ".join(arguments))


def _parameters(given: Any) -> Iterator[Parameter]:
    """Values that print alike are numbered."""
    values = list(given)
    texts = [on_one_line(repr(value)) for value in values]
    for index, (value, text, place) in enumerate(zip(values, texts, places_of(values, texts))):
        label = text if texts.count(text) == 1 else "{} ({})".format(text, texts[:index].count(text))
        yield Parameter(value, label, "" if _is_plain(value) else place)


def _is_plain(value: Any) -> bool:
    return all(map(_is_plain, value)) if type(value) in (tuple, list) else type(value) in PLAIN_TYPES
