"""Knows where each of the packages' objects came from, and describes any value for the notes."""

import collections
import contextlib
import datetime
import decimal
import enum
import inspect
import itertools
import os
import re
import sys
import types
import weakref
from typing import Any, Callable, DefaultDict, Dict, List, Optional, Sequence, Set, Tuple

from ..jobs import syntax
from ..protocol.recording import Callback, Constant, Group, Made, Object, Public, Text, Unknown, Value, Versioned
from . import data

PLAIN = (type(None), bool, int, float)
NOBODYS = frozenset((*PLAIN, str, bytes, list, tuple, dict))
"""A value of such a type is never a package's own, so it needs no closer look."""
CONSTANTS = (datetime.datetime, datetime.date, datetime.timedelta, decimal.Decimal, complex, type(Ellipsis))
GROUPS = (list, tuple, set, frozenset, dict)
HAVE_A_HOME = (type, types.FunctionType, types.BuiltinFunctionType, types.MethodType, types.ModuleType)
"""Their type does not tell whose they are."""
STANDARD = {
    "builtins": "abs bool bytes dict float int iter len list max min next object repr round set sorted str sum tuple",
    "copy": "copy deepcopy",
    "pickle": "dumps",
}
"""A call of one of these with a package's object is a call into that package."""
NOT_SEEN = "an object that cannot be made again, such as one of the program's own classes"
LONGEST_TEXT = 80
LONGEST_GROUP, DEEPEST_GROUP = 12, 6
"""Of a longer one, the first item stands for all."""
HELD = 200
"""Objects that cannot be referred to weakly are kept alive, so that no other takes their id. So many of a type are."""


class _Known:
    def __init__(self, identity: str, reference: Callable[[], Any]) -> None:
        self.identity, self.reference = identity, reference
        self.made: Optional[Made] = None
        self.first_made: Optional[Made] = None
        """Before any call changed it."""
        self.name: Optional[Public] = None
        self.seen: Dict[Any, Any] = {}
        """What `data` has found out about it."""


Scope = List[Tuple[_Known, Optional[Made], Optional[Made]]]
"""The objects that a callback was passed or has made, each with where it came from before."""


def _is_standard(module: str) -> bool:
    """Outside a venv, site-packages lies in the standard library's folder."""
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    return module in sys.builtin_module_names or (file.startswith(syntax.STANDARD) and not syntax.package_path(file))


