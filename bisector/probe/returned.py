"""Looks into what a workload returns: the arrays to wait for, and a digest to compare between versions."""

import math
import sys
import types
import zlib
from typing import Any, Iterator, List, Set, Union

MOST_NODES = 10000
MOST_DIGESTED = 64
_ATOMS = (int, float, complex, str, bytes, type(None), type, types.ModuleType, types.FunctionType)


def leaves(value: Any) -> Iterator[Any]:
    """Arrays and plain values, from inside lists, dicts and objects."""
    stack = [value]
    seen: Set[int] = set()
    for _ in range(MOST_NODES):
        if not stack:
            return
        item = stack.pop()
        kind = type(item)
        if isinstance(item, _ATOMS) or hasattr(kind, "__array__") or hasattr(kind, "block_until_ready"):
            yield item
        elif id(item) not in seen:
            seen.add(id(item))
            stack.extend(reversed(_parts(item)[:MOST_NODES]))


def _parts(item: Any) -> List[Any]:
    if isinstance(item, dict):
        return [item[key] for key in sorted(item, key=str)]
    if isinstance(item, (set, frozenset)):
        return sorted(item, key=str)
    if isinstance(item, (list, tuple)) or type(item).__name__ == "deque":
        return list(item)
    slots = [name for kind in type(item).__mro__ for name in vars(kind).get("__slots__", ())]
    return _parts(dict(getattr(item, "__dict__", {}))) + [getattr(item, name, None) for name in slots]


def _number(value: float) -> Union[float, str]:
    return value if math.isfinite(value) else repr(value)


def _digest_array(leaf: Any) -> List[Union[float, str]]:
    numpy = sys.modules["numpy"]
    array = numpy.asarray(leaf.detach().cpu() if hasattr(leaf, "detach") else leaf)
    flat = array.flat[:: max(1, array.size // 100000)]
    shape = "shape {}".format(array.shape)
    try:
        values = numpy.nan_to_num((abs(flat) if array.dtype.kind == "c" else flat).astype("float64"))
    except (TypeError, ValueError):
        return [shape]
    # Each sum is lifted by the magnitude, so that rounding stays small beside it when terms cancel.
    size = float(abs(values).sum())
    weighted = float((values * numpy.cos(numpy.arange(values.size))).sum())
    return [shape] + [_number(2 * size + part) for part in (0.0, float(values.sum()), weighted)]


def digest(value: Any) -> List[Union[float, str]]:
    """A few numbers and strings. Only the contents of arrays and plain containers count: an object's
    attributes are the package's own business, and change between versions."""
    found: List[Union[float, str]] = []
    stack = [value]
    for _ in range(MOST_NODES):
        if not stack:
            break
        item = stack.pop()
        if isinstance(item, (dict, list, tuple, set, frozenset)):
            found.append("{} items".format(len(item)))
            stack.extend(reversed(_parts(item)[:MOST_NODES]))
        elif isinstance(item, float):
            found.append(_number(item))
        elif isinstance(item, (int, str, bytes)):
            found.append(str(zlib.crc32(repr(item).encode("utf-8", "replace"))))
        elif hasattr(type(item), "__array__") and "numpy" in sys.modules:
            found.extend(_digest_array(item))
    if len(found) <= MOST_DIGESTED:
        return found
    words = " ".join(part for part in found if isinstance(part, str))
    return [str(zlib.crc32(words.encode())), _number(sum(abs(p) for p in found if isinstance(p, float)))]
