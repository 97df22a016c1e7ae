"""Describes arrays and tables by their shapes, types and layout. It imports nothing that the workload has not."""

import sys
from typing import Any, Callable, Dict, List, Optional, Sequence, Tuple, Union

from ..protocol.recording import Array, Elements, Public, Table, Value, Weights

ARRAYS = {
    "numpy": ("ndarray",),
    "cupy": ("ndarray",),
    "torch": ("Tensor", "Parameter"),
    "jax": ("ArrayImpl", "DeviceArray", "_DeviceArray"),
    "jaxlib": ("ArrayImpl", "DeviceArray"),
    "tensorflow": ("EagerTensor",),
    "scipy": tuple(form + ending for form in ("csr", "csc", "coo", "lil") for ending in ("_matrix", "_array")),
}
TABLES = {
    "pandas": ("DataFrame", "Series", "Index", "Int64Index", "Float64Index", "DatetimeIndex"),
    "polars": ("DataFrame", "Series"),
    "pyarrow": ("Table", "ChunkedArray", "Int64Array", "Int32Array", "DoubleArray", "FloatArray", "StringArray"),
}
"""By package, the names of the types that can be made up."""
KINDS = {"f": "float", "c": "complex", "i": "int", "u": "int", "b": "bool", "M": "datetime", "m": "timedelta"}
"""By NumPy's letter."""
SAMPLE = 50000
"""Elements that are looked at."""
COLUMNS_LOOKED_AT = 40
"""Each later column is taken to be like the last one of its type."""


def library_of(value: Any) -> str:
    kind = type(value)
    library = str(kind.__module__).partition(".")[0]
    return library if kind.__name__ in ARRAYS.get(library, TABLES.get(library, ())) else ""


def is_a_number(value: Any) -> bool:
    """Of NumPy's."""
    numpy = sys.modules.get("numpy")
    return bool(numpy and isinstance(value, (numpy.integer, numpy.floating, numpy.bool_)))


def is_data(value: Any) -> bool:
    return bool(library_of(value))


def shape_of(value: Any) -> Tuple[int, ...]:
    """Also of an array that is only being traced."""
    if type(value).__name__.endswith("Tracer") or is_data(value):
        return tuple(size for size in getattr(value, "shape", None) or () if type(size) is int)
    return ()


def size_of(value: Any) -> int:
    size = 1
    for length in shape_of(value):
        size *= length
    return len(value) if type(value) in (list, tuple, dict, str) else size


def standard_value(value: Any) -> Public:
    """For a NumPy type as an array gives it. Raises KeyError for anything else."""
    if isinstance(value, sys.modules["numpy"].dtype) and value.kind in "fciub":
        return Public("numpy", "bool_" if value.kind == "b" else value.name)
    raise KeyError


def weights(value: Any) -> Optional[Weights]:
    """The model is mostly of the user's own class, so no recorded call can make it again."""
    frame, module = getattr(value, "gi_frame", None), sys.modules.get("torch.nn")
    model = frame.f_locals.get("self") if frame and module and frame.f_code.co_name == "parameters" else None
    found = list(model.parameters()) if model is not None and module and isinstance(model, module.Module) else []
    return Weights(list(map(shape_of, found)), found[0].device.type) if found else None


def described(value: Any, seen: Dict[Any, Any], describe: Callable[[Any], Value]) -> Union[Array, Table, float, None]:
    """None for what is no data, or cannot be made up. `seen` keeps what takes long to find out about this value."""
    library = library_of(value)
    if is_a_number(value):
        return value.item()  # type: ignore[no-any-return]
    if not library:
        return None
    try:
        if library in TABLES:
            return _table(library, value, seen, describe)
        key = shape_of(value)
        seen[key] = seen.get(key) or _array(library, value)
        return seen[key]  # type: ignore[no-any-return]
    except (ValueError, TypeError, KeyError, RuntimeError):
        return None


