"""Looks into what a workload returns: the arrays to wait for, and a digest to compare between versions."""

import collections
import itertools
import math
import sys
import types
import zlib
from typing import Any, Collection, List, Optional, Set, Union

MOST_NODES = 10000
"""Containers and values that one walk visits. That takes a few milliseconds, so it is never done on the clock."""
FEW_NODES = 16
"""What may be visited on the clock. It holds a tuple or dict of results, and takes a few microseconds."""
MOST_DIGESTED = 64
"""A longer digest is folded into two entries, since the journal stores one for every process."""
MOST_ELEMENTS = 100000
"""Of a larger array, only about this many evenly spaced elements are digested, to keep it quick."""
_ATOMS = (int, float, complex, str, bytes, type(None), type, types.ModuleType, types.FunctionType)

NOTHING, SOMETHING = "nothing", "a value"
"""The digests of None, and of a value whose contents are not compared."""

Digest = List[Union[float, str]]


class Unread:
    """Stands for items that were not kept. It holds the last, whose device may still be at work."""

    def __init__(self, last: Any) -> None:
        self.last = last


def is_a(value: Any, module: str, name: str) -> bool:
    """Without importing anything, which would do some of the workload's importing."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def arrays_in(value: Any) -> List[Any]:
    """The arrays inside lists, dicts and objects, the outermost first, as far as `MOST_NODES` reaches."""
    nodes, arrays = [value], []
    seen: Set[int] = set()
    for node in nodes:
        if isinstance(node, _ATOMS) or id(node) in seen:
            continue
        seen.add(id(node))
        if _is_array(node):
            arrays.append(node)
        else:
            nodes.extend(itertools.islice(_contents(node), MOST_NODES - len(nodes)))
    return arrays


def arrays_at_a_glance(value: Any) -> Optional[List[Any]]:
    """Every array in a small value, or None for a large one. The cost does not grow with the value."""
    nodes, arrays = [value], []
    for node in nodes:
        if isinstance(node, _ATOMS):
            continue
        if _is_array(node):
            arrays.append(node)
            continue
        contents = _contents(node)
        if len(nodes) + len(contents) > FEW_NODES:
            return None
        nodes.extend(contents)
    return arrays


def _is_array(item: Any) -> bool:
    kind = type(item)
    return hasattr(kind, "block_until_ready") or hasattr(kind, "__array__")


def _contents(item: Any) -> Collection[Any]:
    """What a container or an object holds. A container is neither copied nor sorted."""
    if issubclass(type(item), dict):
        return dict.values(item)  # a subclass's own `values` may do work, or have no length
    if isinstance(item, (list, tuple, set, frozenset, collections.deque)):
        return item
    attributes = getattr(item, "__dict__", {})
    slots = [name for kind in type(item).__mro__ for name in vars(kind).get("__slots__", ())]
    if not slots:
        return _contents(attributes) if isinstance(attributes, dict) else ()
    return [attributes] + [getattr(item, name, None) for name in slots]


def _in_order(container: Any) -> List[Any]:
    """In an order that is the same in every process."""
    if isinstance(container, dict):
        return [container[key] for key in sorted(container, key=str)]
    if isinstance(container, (set, frozenset)):
        return sorted(container, key=str)
    return list(container)


def _number(value: float) -> Union[float, str]:
    return value if math.isfinite(value) else repr(value)


def _digest_array(leaf: Any) -> Digest:
    numpy = sys.modules["numpy"]
    array = numpy.asarray(leaf.detach().cpu() if hasattr(leaf, "detach") else leaf)
    flat = array.flat[:: max(1, array.size // MOST_ELEMENTS)]
    shape = "shape {}".format(array.shape)
    try:
        values = numpy.nan_to_num((abs(flat) if array.dtype.kind == "c" else flat).astype("float64"))
    except (TypeError, ValueError):
        return [shape]
    # Each sum is lifted by the magnitude, so that rounding stays small beside it when terms cancel.
    size = float(abs(values).sum())
    weighted = float((values * numpy.cos(numpy.arange(values.size))).sum())
    return [shape] + [_number(2 * size + part) for part in (0.0, float(values.sum()), weighted)]


def digest(value: Any, prefix: str = "") -> Digest:
    """A few numbers and strings. Only the contents of arrays and plain containers count: an object's
    attributes are the package's own business, and change between versions. `prefix` is that of the paths in this
    side's copy of the user's files."""
    if value is None:
        return [NOTHING]
    found: Digest = []
    stack = [value]
    for _ in range(MOST_NODES):
        if not stack:
            break
        item = stack.pop()
        if isinstance(item, Unread):
            return [SOMETHING]
        if isinstance(item, (dict, list, tuple, set, frozenset)):
            found.append("{} items".format(len(item)))
            stack.extend(reversed(_in_order(item)[:MOST_NODES]))
        elif isinstance(item, float):
            found.append(_number(item))
        elif isinstance(item, (int, str, bytes)):
            found.append(str(zlib.crc32(repr(item).replace(prefix, "").encode("utf-8", "replace"))))
        elif hasattr(type(item), "__array__") and "numpy" in sys.modules:
            found.extend(_digest_array(item))
    if len(found) <= MOST_DIGESTED:
        return found or [SOMETHING]
    words = " ".join(part for part in found if isinstance(part, str))
    magnitude = sum(abs(part) for part in found if isinstance(part, float))
    return [str(zlib.crc32(words.encode())), _number(magnitude)]
