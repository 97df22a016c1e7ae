"""What is noted of the calls that the user's code makes into a package. It may hold their names and values."""

from typing import Any, NamedTuple, Optional, Sequence, Tuple, Union

FOLDER, SETTINGS, NOTES, IN_A_ROUND = "recording", "settings", "notes", "in-a-round"
"""A folder beside the guard's notes, and its files. Calls count from the moment that the last one exists."""
Value = Any
"""Any class below that says it is a value; or None, a truth value or a number, as it is."""


class Recording(NamedTuple):
    packages: Sequence[str]
    """The top-level modules that a reproducer may import."""
    callers: Sequence[str] = ()
    """Files and folders under site-packages that count as the user's code."""
    of_memory: bool = False


class Text(NamedTuple):
    """A value."""

    text: str
    """Empty if it is too long to be an option or a label."""
    length: int
    is_bytes: bool = False


class Public(NamedTuple):
    """A value that anyone can import, such as `jax.lax.while_loop`."""

    module: str
    path: str = ""
    """Inside the module."""


class Constant(NamedTuple):
    """A value of a standard type that JSON lacks. Only its kind is noted, such as `datetime`."""

    kind: str


class Unknown(NamedTuple):
    """A value that can be neither made up nor made again."""

    what: str
    """In words, with no name of the user's."""


class Group(NamedTuple):
    """A value: a list, a tuple, a set, a dict, a slice or a range."""

    kind: str
    items: Sequence[Value]
    keys: Sequence[Value] = ()
    length: int = 0
    """Of a long one, for which its first item stands."""


class Callback(NamedTuple):
    """A value: a function of the user's. A `Body` follows if the package calls it."""

    function: str


class Elements(NamedTuple):
    """What an array or a column holds."""

    kind: str
    """`float`, `complex`, `int`, `bool`, `text`, `datetime` or `timedelta`."""
    dtype: str
    """Its library's name for the type."""
    above: int = 0
    """The least whole number above all of them; or the usual length of a text."""
    distinct: int = 0
    share: float = 0.0
    """Of those that are missing, or true."""
    is_sorted: bool = False


class Array(NamedTuple):
    library: str
    elements: Elements
    shape: Sequence[int]
    order: Sequence[int] = ()
    """Its axes as they lie in memory, the outermost first. Empty for the usual order."""
    step: int = 1
    """Between neighbours along the innermost of those."""
    device: str = "cpu"
    needs_gradient: bool = False
    sparse: str = ""
    """The format of a sparse matrix. `elements.share` is then its density."""


class Table(NamedTuple):
    library: str
    kind: str
    """`DataFrame`, `Series` or `Index`; or Arrow's `Table` or `Array`."""
    rows: int
    columns: Sequence[Tuple[Value, Elements]]
    """Each with its label."""
    levels: Sequence[Tuple[Value, Elements]] = ()
    """Of its index. Empty where that only counts the rows."""
    attrs: Value = None


class Weights(NamedTuple):
    """A value: what `parameters()` of a PyTorch model gives."""

    shapes: Sequence[Sequence[int]]
    device: str


class Made(NamedTuple):
    """What a recorded call returned, or a part of that."""

    call: str
    path: Sequence[Value] = ()


class Object(NamedTuple):
    """A value of a package's own type. It has `made`, `like` or both."""

    identity: str
    kind: str
    """The name of its type, if that is a package's."""
    made: Optional[Made]
    like: Union[Array, Table, float, None]
    """For data, what is needed to make some up."""


class Call(NamedTuple):
    """It stands for all later ones at its site that have the same kinds of operand."""

    number: str
    site: str
    operation: str
    """`call`, `getattr`, `setattr`, `iterate`, a callback's `parameter`, or a name from the `operator` module."""
    operands: Sequence[Value]
    """The first is what is called. An attribute's name is a plain string if the package's class has it."""
    keywords: Sequence[Tuple[Union[str, Text], Value]] = ()
    """Likewise, where the package's function declares the name."""
    inside: str = ""
    """The callback that made it."""
    contexts: Sequence[Value] = ()
    """Those of the `with` statements around it."""


class Returned(NamedTuple):
    call: str
    sizes: Sequence[int]
    """The dimensions of its result."""
    changed: bool
    """It gave nothing back, or the very object that it worked on."""


class Body(NamedTuple):
    """The first run of a callback."""

    function: str
    parameters: Sequence[str]
    result: Value


class Spent(NamedTuple):
    """In one process, so far."""

    call: str
    process: int
    times: int
    seconds: float
    first_seconds: float
    memory: int
    """Bytes by which it raised the peak."""


class Versioned(NamedTuple):
    module: str
    """It has a `__version__`."""
