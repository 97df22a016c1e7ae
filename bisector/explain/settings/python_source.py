"""Variables that the slow side's Python files are the first to read, or read with another default."""

import ast
import contextlib
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bisector.definitions import parsed
from bisector.model.explaining import Tweak

VARIABLE = re.compile(r"[A-Z][A-Z0-9]*(_[A-Z0-9]+)+")
READS_THE_ENVIRONMENT = re.compile(r"environ|getenv|(^|[._])env($|[._]|var)", re.IGNORECASE)
"""In the name of what is called or indexed, as in `os.environ.get` and `bool_env`."""
USES_A_PLACE_OR_A_COMMAND = re.compile(
    r"(^|\.)(open|Path|system|popen|Popen|run|call|check_output|check_call|exec|eval|import_module|CDLL|urlopen|"
    r"connect|makedirs|mkdir|chdir|expanduser|which)$|^(os\.path|subprocess|shlex|shutil|socket|requests|ssl)\."
)
"""A variable whose value is given to one of these is never set, whatever it is called."""
OPPOSITES = (("1", "0"), ("true", "false"), ("True", "False"), ("TRUE", "FALSE"), ("on", "off"), ("yes", "no"))
OPPOSITE_OF = {one: other for pair in OPPOSITES for one, other in (pair, pair[::-1])}
MORE = 16
"""A new number is tried at zero, and at this many times its default. It is mostly a limit or the size of a cache."""
MOST_VALUES = 4
"""Of one variable."""


@dataclass
class _Read:
    """All that one side's files do with one variable."""

    defaults: set[str] = field(default_factory=set)
    """Empty when it has none."""
    compared_with: list[str] = field(default_factory=list)
    is_risky: bool = False


def suggested(old: Mapping[str, Path], new: Mapping[str, Path], option_prefixes: Sequence[str]) -> list[Tweak]:
    """An option with one of `option_prefixes` can also be set as a variable, by its name in capitals."""
    old_texts, new_texts = (_that_may_read(files, option_prefixes) for files in (old, new))
    changed = {name for name in old_texts.keys() | new_texts.keys() if old_texts.get(name) != new_texts.get(name)}
    before, after = (
        _reads([text for name, text in texts.items() if name in changed], option_prefixes)
        for texts in (old_texts, new_texts)
    )
    found = []
    for name, read in sorted(after.items()):
        if read.is_risky or (name in before and before[name].is_risky):
            continue
        was = before.get(name)
        if was and was.defaults != read.defaults:
            values = sorted(was.defaults - read.defaults) or _other_values(read)
            found += [Tweak(name, value, origin="changed default") for value in values]
        elif was is None or set(was.compared_with) != set(read.compared_with):
            found += [Tweak(name, value, origin="new") for value in _other_values(read)]
    return found


def _that_may_read(files: Mapping[str, Path], option_prefixes: Sequence[str]) -> dict[str, bytes]:
    options = [rf"name=.{re.escape(prefix)}" for prefix in option_prefixes]
    sign = re.compile("|".join([r"environ\b", "getenv", r"env\w*\(", *options]).encode())
    texts = {}
    for name, path in files.items():
        with contextlib.suppress(OSError):
            if name.endswith(".py") and sign.search(text := path.read_bytes()):
                texts[name] = text
    return texts


def _other_values(read: _Read) -> list[str]:
    """Those that make it behave otherwise. Of the spellings of one truth value, one is enough."""
    words = [value for value in read.compared_with if value and value not in read.defaults]
    choices = [value for value in dict.fromkeys(words) if value not in OPPOSITE_OF and len(value) > 1]
    default = min(read.defaults, default="")
    if default in OPPOSITE_OF:
        opposites = [word for word in words if word in OPPOSITE_OF and _is_on(word) != _is_on(default)]
        return [*(opposites[:1] or [OPPOSITE_OF[default]]), *choices][:MOST_VALUES]
    if default.isdigit():
        return ["0", "1", str(MORE * int(default))]
    switches = {_is_on(word): word for word in reversed(words) if word in OPPOSITE_OF}
    return [*switches.values(), *choices][:MOST_VALUES] or ([] if default else ["1", "0"])


