"""Code that makes up an array or a table like a recorded one, from seeded random numbers."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from bisector.explain.reproducer.naming import OF_ARRAYS, OF_TABLES
from bisector.explain.reproducer.page import LONGEST_LINE, Page
from bisector.explain.reproducer.private import Numbers, Words, roughly
from bisector.probe.protocol.recording import Array, Elements, Table, Text, Value, Weights

DTYPE = re.compile(
    r"(u?int|b?float|complex|double|bool|boolean|object|categor(y|ical)|string|str|(date|time)(time|delta))"
    r"\d*(\[(pyarrow|[nmu]?s(, UTC)?)\])?",
    re.I,
)
"""Any other name of a type may be one of the user's."""
OF_NUMPY = re.compile(r"(u?int|float|complex)\d+|bool")
AS_IT_COMES = ("float64", "int64", "bool", "complex128", "object", "double", "string", "str")
LEAST_SHARE = 0.001
"""Fewer missing values than this are left out."""
MOST_GROUPS = 8
"""Of like columns, each of which takes a line."""
LISTED = 2
"""More like columns are made in a loop."""
TO_AN_ARRAY = {"jax": ("jax.numpy", "asarray"), "tensorflow": ("tensorflow", "constant"), "cupy": ("cupy", "asarray")}
Column = tuple[Value, Elements]


def _dtype(elements: Elements) -> str:
    return elements.dtype if DTYPE.fullmatch(elements.dtype) else ""


def _share(elements: Elements) -> float:
    return float(f"{elements.share:.1g}")


def _size(shape: Sequence[int]) -> str:
    return repr(shape[0] if len(shape) == 1 else tuple(shape))


