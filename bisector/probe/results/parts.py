"""Takes a returned value apart, into parts that do not depend on the version of the library that made it."""

import array
import collections
import collections.abc
import enum
import numbers
import sys
import types
from typing import Any, BinaryIO, List, Optional, Sequence

from ..protocol import ResultPart
from .returned import Unread, is_a

MOST_PARTS = 200000
"""An array, or a list of numbers or of texts, is one part however long it is."""
MOST_BYTES = 1 << 30
"""Of numbers. bisector holds those of both sides in memory."""
DEEPEST = 40
"""Levels of containers. It also ends the walk in one that holds itself."""
LARGEST_WHOLE, EXACT_AS_A_FLOAT = 1 << 63, 1 << 53
SPOKEN_FOR_BY_STR = {"datetime", "decimal", "fractions", "uuid", "pathlib", "ipaddress"}
"""Modules whose values, and their subclasses', are all in their text."""
MISSING = {"NAType", "NaTType"}
"""pandas' missing values, which count as None."""


def _plain(value: Any) -> Any:
    """Python's own number or text for a NumPy scalar, whose repr changed in NumPy 2."""
    numpy = sys.modules.get("numpy")
    if numpy and isinstance(value, numpy.generic) and value.dtype.kind in "biufcSU":
        return value.item()
    return value


def _text_of(value: Any) -> Optional[str]:
    """None for a value that is more than one word or number."""
    value = _plain(value)
    if value is None or type(value).__name__ in MISSING:
        return "None"
    if isinstance(value, enum.Enum):
        return "{}.{}".format(type(value).__name__, value.name)
    for kind in (bool, int, float, complex, str, bytes):
        if isinstance(value, kind):
            return str(kind.__repr__(value))
    if isinstance(value, bytearray):
        return repr(bytes(value))
    modules = {str(kind.__module__).partition(".")[0].strip("_") for kind in type(value).__mro__}
    is_of_a_table = type(value).__name__ in ("Period", "Interval") or type(value).__name__.lower().endswith("dtype")
    return str(value) if modules & SPOKEN_FOR_BY_STR or is_of_a_table else None


def _key_text(key: Any) -> Optional[str]:
    if isinstance(key, (tuple, frozenset)):
        texts = [_key_text(item) for item in key]
        known = [text for text in texts if text is not None]
        ordered = known if isinstance(key, tuple) else sorted(known)
        return "({})".format(", ".join(ordered)) if len(known) == len(texts) else None
    return key.__name__ if isinstance(key, type) else _text_of(key)


def parts_of(value: Any, file: BinaryIO) -> List[ResultPart]:
    """Its numbers are written to the file."""
    return _Walk(value, file).parts