def _is_on(word: str) -> bool:
    return any(word == on for on, _ in OPPOSITES)


def _reads(texts: Sequence[bytes], option_prefixes: Sequence[str]) -> dict[str, _Read]:
    found: defaultdict[str, _Read] = defaultdict(_Read)
    for tree in filter(None, map(parsed, texts)):
        module = _Module(tree)
        for node in module.nodes:
            name, default = module.read_by(node) or module.option_in(node, tuple(option_prefixes)) or ("", None)
            if not VARIABLE.fullmatch(name):
                continue
            read = found[name]
            read.defaults.update([] if default is None else [default])
            for use in module.uses_of(node):
                read.compared_with += module.compared_in(use)
                read.is_risky |= isinstance(use, ast.Call) and bool(USES_A_PLACE_OR_A_COMMAND.search(_dotted(use.func)))
    return found


def _dotted(node: ast.AST) -> str:
    if isinstance(node, ast.Attribute):
        return f"{_dotted(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


class _Module:
    def __init__(self, tree: ast.Module) -> None:
        self.nodes = list(ast.walk(tree))
        self._parents = {child: node for node in self.nodes for child in ast.iter_child_nodes(node)}
        assignments = (node for node in tree.body if isinstance(node, ast.Assign))
        self._constants = {_dotted(node.targets[0]): node.value for node in assignments}

    def _text(self, node: ast.AST | None) -> str | None:
        """A constant, as it would stand in the environment."""
        node = self._constants.get(node.id) if isinstance(node, ast.Name) else node
        if not isinstance(node, ast.Constant) or node.value is None:
            return None
        return str(int(node.value)) if isinstance(node.value, bool) else str(node.value)

    def read_by(self, node: ast.AST) -> tuple[str, str | None] | None:
        """The variable's name, and its default."""
        match node:
            case ast.Call(func=function, args=[name, *rest]) if READS_THE_ENVIRONMENT.search(_dotted(function)):
                defaults = [*rest, *(word.value for word in node.keywords if word.arg == "default")]
                return self._text(name) or "", self._text(defaults[0]) if defaults else None
            case ast.Subscript(value=table, slice=name, ctx=ast.Load()) if _dotted(table).endswith("environ"):
                return self._text(name) or "", None
            case ast.Compare(left=name, comparators=[table]) if _dotted(table).endswith("environ"):
                return self._text(name) or "", None
        return None

    def option_in(self, node: ast.AST, prefixes: tuple[str, ...]) -> tuple[str, str | None] | None:
        words = {word.arg: self._text(word.value) for word in node.keywords} if isinstance(node, ast.Call) else {}
        name = words.get("name") or ""
        return (name.upper(), words["default"]) if name.startswith(prefixes) and words.get("default") else None

    def uses_of(self, read: ast.AST) -> Iterator[ast.AST]:
        """The expressions that hold the value, also by way of the name that it is assigned to."""
        *around, statement = self._outwards(read)
        yield from around
        targets = statement.targets if isinstance(statement, ast.Assign) else [getattr(statement, "target", None)]
        names = {_dotted(target) for target in targets if target} - {""}
        scope = statement
        while not isinstance(scope, ast.Module | ast.FunctionDef):
            scope = self._parents[scope]
        for node in ast.walk(scope) if names else ():
            if isinstance(node, ast.Name | ast.Attribute) and _dotted(node) in names:
                yield from self._outwards(node)[:-1]

    def _outwards(self, node: ast.AST) -> list[ast.AST]:
        """Up to its statement."""
        chain = [self._parents[node]]
        while not isinstance(chain[-1], ast.stmt):
            chain.append(self._parents[chain[-1]])
        return chain

    def compared_in(self, node: ast.AST) -> list[str]:
        if not isinstance(node, ast.Compare):
            return []
        sides = (self._constants.get(_dotted(side), side) for side in (node.left, *node.comparators))
        parts = (part for side in sides for part in getattr(side, "elts", [side]))
        return [text for text in map(self._text, parts) if text is not None and not VARIABLE.fullmatch(text)]
