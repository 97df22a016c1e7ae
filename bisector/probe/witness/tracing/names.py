"""Which names in a frame of the user's stand for something of a package's. It runs no code of the values' own."""

import functools
import itertools
import sys
import types
from typing import Any, Callable, Dict, List, Tuple

DEEPEST, LOOKED_INTO = 2, 20
"""Levels of lists, dicts and objects, and items of each, in which a package's values are looked for."""
PLAIN = (int, float, str, bytes, bool, type(None))
PackageOf = Callable[[object, str], str]
"""From a module's name and file."""


def in_a_frame(frame: Any, package_of: PackageOf) -> Tuple[Dict[str, str], List[str]]:
    """The fields of `ledger.Names`."""
    mentioned = frame.f_code.co_names
    values = {name: frame.f_globals[name] for name in mentioned if name in frame.f_globals}
    if type(frame.f_locals).__module__ == "builtins":  # a class body's may be the package's own kind of mapping
        values.update(frame.f_locals)
    packages = {str(name): top for name, value in values.items() for top in _packages_of(value, package_of)[:1]}
    functions = []
    for name in packages:
        inside = _attributes(values[name]) if issubclass(type(values[name]), types.ModuleType) else {}
        known = {name: values[name], **{name + "." + word: inside[word] for word in mentioned if word in inside}}
        in_python = {text: value for text, value in known.items() if type(value) is types.FunctionType}
        functions += [text for text in in_python if _packages_of(in_python[text], package_of)[:1] == [packages[name]]]
    return packages, functions


def _packages_of(value: Any, package_of: PackageOf, depth: int = DEEPEST) -> List[str]:
    """Its own, or those of what it holds."""
    kind = type(value)
    modules: List[object]
    if issubclass(kind, types.ModuleType):
        modules = [_attributes(value).get("__name__")]
    elif kind in (types.FunctionType, types.BuiltinFunctionType):
        modules = [value.__module__, type(getattr(value, "__self__", None)).__module__]
    else:
        bases = type.__getattribute__(value if issubclass(kind, type) else kind, "__mro__")
        modules = [type.__getattribute__(base, "__module__") for base in bases]
    loaded = (module for module in modules if isinstance(module, str) and module in sys.modules)
    own = list(filter(None, (package_of(name, str(_attributes(sys.modules[name]).get("__file__"))) for name in loaded)))
    if own or not depth or issubclass(kind, (types.ModuleType, type, types.FunctionType)):
        return own
    held = value.values() if kind is dict else value if kind in (list, tuple) else _attributes(value).values()
    held = [value.func, *value.args] if kind is functools.partial else list(itertools.islice(held, LOOKED_INTO))
    return [top for item in held if type(item) not in PLAIN for top in _packages_of(item, package_of, depth - 1)]


def _attributes(value: Any) -> Dict[str, Any]:
    """Not `vars`, which would wake a lazy module."""
    try:
        attributes: Dict[str, Any] = object.__getattribute__(value, "__dict__")
    except (AttributeError, TypeError):
        return {}
    return attributes if type(attributes) is dict else {}
