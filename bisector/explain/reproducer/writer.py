"""Writes one recorded call as a script. Its data is made up, and its other objects are made again by their calls."""

import contextlib
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace

from bisector.explain.reproducer.made_up import OF_NUMPY, MadeUp
from bisector.explain.reproducer.naming import call_name, names_for
from bisector.explain.reproducer.notes import Notes, operands_of, with_their_parts
from bisector.explain.reproducer.page import LONGEST_LINE, MOST_LINES, Page, Section, indented, tidy
from bisector.explain.reproducer.private import Numbers, Unwritable, Vocabulary, Words, roughly
from bisector.model.reproducer import Script, ScriptKind
from bisector.probe.protocol.recording import (
    Array,
    Call,
    Callback,
    Constant,
    Group,
    Object,
    Public,
    Table,
    Text,
    Unknown,
    Value,
    Weights,
)

SYMBOLS = {
    "add": "+", "sub": "-", "mul": "*", "matmul": "@", "truediv": "/", "floordiv": "//", "mod": "%", "pow": "**",
    "lshift": "<<", "rshift": ">>", "or": "|", "xor": "^", "and": "&", "neg": "-", "invert": "~", "eq": "==",
    "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">=",
}  # fmt: skip
CONSTANTS = {
    "datetime": ("datetime", "datetime(2020, 1, 1)"),
    "date": ("datetime", "date(2020, 1, 1)"),
    "timedelta": ("datetime", "timedelta(hours=1)"),
    "Decimal": ("decimal", "Decimal(1)"),
    "complex": ("builtins", "1j"),
    "ellipsis": ("builtins", "..."),
}
SETTING = re.compile(r"(^|\.)(set_|enable_|disable_|use_|config\.|options\.|backends\.)")
NO_SETTING = re.compile(r"seed|print|log|warn|display|verbos|cache")
"""Parts of a call's text, for one that sets how the package works."""
SHORT = LONGEST_LINE // 2
"""A longer expression is not put inside another."""
SHORT_LAMBDA = 30


@dataclass(frozen=True)
class Manner:
    words: str
    depth: int = 0
    """Data is made by the calls that made it, as far back as this, and only then made up."""
    empty_callbacks: bool = False
    keeps_columns_apart: bool = True
    """Otherwise all of one type are made alike, which takes fewer lines."""


def scripts_for(
    notes: Notes,
    call: Call,
    manner: Manner,
    kind: ScriptKind,
    vocabulary: Vocabulary,
    versioned: Collection[str],
    shrink_by: Iterable[int],
) -> list[Script]:
    """One for each size. A first pass shows the longest dimension, and which results are used only once."""
    first = _Writer(notes, call, manner, Words(vocabulary, notes.labels), Numbers(notes.sizes))
    if len(first.write().text(kind, ()).splitlines()) > MOST_LINES:
        manner = replace(manner, keeps_columns_apart=False)
    longest = max(first.numbers.used, default=0)
    shown = sorted(versioned, key=lambda module: (module == "numpy", module))

    def script(by: int) -> Script:
        words = Words(vocabulary, notes.labels)
        page = _Writer(notes, call, manner, words, Numbers(notes.sizes, longest, by), first.uses).write()
        name = call_name(notes, call, words)
        return Script(page.text(kind, shown), name, kind, tuple(sorted(page.packages)), manner=manner.words)

    return list(map(script, shrink_by))