class _Walk:
    def __init__(self, value: Any, file: BinaryIO) -> None:
        self.parts: List[ResultPart] = []
        self._file = file
        self._add(value, "", 0)

    def _add(self, value: Any, at: str, depth: int) -> None:
        if len(self.parts) > MOST_PARTS:
            return
        if len(self.parts) == MOST_PARTS or depth > DEEPEST:
            self.parts.append(ResultPart(at, "unread", "beyond the size or the depth that is compared"))
            return
        try:
            self._take_apart(_plain(value), at, depth + 1)
        except Exception as error:
            self.parts.append(
                ResultPart(at, "unread", "a {} that raises {} when read".format(_name(value), type(error).__name__))
            )

    def _take_apart(self, value: Any, at: str, depth: int) -> None:
        if isinstance(value, Unread):
            self.parts.append(
                ResultPart(at, "unread", "an iterator that is too long to keep, or a thread or a process")
            )
        elif self._pack([value], at, shape=[]):
            return
        elif isinstance(value, collections.abc.Mapping):
            self._add_mapping(value, at, depth)
        elif isinstance(value, (set, frozenset, collections.abc.KeysView)):
            self._add_items(sorted(value, key=lambda item: _key_text(item) or repr(item)), at, depth)
        elif isinstance(value, (list, tuple, range, collections.deque, array.array, collections.abc.ValuesView)):
            self._add_items(list(value), at, depth)
        elif hasattr(value, "__dataclass_fields__") or isinstance(value, types.SimpleNamespace):
            for name in getattr(value, "__dataclass_fields__", None) or vars(value):
                if not name.startswith("_"):
                    self._add(getattr(value, name), "{}.{}".format(at, name), depth)
        elif not (self._add_table(value, at, depth) or self._add_tensor(value, at, depth)):
            self.parts.append(ResultPart(at, "unread", "an object of the class {}".format(_name(value))))

    def _add_mapping(self, value: Any, at: str, depth: int) -> None:
        self.parts.append(ResultPart(at, "outline", "a dict"))
        for key in value:
            name = _key_text(key)
            if name is None:
                self.parts.append(ResultPart(at + "[…]", "unread", "under a key of the class {}".format(_name(key))))
            else:
                self._add(value[key], "{}[{}]".format(at, name), depth)

    def _add_items(self, items: List[Any], at: str, depth: int) -> None:
        if not self._pack(items, at, [len(items)]):
            self.parts.append(ResultPart(at, "outline", "a list of {}".format(len(items))))
            for position, item in enumerate(items):
                self._add(item, "{}[{}]".format(at, position), depth)

    def _pack(self, items: Sequence[Any], at: str, shape: List[int]) -> bool:
        """Adds them as one part, if they are all of one plain kind."""
        items = [_plain(item) for item in items]
        kinds = set(map(type, items))
        if kinds == {bool}:
            self._numbers(at, "?", shape, bytes(items))
        elif kinds == {int} and max(map(abs, items)) < LARGEST_WHOLE:
            self._numbers(at, "i8", shape, array.array("q", items).tobytes())
        elif kinds <= {int, float} and all(type(item) is float or abs(item) < EXACT_AS_A_FLOAT for item in items):
            self._numbers(at, "f8", shape, array.array("d", items).tobytes())
        elif kinds == {complex}:
            halves = [half for item in items for half in (item.real, item.imag)]
            self._numbers(at, "c16", shape, array.array("d", halves).tobytes())
        elif len(items) == 1 and isinstance(items[0], float):
            return self._pack([float(items[0])], at, shape)
        else:
            texts = [text for text in map(_text_of, items) if text is not None]
            has_numbers = any(isinstance(item, numbers.Complex) and item == item for item in items)
            if len(texts) < len(items) or (has_numbers and len(items) > 1):  # each number keeps its tolerance
                return False
            self.parts.append(ResultPart(at, "texts", items=texts, shape=shape))
        return True

    def _numbers(self, at: str, dtype: str, shape: Sequence[int], data: bytes) -> None:
        if self._file.tell() + len(data) > MOST_BYTES:
            self.parts.append(ResultPart(at, "unread", "beyond the size that is compared"))
            return
        self.parts.append(ResultPart(at, "numbers", dtype=dtype, shape=list(shape), offset=self._file.tell()))
        self._file.write(data)

    def _add_table(self, value: Any, at: str, depth: int) -> bool:
        if is_a(value, "pandas", "DataFrame"):
            names = [_key_text(name) or str(name) for name in value.columns]
            self.parts.append(ResultPart(at + ".columns", "texts", items=names, shape=[len(names)]))
            self._add_index(value.index, at, depth)
            counts = collections.Counter(names)
            for position, name in enumerate(names):
                place = "[{}]".format(name) if counts[name] == 1 else ".iloc[:, {}]".format(position)
                self._add_tensor(value.iloc[:, position], at + place, depth)
        elif is_a(value, "pandas", "Series"):
            self._add_tensor(value, at, depth)
            self._add_index(value.index, at, depth)
            self._add(value.name, at + ".name", depth)
        elif is_a(value, "polars", "DataFrame"):
            self._add(list(value.columns), at + ".columns", depth)
            self._add({name: value[name].to_list() for name in value.columns}, at, depth)
        elif hasattr(type(value), "to_pydict"):  # Arrow's tables
            self._add(value.to_pydict(), at, depth)
        elif hasattr(type(value), "tocoo"):  # SciPy's sparse matrices
            matrix = value.tocsr().copy()
            matrix.sum_duplicates()
            matrix.eliminate_zeros()
            for name in ("shape", "data", "indices", "indptr"):
                self._add(getattr(matrix, name), "{}.{}".format(at, name), depth)
        else:
            return False
        return True

    def _add_index(self, index: Any, at: str, depth: int) -> None:
        for level in range(index.nlevels):
            place = ".index" if index.nlevels == 1 else ".index.get_level_values({})".format(level)
            self._add_tensor(index.get_level_values(level), at + place, depth)

    def _add_tensor(self, value: Any, at: str, depth: int) -> bool:
        if is_a(value, "torch", "Tensor"):
            value = (value.to_dense() if value.is_sparse else value).detach().cpu()
            value = value.float() if "bfloat" in str(value.dtype) else value
            try:
                value = value.numpy()
            except Exception:  # NumPy is not installed, or lacks this type
                self._add(value.tolist(), at, depth)
                return True
        elif is_a(value, "cupy", "ndarray"):
            value = value.get()
        if not hasattr(type(value), "__array__"):
            return False
        import numpy

        if is_a(value, "numpy.ma", "MaskedArray"):
            self._add(numpy.ma.getmaskarray(value), at + ".mask", depth)
            value = value.filled()
        self._add_array(numpy.asarray(value), at, depth)
        return True

    def _add_array(self, values: Any, at: str, depth: int) -> None:
        kind, shape = values.dtype.kind, list(values.shape)
        if values.dtype.names:
            for name in values.dtype.names:
                self._add_array(values[name], "{}[{!r}]".format(at, name), depth)
        elif kind in "biufc":
            self._numbers(at, values.dtype.str, shape, values.tobytes())
        elif "float" in values.dtype.name:  # bfloat16 and the like, which NumPy only holds
            self._add_array(values.astype("float32"), at, depth)
        elif kind in "mM":  # in one unit, since the usual unit has changed between releases
            texts = values.astype(kind + "8[ns]").astype(str if kind == "M" else "int64").ravel().tolist()
            self.parts.append(ResultPart(at, "texts", items=list(map(str, texts)), shape=shape))
        elif not self._pack(values.ravel().tolist(), at, shape):
            self._add(values.tolist(), at, depth)


def _name(value: Any) -> str:
    return type(value).__name__
