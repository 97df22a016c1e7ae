"""Finds, without running a script, which of its values come from reading a clock.

That is how a bare printed number is known to be a time, and a loss is known to be none. Where the code is not plain,
the answer is that the value is no time.
"""

import ast
from typing import Any, Dict, Iterator, List, Optional, Set, Tuple, Union

INSTANT, DURATION, RATE = "instant", "duration", "rate"
Kind = Union[str, Tuple[Any, ...], None]
"""A container has the kind of its items, and a tuple has one for each."""
Place = Tuple[Any, str]
"""What can hold a value: a name with the function that it belongs to, or an attribute or a key with None."""

WALL_CLOCKS = {"time", "perf_counter", "monotonic", "default_timer", "now", "utcnow"}
WALL_CLOCKS |= {"time_ns", "perf_counter_ns", "monotonic_ns"}
OTHER_CLOCKS = {"clock", "process_time", "process_time_ns", "thread_time"}
GIVE_A_DURATION = {"timeit", "elapsed_time", "do_bench", "total_seconds"}
KEEP_THE_KIND = """abs amax amin array asarray average copy float fmean fsum int item list max mean median min nanmean
nanmedian percentile quantile round sort sorted sum tensor tolist tuple values""".split()  # noqa: SIM905
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
POWERS: Dict[Kind, int] = {DURATION: 1, RATE: -1, None: 0}
KINDS = {power: kind for kind, power in POWERS.items()}
MOST_ROUNDS = 12
"""Each round follows a value through one more assignment."""
RESULT = "return"
"""The name under which a function's result is kept. No variable can have it."""


def last_name(node: ast.AST) -> str:
    """`time` for both `time` and `time.time`."""
    return str(getattr(node, "attr", None) or getattr(node, "id", ""))


def _text_of(node: Any) -> Optional[str]:
    node = node.value if type(node).__name__ == "Index" else node  # until Python 3.8
    value = node.s if type(node).__name__ == "Str" else node.value if isinstance(node, ast.Constant) else None
    return value if isinstance(value, str) else None


def _is_a_starting_value(node: ast.AST) -> bool:
    """Such as 0, [] or float("inf"), which a sum, a list or a minimum of times begins with."""
    names = {last_name(part) for part in ast.walk(node) if isinstance(part, ast.Name)}
    return names <= {"float", "list", "dict", "defaultdict", "collections", "math", "np", "numpy"} and (
        not isinstance(node, ast.Call) or last_name(node.func) in ("float", "list", "dict", "defaultdict", "zeros")
    )


