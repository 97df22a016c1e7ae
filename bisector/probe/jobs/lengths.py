"""Guesses from a loop's source and its frame: how many rounds it has, and after how many something recurs."""

import ast
import math
from typing import Any, Optional

from .syntax import Found, name_of

HARMLESS = {"range", "len", "int", "min", "max", "ceil", "items", "keys", "values"}
"""Calls that may be made once more."""
PASS_ITEMS_ON = {"enumerate", "iter", "reversed", "sorted", "list", "zip", "tqdm", "track", "progress_bar"}
ENDLESS = {"count", "cycle"}
LEAVING = (ast.Break, ast.Return)


def _value(node: Any, frame: Any) -> Any:
    if not HARMLESS.issuperset(name_of(part) for part in ast.walk(node) if isinstance(part, ast.Call)):
        raise ValueError
    return eval(compile(ast.Expression(node), "<length>", "eval"), frame.f_globals, dict(frame.f_locals))


def _items(node: Any, frame: Any) -> float:
    name = name_of(node) if isinstance(node, ast.Call) else ""
    if name in PASS_ITEMS_ON:
        return _items(node.args[0], frame)
    if name == "trange":
        return len(range(*(_value(argument, frame) for argument in node.args)))
    return math.inf if name in ENDLESS else len(_value(node, frame))


def rounds_of(loop: Found, frame: Any) -> Optional[float]:
    """None where it cannot be told."""
    node = loop.node
    try:
        if isinstance(node, ast.While):
            rounds = math.inf if ast.literal_eval(node.test) else 0
        else:
            rounds = _items(node.generators[0].iter if hasattr(node, "generators") else node.iter, frame)
    except Exception:  # whatever the user's objects raise
        return None
    may_leave = any(isinstance(part, LEAVING) for part in ast.walk(node))
    return None if rounds == math.inf and may_leave else rounds


def cycle_of(loop: Found, frame: Any) -> int:
    """The largest N of a `step % N` in it, or zero."""
    found = [0]
    for test in (node.test for node in ast.walk(loop.node) if isinstance(node, ast.If)):
        for part in ast.walk(test):
            if isinstance(part, ast.BinOp) and isinstance(part.op, ast.Mod):
                try:
                    found.append(int(_value(part.right, frame)))
                except Exception:
                    continue
    return max(found)