@dataclass(frozen=True)
class MadeUp:
    page: Page
    words: Words
    numbers: Numbers
    written: Callable[[Value], str]
    """Writes a label, or a table's `attrs`."""

    def add(self, like: Array | Table, keeps_columns_apart: bool) -> str:
        """To the set-up. Returns its name."""
        if isinstance(like, Array):
            name, code = self.page.new_name(*OF_ARRAYS), self._array(like)
        else:
            wish = OF_TABLES.get(like.kind, like.kind.lower())
            name, code = self.page.new_name(wish), self._table(like, MOST_GROUPS if keeps_columns_apart else 1)
        self.page.set_up.lines.append(f"{name} = {code}")
        if isinstance(like, Table) and like.levels:
            self.page.set_up.lines.append(f"{name}.index = {self._index(like.levels, like.rows)}")
        if isinstance(like, Table) and like.attrs is not None:
            self.page.set_up.lines.append(f"{name}.attrs = {self.written(like.attrs)}")
        return name

    def weights(self, weights: Weights) -> str:
        """With gradients, since an optimizer skips those that have none."""
        self.page.seed("torch")
        name, count = self.page.new_name("weights"), len(weights.shapes)
        usual = max(roughly(sum(map(math.prod, weights.shapes)) / count, 2), 1)
        shapes = repr(list(map(tuple, weights.shapes))) if count <= MOST_GROUPS else f"[{usual}] * {count}"
        device = ", device='cuda'" * (weights.device == "cuda")
        self.page.set_up.lines += [
            f"{name} = [torch.rand(shape{device}, requires_grad=True) for shape in {shapes}]",
            f"for weight in {name}:",
            "    weight.grad = torch.rand_like(weight)",
        ]
        return name

    # Elements

    def _whole_numbers(self, elements: Elements, real: Sequence[int], shape: Sequence[int]) -> str:
        """As many distinct ones, and none larger: they may be places in another array."""
        count = math.prod(real)
        if len(real) == 1 and elements.distinct >= count > 1:
            return f"np.arange({shape[0]})" if elements.is_sorted else f"rng.permutation({shape[0]})"
        fill_a_length = elements.above in self.numbers.sizes and 2 * elements.distinct >= elements.above
        if elements.kind == "int" and (fill_a_length or not elements.distinct):
            above = max(self.numbers.whole(elements.above), 1)
        else:
            above = self.numbers.count(elements.distinct, max(real, default=1))
        code = f"rng.randint({above}, size={_size(shape)})"
        return f"np.sort({code})" if elements.is_sorted else code

    def _elements(self, elements: Elements, real: Sequence[int], step: int = 1) -> str:
        """A NumPy array of the widest type of their kind; or, for texts, a list."""
        self.page.seed("numpy")
        shape = [self.numbers.size(length) for length in real]
        shape[-1:] = [length * step for length in shape[-1:]]
        uniform = f"rng.rand({', '.join(map(str, shape))})" if shape else "np.array(rng.rand())"
        has_gaps = elements.share >= LEAST_SHARE
        if elements.kind == "float":
            return f"np.where({uniform} < {_share(elements)}, np.nan, {uniform})" if has_gaps else uniform
        if elements.kind == "complex":
            return f"({uniform} + 1j * {uniform})"
        if elements.kind == "bool":
            return f"({uniform} < {_share(elements)})"
        whole = self._whole_numbers(elements, real, shape)
        if elements.kind == "text":
            text = f"f'{{i:0{max(roughly(elements.above), 1)}}}'" + (" if i else None" if has_gaps else "")
            return f"[{text} for i in {whole}{'.flat' if len(shape) != 1 else ''}]"
        unit = {"datetime": "datetime64", "timedelta": "timedelta64"}.get(elements.kind)
        return f"{whole}.astype('{unit}[m]').astype('{unit}[ns]')" if unit else whole

    def _typed(self, elements: Elements, real: Sequence[int], step: int = 1) -> str:
        code, dtype = self._elements(elements, real, step), _dtype(elements).lower()
        return f"{code}.astype({dtype!r})" if OF_NUMPY.fullmatch(dtype) and dtype not in AS_IT_COMES else code

    # Arrays

    def _array(self, like: Array) -> str:
        if like.sparse:
            return self._sparse(like)
        real = [like.shape[axis] for axis in like.order] or list(like.shape)
        step = 2 if like.step > 1 and like.shape else 1
        code = self._tensor(like, real, step) if like.library == "torch" else self._typed(like.elements, real, step)
        if like.elements.kind == "text":
            shape = _size([self.numbers.size(length) for length in real])
            code = f"np.array({code}{', dtype=object' * (like.elements.dtype == 'object')})"
            code, step = code + f".reshape({shape})" * (len(real) != 1), 1
        code += f"[..., ::{step}]" if step > 1 else ""
        if like.order:
            axes = ", ".join(str(like.order.index(axis)) for axis in range(len(real)))
            method = "permute" if like.library == "torch" else "transpose"
            code += ".T" if axes == "1, 0" and like.library != "torch" else f".{method}({axes})"
        if like.library in TO_AN_ARRAY:
            is_lacking = _dtype(like.elements) and not OF_NUMPY.fullmatch(like.elements.dtype)
            dtype = f", dtype={_dtype(like.elements)!r}" if is_lacking else ""
            return f"{self.page.public(*TO_AN_ARRAY[like.library])}({code}{dtype})"
        return code + (".requires_grad_()" if like.needs_gradient else "")

    def _tensor(self, like: Array, real: Sequence[int], step: int) -> str:
        self.page.seed("torch")
        shape, elements = [self.numbers.size(length) for length in real], like.elements
        shape[-1:] = [length * step for length in shape[-1:]]
        code = f"torch.rand({', '.join(map(str, shape)) or '()'})"
        if elements.kind == "int":
            code = f"torch.randint({max(self.numbers.whole(elements.above), 1)}, {tuple(shape)})"
        elif elements.kind == "bool":
            code = f"({code} < {_share(elements)})"
        if _dtype(elements) not in ("", "float32", "int64", "bool"):
            code += f".to(torch.{_dtype(elements)})"
        return code + (".cuda()" if like.device == "cuda" else "")

    def _sparse(self, like: Array) -> str:
        rows, columns = map(self.numbers.size, like.shape)
        self.page.seed("numpy")
        count = max(roughly(like.elements.share * rows * columns, 2), 1)
        places = self.page.new_name("places")
        self.page.set_up.lines.append(
            f"{places} = rng.randint({rows}, size={count}), rng.randint({columns}, size={count})"
        )
        form, _, ending = like.sparse.partition("_")
        made = self.page.public("scipy.sparse", f"coo_{ending}")
        dtype = f", dtype={_dtype(like.elements)!r}" if _dtype(like.elements) not in ("", "float64") else ""
        return f"{made}((rng.rand({count}), {places}), shape=({rows}, {columns}){dtype}).to{form}()"

    # Tables

    def _column(self, library: str, elements: Elements, rows: int) -> str:
        dtype = _dtype(elements)
        is_numpys = OF_NUMPY.fullmatch(dtype if library == "pandas" else dtype.lower())
        code = self._typed(elements, [rows]) if is_numpys else self._elements(elements, [rows])
        if library == "polars" and dtype == "Categorical":
            return f"pl.Series({code}, dtype=pl.Categorical)"
        if library != "pandas" or is_numpys or dtype in ("", "str"):
            return code
        if elements.kind in ("datetime", "timedelta"):
            minutes = self._whole_numbers(elements, [rows], [self.numbers.size(rows)])
            return f"pd.to_{elements.kind}({minutes}, unit='m'{', utc=True' * ('UTC' in dtype)})"
        if dtype == "object":
            return code if elements.kind == "text" else f"{code}.astype(object)"
        return f"pd.Categorical({code})" if dtype == "category" else f"pd.array({code}, dtype={dtype!r})"

    def _index(self, levels: Sequence[Column], rows: int) -> str:
        columns = [self._column("pandas", elements, rows) for _, elements in levels]
        names = [self.written(name) for name, _ in levels]
        if len(levels) > 1:
            return f"pd.MultiIndex.from_arrays([{', '.join(columns)}], names=[{', '.join(names)}])"
        return f"pd.Index({columns[0]}{f', name={names[0]}' if names != ['None'] else ''})"

    def _table(self, like: Table, most_groups: int) -> str:
        make = self.page.public(like.library, like.kind.lower() if like.library == "pyarrow" else like.kind)
        if like.kind not in ("DataFrame", "Table"):
            [(label, elements)] = like.columns
            name = f", name={self.written(label)}" if label is not None and like.library == "pandas" else ""
            return f"{make}({self._column(like.library, elements, like.rows)}{name})"
        groups = _like_columns(like.columns, most_groups)
        if like.library == "pandas" and len(groups) == 1 and OF_NUMPY.fullmatch(groups[0][0][1].dtype):
            return f"{make}({self._matrix(groups[0], like.rows)})"
        entries = [entry for group in groups for entry in self._entries(like.library, group, like.rows)]
        dicts = [f"{{{label}: {column}{loop}}}" for label, column, loop in entries]
        items = (f"**{one}" if loop else one[1:-1] for one, (_, _, loop) in zip(dicts, entries, strict=True))
        in_one = dicts[0] if len(dicts) == 1 else f"{{{', '.join(items)}}}"
        if len(dicts) == 1 or len(in_one) < LONGEST_LINE:
            return f"{make}({in_one})"
        name = self.page.new_name("columns")
        self.page.set_up.lines.append(f"{name} = {dicts[0]}")
        for one, (label, column, loop) in zip(dicts[1:], entries[1:], strict=True):
            self.page.set_up.lines.append(f"{name}.update({one})" if loop else f"{name}[{label}] = {column}")
        return f"{make}({name})"

    def _matrix(self, group: Sequence[Column], rows: int) -> str:
        is_counted = [label for label, _ in group] == list(range(len(group)))
        elements = group[0][1]._replace(is_sorted=False)
        if is_counted:
            return self._typed(elements, [rows, len(group)])
        key, keys = self._labels(group)
        whole = replace(self, numbers=Numbers(self.numbers.sizes))  # there are as many columns as labels
        values = whole._typed(elements, [self.numbers.size(rows), len(group)])
        return f"{values}, columns={keys if key == 'n' else f'[{key} for n in {keys}]'}"

    def _labels(self, group: Sequence[Column]) -> tuple[str, str]:
        """An expression of `n`, and the values of `n`."""
        labels = [label for label, _ in group]
        if all(isinstance(label, Text) for label in labels) and len(labels) > LISTED:
            numbers = [int(self.words.label(label.text)[1:]) for label in labels]
            if numbers == list(range(numbers[0], numbers[-1] + 1)):
                return "f'c{n}'", f"range({f'{numbers[0]}, ' if numbers[0] else ''}{numbers[-1] + 1})"
        if all(type(label) is int for label in labels) and labels == list(range(len(labels))):
            return "n", f"range({len(labels)})"
        return "n", f"[{', '.join(map(self.written, labels))}]"

    def _entries(self, library: str, group: Sequence[Column], rows: int) -> list[tuple[str, str, str]]:
        """Each has a label, its column, and the loop if it stands for several."""
        if len(group) <= LISTED:
            return [(self.written(label), self._column(library, elements, rows), "") for label, elements in group]
        key, keys = self._labels(group)
        return [(key, self._column(library, group[0][1], rows), f" for n in {keys}")]


def _like_columns(columns: Sequence[Column], most: int) -> list[list[Column]]:
    """In their order if that takes few enough groups, and otherwise by ever coarser likeness."""

    def fine(column: Column) -> tuple[object, ...]:
        elements = column[1]
        return *coarse(column), len(str(elements.distinct)), elements.is_sorted

    def coarse(column: Column) -> tuple[object, ...]:
        return column[1].kind, column[1].dtype

    in_order = [list(group) for _, group in groupby(columns, key=fine)]
    by_likeness = ([list(group) for _, group in groupby(sorted(columns, key=key), key=key)] for key in (fine, coarse))
    *finer, coarsest = in_order, *by_likeness
    return next((groups for groups in finer if len(groups) <= most), coarsest)