class Flow:
    def __init__(self, tree: ast.Module) -> None:
        self._scopes: Dict[ast.AST, Any] = {}
        self._functions: Dict[str, Any] = {}
        self._locals: Set[Place] = set()
        self._aliases: Dict[str, str] = {}
        self._note(tree, tree)
        self._module = tree
        self._kinds: Dict[Place, Kind] = {}
        self._mixed: Set[Place] = set()
        while self._spread():
            self._kinds = {}

    def _note(self, node: ast.AST, scope: Any) -> None:
        self._scopes[node] = scope
        if isinstance(node, FUNCTIONS):
            self._functions[node.name], scope = node, node
        elif isinstance(node, ast.arg):
            self._locals.add((scope, node.arg))
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            self._locals.add((scope, node.id))
        elif isinstance(node, ast.alias) and node.asname:
            self._aliases[node.asname] = node.name
        elif isinstance(node, ast.Assign) and last_name(node.value) in WALL_CLOCKS | OTHER_CLOCKS:
            self._aliases[last_name(node.targets[0])] = last_name(node.value)
        for child in ast.iter_child_nodes(node):
            self._note(child, scope)

    def _spread(self) -> bool:
        """Returns whether it has found another place that holds a time at one moment, and something else at another."""
        for _ in range(MOST_ROUNDS):
            before = dict(self._kinds)
            for place, kind, _value in self._assignments():
                # In `t = time() - t`, the name is an instant first. What is printed is the duration.
                if kind and place not in self._mixed and self._kinds.get(place) in (None, INSTANT):
                    self._kinds[place] = kind
            if self._kinds == before:
                break
        mixed = {
            place
            for place, kind, value in self._assignments()
            if place in self._kinds and kind not in (self._kinds[place], INSTANT) and not _is_a_starting_value(value)
        }
        self._mixed |= mixed
        return bool(mixed)

    # Where values go

    def _assignments(self) -> Iterator[Tuple[Place, Kind, ast.AST]]:
        for node, scope in self._scopes.items():
            if isinstance(node, ast.Assign):
                for target in node.targets:
                    yield from self._assigned(target, self.kind(node.value), node.value)
            elif isinstance(node, ast.AugAssign):
                yield from self._assigned(node.target, self._of_operation(node.target, node.op, node.value), node)
            elif isinstance(node, ast.AnnAssign) and node.value:
                yield from self._assigned(node.target, self.kind(node.value), node.value)
            elif isinstance(node, (ast.For, ast.comprehension)):
                yield from self._assigned(node.target, self.kind(node.iter), node.iter)
            elif isinstance(node, ast.Return) and node.value:
                yield (scope, RESULT), self.kind(node.value), node.value
            elif isinstance(node, ast.Dict):
                for key, value in zip(node.keys, node.values):
                    if _text_of(key):
                        yield (None, str(_text_of(key))), self.kind(value), value
            elif isinstance(node, ast.Call):
                yield from self._passed(node)

    def _assigned(self, target: ast.AST, kind: Kind, value: ast.AST) -> Iterator[Tuple[Place, Kind, ast.AST]]:
        if isinstance(target, (ast.Tuple, ast.List)):
            kinds = kind if isinstance(kind, tuple) and len(kind) == len(target.elts) else [None] * len(target.elts)
            for part, its_kind in zip(target.elts, kinds):
                yield from self._assigned(part, its_kind, value)
            return
        place = self._place(target)
        if place:
            yield place, kind, value

    def _passed(self, call: ast.Call) -> Iterator[Tuple[Place, Kind, ast.AST]]:
        name = last_name(call.func)
        if isinstance(call.func, ast.Attribute) and name in ("append", "extend") and call.args:
            yield from self._assigned(call.func.value, self.kind(call.args[0]), call.args[0])
        elif name in self._functions:
            function = self._functions[name]
            names = [parameter.arg for parameter in function.args.args if parameter.arg != "self"]
            for parameter, value in [*zip(names, call.args), *((word.arg, word.value) for word in call.keywords)]:
                yield (function, str(parameter)), self.kind(value), value

    def _place(self, node: ast.AST) -> Optional[Place]:
        if isinstance(node, ast.Name):
            scope = self._scopes[node]
            while (scope, node.id) not in self._locals and scope is not self._module:
                scope = self._scopes[scope]
            return scope, node.id
        if isinstance(node, ast.Attribute):
            return None, node.attr
        if isinstance(node, ast.Subscript):
            key = _text_of(node.slice)
            return (None, key) if key else self._place(node.value)
        return None

    # What an expression gives

    def called(self, call: ast.Call) -> str:
        name = last_name(call.func)
        return self._aliases.get(name, name)

    def kind(self, node: ast.AST) -> Kind:
        if isinstance(node, ast.BinOp):
            return self._of_operation(node.left, node.op, node.right)
        if isinstance(node, ast.Call):
            return self._of_call(node)
        if isinstance(node, ast.Tuple):
            kinds = tuple(kind if isinstance(kind, str) else None for kind in map(self.kind, node.elts))
            return kinds if any(kinds) else None
        if isinstance(node, (ast.ListComp, ast.GeneratorExp)):
            return self.kind(node.elt)
        if isinstance(node, ast.DictComp):
            return self.kind(node.value)
        if isinstance(node, ast.IfExp):
            return self.kind(node.body) or self.kind(node.orelse)
        if isinstance(node, ast.UnaryOp):
            return self.kind(node.operand)
        if isinstance(node, ast.Subscript) and not _text_of(node.slice):
            whole = self.kind(node.value)
            return whole if isinstance(whole, str) else None
        place = self._place(node)
        return self._kinds.get(place) if place else None

    def _of_operation(self, first: ast.AST, operator: ast.AST, second: ast.AST) -> Kind:
        left, right = self.kind(first), self.kind(second)
        if isinstance(left, tuple) or isinstance(right, tuple):
            return None
        if INSTANT in (left, right):
            return DURATION if isinstance(operator, ast.Sub) and left and right else INSTANT
        if isinstance(operator, (ast.Add, ast.Sub)):
            return left or right
        if isinstance(operator, ast.Mult):
            return KINDS.get(POWERS[left] + POWERS[right])
        if isinstance(operator, (ast.Div, ast.FloorDiv)):
            return KINDS.get(POWERS[left] - POWERS[right])
        return None

    def _of_call(self, call: ast.Call) -> Kind:
        name, owner = self.called(call), getattr(call.func, "value", None)
        if name in self._functions:
            return self._kinds.get((self._functions[name], RESULT))
        if name in WALL_CLOCKS | OTHER_CLOCKS and not call.args:
            return INSTANT
        is_timeits = name == "repeat" and any(word.arg in ("number", "repeat") for word in call.keywords)
        if name in GIVE_A_DURATION or is_timeits or (name == "repeat" and owner and last_name(owner) == "timeit"):
            return DURATION
        given: List[Kind] = [self.kind(part) for part in ([owner] if owner else []) + call.args]
        if name in ("items", "enumerate") and any(given):
            return None, next(filter(None, given))
        return next(filter(None, given), None) if name in KEEP_THE_KIND else None