@dataclass
class _Writer:
    notes: Notes
    culprit: Call
    manner: Manner
    words: Words
    numbers: Numbers
    known_uses: Counter[str] | None = None
    uses: Counter[str] = field(default_factory=Counter)
    page: Page = field(default_factory=Page)
    _callbacks: dict[str, Section] = field(default_factory=dict)
    """Those that are being written, the outermost first."""

    def write(self) -> Page:
        page, call = self.page, self.culprit
        page.set_up.lines += dict.fromkeys(self._settings())
        if call.operation == "iterate":
            last = [f"for _ in {self._value(call.operands[0], page.timed, self.manner.depth)}:", "    pass"]
        else:
            last = self._last_lines(self._code(call, page.timed, self.manner.depth))
        page.timed.lines += last
        for context in reversed(call.contexts):
            entered = f"{page.of(context)}()" if isinstance(context, Public) else self._context(context)
            page.timed.lines = [f"with {entered}:", *indented(page.timed.lines)]
        return page

    def _last_lines(self, code: str) -> list[str]:
        """The script's own stopwatch has to wait for work that is only queued."""
        lines = *self.page.set_up.lines, *self.page.timed.lines, code
        if "torch" in self.page.packages and any("cuda" in line for line in lines):
            return [code, self.page.public("torch", "cuda.synchronize()")]
        if "cupy" in self.page.packages:
            return [code, self.page.public("cupy", "cuda.Device().synchronize()")]
        if self.culprit.number in self.notes.changing:
            return [code]
        is_queued = "jax" in self.page.packages
        return [f"return {self.page.public('jax', 'block_until_ready')}({code})" if is_queued else f"return {code}"]

    def _context(self, context: Value) -> str:
        if not (isinstance(context, Object) and context.made):
            raise Unwritable("a context whose making was not seen")
        return self._code(self.notes.calls[context.made.call], self.page.set_up, 0)

    def _settings(self) -> Iterator[str]:
        """Such as `pd.options.mode.copy_on_write = True`. One with a word that is not the package's is left out."""
        for call in self.notes.calls.values():
            if call is self.culprit:
                return
            if call.number in self.notes.changing and self._is_global(call):
                apart = _Writer(self.notes, call, self.manner, Words(self.words.vocabulary, ()), self.numbers)
                with contextlib.suppress(Unwritable):
                    code = apart._code(call, apart.page.set_up, 0)
                    if SETTING.search(code) and not NO_SETTING.search(code) and not apart.words.replaced:
                        self.page.imports |= apart.page.imports
                        yield code

    def _is_global(self, call: Call) -> bool:
        """It has only plain values, and is reached from a module by attributes alone."""
        first, *others = operands_of(call)
        if any(isinstance(value, Object | Callback | Unknown) for value in with_their_parts(others)):
            return False
        if call.operation in ("getattr", "setattr") and _is_private(call.operands[1]):
            return False
        if isinstance(first, Object) and first.made and not first.made.path:
            maker = self.notes.calls[first.made.call]
            return maker.operation == "getattr" and self._is_global(maker)
        return isinstance(first, Public)

    # Values

    def _value(self, value: Value, section: Section, depth: int, is_data: bool = False) -> str:
        """An expression for it that holds in that section. Text that `is_data` is never an option."""
        match value:
            case Text():
                return f"({self.words.text(value, may_be_an_option=not is_data)})"
            case Public():
                return self.page.of(self.words.public(value))
            case Constant():
                return self.page.public(*CONSTANTS[value.kind])
            case Unknown():
                raise Unwritable(value.what)
            case Weights():
                return MadeUp(self.page, self.words, self.numbers, str).weights(value)
            case Group():
                return self._group(value, section, depth, is_data)
            case Callback():
                return self._callback(value.function, section)
            case Object():
                return self._object(value, section, depth)
        return f"({self.numbers.text(value)})"

    def _group(self, group: Group, section: Section, depth: int, is_data: bool) -> str:
        if group.length:
            return self._long_group(group, section)
        items = self._items(group, section, depth, is_data)
        if group.kind == "dict":
            keys = (self._value(key, section, depth, is_data) for key in group.keys)
            return f"{{{', '.join(f'{key}: {item}' for key, item in zip(keys, items, strict=True))}}}"
        inside = "".join(f"{item}, " for item in items)
        forms = {"list": "[{}]", "tuple": "({})", "set": "set([{}])", "frozenset": "frozenset([{}])"}
        return forms.get(group.kind, group.kind + "({})").format(inside)

    def _items(self, group: Group, section: Section, depth: int, is_data: bool) -> list[str]:
        items = [self._value(item, section, depth, is_data) for item in group.items]
        if group.kind in ("range", "slice") and all(type(bound) is int for bound in group.items[:2]):
            items[:2] = map(str, self.numbers.span(*group.items[:2]))
        return items

    def _long_group(self, group: Group, section: Section) -> str:
        """It is made in the set-up, unless it belongs to a callback."""
        home = section if section in self._callbacks.values() else self.page.set_up

        def for_each(value: Value) -> str:
            if isinstance(value, Text) and value.text:
                return "f's{i}'"
            return "i" if type(value) is int else "i / 2" if type(value) is float else self._value(value, home, 0, True)

        length = self.numbers.size(group.length) if group.length in self.notes.sizes else self._count(group.length)
        item = f"{for_each(group.items[0])} for i in range({length})"
        code = f"{{{for_each(group.keys[0])}: {item}}}" if group.keys else f"[{item}]"
        return self._named(code if group.kind in ("list", "dict") else f"{group.kind}({item})", home, "items")

    def _count(self, length: int) -> int:
        return self.numbers.size(roughly(length, 2))

    def _named(self, code: str, section: Section, *wishes: str) -> str:
        name = self.page.new_name(*wishes)
        section.lines.append(f"{name} = {code}")
        return name

    def _object(self, value: Object, section: Section, depth: int) -> str:
        made, like = value.made, value.like
        is_of_a_callback = made and self.notes.calls[made.call].inside in self._callbacks
        if made and (like is None or is_of_a_callback or (depth > 0 and made.call in self.notes.from_other_data)):
            parts = "".join(f"[{self._value(key, section, 0)}]" for key in made.path)
            return self._result(self.notes.calls[made.call], value, section, depth - (like is not None)) + parts
        if not isinstance(like, Array | Table):
            kind = self.page.public("numpy", value.kind) if OF_NUMPY.fullmatch(value.kind) else ""
            return f"{kind}({self.numbers.text(like)})"
        names, set_up = self.page.set_up.names, self.page.set_up
        if value.identity not in names:
            made_up = MadeUp(self.page, self.words, self.numbers, lambda part: self._value(part, set_up, 0, True))
            names[value.identity] = made_up.add(like, self.manner.keeps_columns_apart)
        return names[value.identity]

    # Calls

    def _home(self, call: Call, wanted_in: Section) -> Section:
        """A call is timed if the program makes it anew for each of the culprit's, and it takes no longer than that."""
        if call.inside in self._callbacks:
            return self._callbacks[call.inside]
        own, culprits = self.notes.cost(call.number), self.notes.cost(self.culprit.number)
        is_repeated = 2 * own.times >= culprits.times and own.each <= culprits.each
        return wanted_in if wanted_in is self.page.timed and is_repeated else self.page.set_up

    def _result(self, call: Call, value: Object, section: Section, depth: int) -> str:
        self.uses[call.number] += 1
        if sum(self.uses.values()) > MOST_LINES**2 or len(self.uses) > 4 * MOST_LINES:
            raise Unwritable("too many calls before it")
        home = self._home(call, section)
        for known in (home, self.page.set_up):
            if call.number in known.names:
                return known.names[call.number]
        if call.operation == "parameter":
            raise Unwritable("an object that the package hands to a function of the program's")
        if call.number in self.notes.changing and (subject := self._subject_of(call)):
            name = home.names[call.number] = self._object(subject, home, depth)  # a second use, so it has a name
            home.lines.append(self._code(call, home, depth))
            return name
        code = self._code(call, section if call.operation == "getattr" else home, depth)
        is_used_once = self.known_uses is not None and self.known_uses[call.number] == 1
        if call.operation == "getattr" or (is_used_once and home is section and len(tidy(code)) <= SHORT):
            return f"({code})"
        home.names[call.number] = self._named(code, home, *names_for(value, call, self.words))
        return home.names[call.number]

    def _subject_of(self, call: Call) -> Object | None:
        """What it changes."""
        first = call.operands[0]
        if call.operation == "call" and isinstance(first, Object) and first.made:
            maker = self.notes.calls[first.made.call]
            first = maker.operands[0] if maker.operation == "getattr" else None
        return first if isinstance(first, Object) else None

    def _code(self, call: Call, section: Section, depth: int) -> str:
        operation, operands = call.operation, call.operands

        def value(operand: Value, is_data: bool = True) -> str:
            return self._value(operand, section, depth, is_data)

        if operation == "call":
            words = [value(operand, is_data=False) for operand in operands]
            words += (f"{self.words.keyword(name)}={value(operand, is_data=False)}" for name, operand in call.keywords)
            return f"{words[0]}({', '.join(words[1:])})"
        if operation in ("getattr", "setattr", "getitem", "setitem"):
            is_item = operation.endswith("item")
            place = value(operands[0])
            place += (
                f"[{self._key(operands[1], section, depth)}]" if is_item else f".{self.words.attribute(operands[1])}"
            )
            return f"{place} = {value(operands[2])}" if operation.startswith("set") else place
        if operation == "iterate":
            return f"next(iter({value(operands[0])}))"
        if call.number in self.notes.changing:
            return f"{self.page.public('operator', operation)}({', '.join(map(value, operands))})"
        symbol = SYMBOLS.get(operation.rstrip("_")) or SYMBOLS[operation[1:]]
        return f" {symbol} ".join(map(value, operands)) if len(operands) > 1 else symbol + value(operands[0])

    def _key(self, key: Value, section: Section, depth: int) -> str:
        if isinstance(key, Group) and key.kind == "slice":
            return ":".join("" if part == "(None)" else part for part in self._items(key, section, depth, True))
        if isinstance(key, Group) and key.kind == "tuple" and key.items and not key.length:
            return "".join(f"{self._key(part, section, depth)}, " for part in key.items)
        return self._value(key, section, depth, is_data=True)

    # Callbacks

    def _callback(self, function: str, section: Section) -> str:
        """The calls into the package that it made in its first run, and nothing else of it."""
        home = section if section in self._callbacks.values() else self.page.set_up
        if function in home.names:
            return home.names[function]
        if self.manner.empty_callbacks:
            return "(lambda *_: 0)"
        body = self.notes.bodies.get(function)
        if body is None or function in self._callbacks:
            raise Unwritable("a function of the program's that could not be followed")
        own = self._callbacks[function] = Section()
        own.names = {number: self.page.new_name(*"abcdepqrt") for number in body.parameters}
        parameters = ", ".join(own.names.values())
        for call in self.notes.calls.values():
            if call.inside == function and self._stands_alone(call):
                own.lines.append(self._code(call, own, 0))
        result = self._value(body.result, own, 0, is_data=True)
        del self._callbacks[function]
        if not own.lines and len(tidy(result)) <= SHORT_LAMBDA:
            return f"(lambda {parameters}: {result})"
        name = home.names[function] = self.page.new_name("f", "g", "h")
        home.lines += [f"def {name}({parameters}):", *indented([*own.lines, f"return {result}"])]
        return name

    def _stands_alone(self, call: Call) -> bool:
        """No later call of its callback takes its result, so it is a statement. A mere look is left out."""
        is_a_look = call.operation in ("getattr", "parameter") or call.operands[0] == Public("builtins", "len")
        operands = (value for other in self.notes.calls.values() if other.inside for value in operands_of(other))
        taken = with_their_parts([self.notes.bodies[call.inside].result, *operands])
        makers = (value.made.call for value in taken if isinstance(value, Object) and value.made)
        return not is_a_look and call.number not in makers


def _is_private(name: str | Text) -> bool:
    return (name.text if isinstance(name, Text) else name).startswith("_")