class Values:
    def __init__(
        self, packages: Sequence[str], is_the_users: Callable[[str], bool], note: Callable[[object], None]
    ) -> None:
        self.packages, self._is_the_users, self._note = set(packages), is_the_users, note
        self._known: Dict[int, _Known] = {}
        self._held: "DefaultDict[type, collections.deque[int]]" = collections.defaultdict(collections.deque)
        self._count = itertools.count()
        self._callbacks: Dict[int, Tuple[str, Any]] = {}
        self._noted_modules: Set[str] = set()
        self._standard = {
            id(getattr(__import__(module), name)): Public(module, name)
            for module, names in STANDARD.items()
            for name in names.split()
        }

    # Whose it is

    def _is_a_package(self, module: object) -> bool:
        return isinstance(module, str) and module.partition(".")[0] in self.packages

    def _has_their_type(self, value: Any) -> bool:
        """A subclass of the user's is not theirs."""
        return self._is_a_package(type(value).__module__)

    def is_theirs(self, value: Any) -> bool:
        if type(value) in NOBODYS:
            return False
        if id(value) in self._known:
            return True
        if not issubclass(type(value), HAVE_A_HOME):
            return self._has_their_type(value)
        if inspect.ismodule(value):
            return self._is_a_package(value.__name__)
        if inspect.ismethod(value):
            return self.is_theirs(value.__self__)
        home = getattr(value, "__module__", None)
        return self._is_a_package(home) or (home is None and self._name_of(value) is not None)

    def is_a_call_of_theirs(self, function: Any, arguments: Sequence[Any]) -> bool:
        if id(function) in self._standard:
            return bool(arguments) and self.is_theirs(arguments[0])
        return self.is_theirs(function)

    def was_made(self, value: Any) -> bool:
        return id(value) in self._known

    def callback_of(self, code: Any) -> Tuple[str, Any]:
        """Its name in the notes and its function, if a package has been given that."""
        return self._callbacks.get(id(code), ("", None))

    def _is_a_callback(self, value: Any) -> bool:
        function = value.__func__ if type(value) is types.MethodType else value
        return type(function) is types.FunctionType and self._is_the_users(function.__code__.co_filename)

    # Where it came from

    def _entry(self, value: Any) -> _Known:
        key, known = id(value), self._known
        if key not in known:
            identity = "object {}.{}".format(os.getpid(), next(self._count))
            try:
                known[key] = _Known(identity, weakref.ref(value, lambda _: known.pop(key, None)))
            except TypeError:
                known[key] = _Known(identity, lambda: value)
                held = self._held[type(value)]
                held.append(key)
                if len(held) > HELD:
                    known.pop(held.popleft(), None)
        return known[key]

    def remember(
        self, value: Any, made: Made, scope: Optional["Scope"], is_passed: bool = False, depth: int = 0
    ) -> None:
        """With the package's objects that it holds, if it is a plain tuple, list or dict."""
        if type(value) in (*PLAIN, str, bytes, *CONSTANTS) or self._is_a_callback(value):
            return
        if issubclass(type(value), (tuple, list, dict)) and depth < DEEPEST_GROUP:
            pairs = dict.items(value) if isinstance(value, dict) else enumerate(value)
            for key, item in itertools.islice(pairs, LONGEST_GROUP):
                self.remember(item, made._replace(path=(*made.path, self.described(key))), scope, is_passed, depth + 1)
        is_a_class = issubclass(type(value), type)
        is_shared = inspect.ismodule(value) or (is_a_class and not self._is_made_for_the_user(value))
        is_the_users = self._is_the_users(getattr(sys.modules.get(type(value).__module__), "__file__", None) or "<")
        if type(value) not in GROUPS and not (is_shared or is_the_users):
            known = self._entry(value)
            # An object that comes back again is still the one it was, unless a callback has it by another name.
            if known.made is None or is_passed or data.is_data(value):
                if scope is not None:
                    scope.append((known, known.made, known.first_made))
                known.made = known.first_made = made

    def forget(self, scope: "Scope") -> None:
        """A callback has returned. What it made is known from now on as the result of the call that ran it."""
        for known, made, first_made in reversed(scope):
            known.made, known.first_made = made, first_made

    def _is_made_for_the_user(self, kind: Any) -> bool:
        """A class that a package's function has made, and that no module holds."""
        return self._is_a_package(kind.__module__) and self._name_of(kind) is None

    def has_changed(self, value: Any, made: Made) -> None:
        if not issubclass(type(value), HAVE_A_HOME):
            known = self._entry(value)
            known.made, known.seen = made, {}

    def from_a_module(self, module: Any, name: str) -> Any:
        """The way that the user's code gets at it is a public way."""
        value, owner = getattr(module, name), self._name_of(module)
        if owner and not name.startswith("_") and type(value) not in (*PLAIN, str, *GROUPS):
            path = ".".join(filter(None, (owner.path, name)))
            is_importable = not owner.path and sys.modules.get(owner.module + "." + name) is value
            is_foreign = inspect.ismodule(value) and not self._is_a_package(value.__name__)
            if not (is_foreign or id(value) in self._standard or self._is_a_callback(value)):
                public = Public(owner.module + "." + name) if is_importable else Public(owner.module, path)
                known = self._entry(value)
                known.name = known.name or public
        return value

    def _name_of(self, value: Any) -> Optional[Public]:
        known = self._known.get(id(value))
        if known and known.name:
            return known.name
        if inspect.ismodule(value):
            return Public(value.__name__) if self._is_public(value.__name__) else None
        if isinstance(value, enum.Enum):
            owner = self._name_of(type(value))
            return owner and owner._replace(path=owner.path + "." + value.name)
        name = value.__name__ if issubclass(type(value), HAVE_A_HOME) and hasattr(value, "__name__") else ""
        if name.startswith("_") or not (name or self._has_their_type(value)):
            return None
        for module in sorted(filter(self._is_public, list(sys.modules)), key=lambda one: (one.count("."), len(one))):
            members = getattr(sys.modules[module], "__dict__", {})
            for found in [name] if name else list(members):
                if members.get(found) is value and not found.startswith("_"):
                    self._entry(value).name = Public(module, found)
                    return Public(module, found)
        return None

    def _is_public(self, module: str) -> bool:
        return self._is_a_package(module) and "._" not in "." + module

    # Describing

    def kinds_of(self, operands: Sequence[Any], keywords: Dict[str, Any]) -> Any:
        """Alike for calls of which one can stand for the others. A class's numbers are often sizes."""
        with_numbers = issubclass(type(operands[0]), type)
        return tuple(self._kind_of(value, with_numbers) for value in (*operands, *keywords, *keywords.values()))

    def _kind_of(self, value: Any, with_numbers: bool) -> Any:
        kind = type(value)
        if kind in (bool, str) or (kind is int and with_numbers):
            return value if kind is not str or len(value) <= LONGEST_TEXT else kind
        if kind in GROUPS:
            return kind, len(value).bit_length()
        if data.is_data(value):
            return kind, data.shape_of(value)
        known = self._known.get(id(value))
        if known and (known.name or known.first_made):
            return known.name or (known.first_made and known.first_made.call)
        return id(getattr(value, "__code__", value)) if issubclass(kind, HAVE_A_HOME) else kind

    def operands(self, operation: str, operands: Sequence[Any]) -> List[Value]:
        found = list(map(self.described, operands))
        if operation in ("getattr", "setattr"):
            owner = operands[0] if issubclass(type(operands[0]), type) else type(operands[0])
            if self._is_a_package(owner.__module__) and any(operands[1] in vars(base) for base in owner.__mro__):
                found[1] = operands[1]
        return found

    def keywords(self, function: Any, keywords: Dict[str, Any]) -> List[Tuple[Value, Value]]:
        declared = self._declared_by(function) if keywords else ()
        return [
            (name if name in declared else self.described(name), self.described(keywords[name])) for name in keywords
        ]

    def _declared_by(self, function: Any) -> Sequence[str]:
        """A native function has only its docstring. A wrapper shows the names of the function that it wraps."""
        with contextlib.suppress(Exception):
            if not self._is_a_callback(inspect.unwrap(function)):
                documented = re.findall(
                    r"(\w+)(?:=| : )", re.sub(r"(?m)^\s*(>>>|\.\.\.).*", "", function.__doc__ or "")
                )
                with contextlib.suppress(ValueError, TypeError):
                    return [*documented, *inspect.signature(function).parameters]
                return documented
        return ()

    def described(self, value: Any, depth: int = 0) -> Value:
        try:
            return self._described(value, depth)
        except Exception:  # an object's own code ran, and the workload must go on
            return Unknown("an object that could not be looked at")

    def _described(self, value: Any, depth: int) -> Value:
        kind = type(value)
        if kind in PLAIN:
            return value
        if isinstance(value, os.PathLike) or (kind is str and os.path.splitext(value)[1] and os.path.exists(value)):
            return Unknown("a file")
        if kind in (str, bytes):
            return Text(value if kind is str and len(value) <= LONGEST_TEXT else "", len(value), kind is bytes)
        if kind in CONSTANTS:
            return Constant(kind.__name__)
        if id(value) in self._standard:
            return self._standard[id(value)]
        if self._is_a_callback(value):
            name = "function {}.{}".format(os.getpid(), next(self._count))
            return Callback(self._callbacks.setdefault(id(value.__code__), (name, value))[0])
        if kind is types.GeneratorType and "torch" in self.packages and data.weights(value):
            return data.weights(value)
        if self.is_theirs(value) or data.is_data(value) or data.is_a_number(value):
            return self._of_theirs(value, depth)
        if kind in (slice, range):
            return Group(kind.__name__, [self.described(part) for part in (value.start, value.stop, value.step)])
        if isinstance(value, GROUPS) and depth < DEEPEST_GROUP:
            return self._group(value, depth)
        if hasattr(value, "read"):
            return Unknown("an open file")
        return Unknown("a value of the type " + kind.__name__ if _is_standard(kind.__module__) else NOT_SEEN)

    def _of_theirs(self, value: Any, depth: int) -> Value:
        known = self._entry(value)
        like = data.described(value, known.seen, lambda part: self.described(part, depth + 1))
        name = known.name or (None if known.made or like is not None else self._name_of(value))
        if name:
            top = name.module.partition(".")[0]
            if top not in self._noted_modules and isinstance(vars(sys.modules[top]).get("__version__"), str):
                self._noted_modules.add(top)
                self._note(Versioned(top))
            return name
        if known.made is None and like is None:
            with contextlib.suppress(KeyError):
                return data.standard_value(value)
            return Unknown(NOT_SEEN)
        return Object(
            known.identity,
            type(value).__name__ if like is not None or self._has_their_type(value) else "object",
            known.made,
            like,
        )

    def _group(self, value: Any, depth: int) -> Group:
        kind = next(one for one in GROUPS if isinstance(value, one)).__name__
        is_long = len(value) > LONGEST_GROUP
        keys = list(itertools.islice(value, 1 if is_long else None))
        items = [self.described(value[key] if kind == "dict" else key, depth + 1) for key in keys]
        keys = [self.described(key, depth + 1) for key in keys] if kind == "dict" else []
        return Group(kind, items, keys, len(value) if is_long else 0)