def _array(library: str, value: Any) -> Array:
    shape = shape_of(value)
    if library == "torch":
        return _tensor(value)
    if library == "scipy":
        elements = _elements(value.tocoo().data)._replace(share=value.nnz / max(size_of(value), 1))
        return Array(library, elements, shape, sparse=type(value).__name__)
    if library in ("numpy", "cupy"):
        order, step = _layout(shape, [stride // max(value.itemsize, 1) for stride in value.strides])
        return Array(library, _elements(value.get() if library == "cupy" else value), shape, order, step)
    dtype = value.dtype.name
    is_float = "float" in dtype
    elements = Elements("float", dtype) if is_float else _elements(sys.modules["numpy"].asarray(value))
    return Array("jax" if library == "jaxlib" else library, elements, shape)


def _layout(shape: Sequence[int], strides: Sequence[int]) -> Tuple[Sequence[int], int]:
    long = [axis for axis, length in enumerate(shape) if length > 1]
    by_stride = iter(sorted(long, key=lambda axis: -abs(strides[axis])))
    order = [next(by_stride) if axis in long else axis for axis in range(len(shape))]
    step = min((abs(strides[axis]) for axis in long if strides[axis]), default=1)
    return () if order == sorted(order) else order, step


def _tensor(tensor: Any) -> Array:
    dtype, shape = str(tensor.dtype).rpartition(".")[2], shape_of(tensor)
    if "float" in dtype or "complex" in dtype or not tensor.numel():
        elements = Elements("complex" if "complex" in dtype else "float", dtype)
    elif dtype == "bool":
        elements = Elements("bool", dtype, share=float(tensor.float().mean()))
    else:
        elements = Elements("int", dtype, above=int(tensor.max()) + 1)
    order, step = _layout(shape, tensor.stride())
    return Array("torch", elements, shape, order, step, tensor.device.type, tensor.requires_grad)


def _elements(array: Any, dtype: str = "") -> Elements:
    """Raises KeyError for a kind that cannot be made up."""
    numpy, count = sys.modules["numpy"], array.size
    sample = array.flat[:: max(count // SAMPLE, 1)] if count else array.ravel()
    missing = 0.0
    if array.dtype.kind in "OUS":
        present = [item for item in sample.tolist() if isinstance(item, (str, int, float)) and item == item]
        missing, sample = 1 - len(present) / max(len(sample), 1), numpy.array(present)
        if sample.dtype.kind == "U":
            width = int(numpy.char.str_len(sample).mean())
            return Elements(
                "text",
                dtype or ("object" if array.dtype.kind == "O" else "str"),
                width,
                _distinct(sample, count),
                missing,
                _is_sorted(sample),
            )
        if not present:
            raise KeyError
    kind, dtype = KINDS[sample.dtype.kind], dtype or array.dtype.name
    if not count or kind == "complex":
        return Elements(kind, dtype, above=1, distinct=1)
    if kind in ("float", "bool"):
        return Elements(kind, dtype, share=missing or float((sample if kind == "bool" else sample != sample).mean()))
    above = int(sample.max()) + 1 if kind == "int" else 0
    return Elements(kind, dtype, above, _distinct(sample, count), missing, array.ndim == 1 and _is_sorted(sample))


def _is_sorted(sample: Any) -> bool:
    return bool((sample[1:] >= sample[:-1]).all())


def _distinct(sample: Any, count: int) -> int:
    """Those that the sample lacks are estimated from those that it has once and twice (Chao, 1984)."""
    counts = sys.modules["numpy"].unique(sample, return_counts=True)[1]
    once, twice = int((counts == 1).sum()), int((counts == 2).sum())
    unseen = once * (once - 1) // (2 * (twice + 1)) if len(sample) < count else 0
    return int(min(len(counts) + unseen, count))


def _table(library: str, value: Any, seen: Dict[Any, Any], describe: Callable[[Any], Value]) -> Table:
    name = type(value).__name__
    kind = next(one for one in ("DataFrame", "Series", "Index", "Table", "Array") if name.endswith(one))
    if kind in ("DataFrame", "Table"):
        labels = list(value.column_names if kind == "Table" else value.columns)
        types = list(value.schema.types if kind == "Table" else value.dtypes)
        column = (lambda place: value.iloc[:, place]) if library == "pandas" else lambda place: value[labels[place]]
    else:
        labels, types = [getattr(value, "name", None)], [value.type if kind == "Array" else value.dtype]
        column = lambda _: value  # noqa: E731
    key = len(value), tuple(map(str, types))
    if key not in seen:
        seen[key] = _columns(library, column, types)
    table = Table(library, kind, len(value), list(zip(map(describe, labels), seen[key])))
    if library != "pandas" or kind == "Index":
        return table
    index = value.index
    levels = [] if type(index).__name__ == "RangeIndex" else list(map(index.get_level_values, range(index.nlevels)))
    levels = [(describe(level.name), _column(library, level, level.dtype)) for level in levels]
    return table._replace(levels=levels, attrs=describe(value.attrs) if getattr(value, "attrs", None) else None)


def _columns(library: str, column: Callable[[int], Any], types: Sequence[Any]) -> List[Elements]:
    found: List[Elements] = []
    last: Dict[str, Elements] = {}
    for place, dtype in enumerate(types):
        if place < COLUMNS_LOOKED_AT or str(dtype) not in last:
            last[str(dtype)] = _column(library, column(place), dtype)
        found.append(last[str(dtype)])
    return found


def _column(library: str, column: Any, dtype: Any) -> Elements:
    """A type's text may hold a time zone, or its categories."""
    name = str(dtype).partition("(")[0].partition("<")[0]
    if library == "polars" and "numpy" not in sys.modules:
        return _without_numpy(column, name)
    if library == "pandas" and getattr(dtype, "tz", None):
        return _elements(column.values, "datetime64[ns, UTC]")
    if library == "pandas" and name in ("string", "str"):
        name = "string[pyarrow]" if name == "string" and getattr(dtype, "storage", "") == "pyarrow" else name
    return _elements(sys.modules["numpy"].asarray(column), name)


def _without_numpy(column: Any, dtype: str) -> Elements:
    count, present = max(len(column), 1), column.drop_nulls()
    missing, first = 1 - len(present) / count, present[0] if len(present) else None
    if isinstance(first, bool):
        return Elements("bool", dtype, share=present.sum() / count)
    if isinstance(first, float):
        return Elements("float", dtype, share=missing)
    kind = {"int": "int", "str": "text", "datetime": "datetime", "date": "datetime"}[type(first).__name__]
    above = present.max() + 1 if kind == "int" else len(str(first))
    return Elements(kind, dtype, above, present.n_unique(), missing, present.is_sorted())
