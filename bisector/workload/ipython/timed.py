"""One program for each `%time` and `%timeit`: a function to time, with all that runs before it as its set-up."""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from bisector.workload.ipython.magics import MARK, Timer, with_its_value_in
from bisector.workload.ipython.optional import first_line
from bisector.workload.ipython.passes import Loop, Outline
from bisector.workload.ipython.support import with_top_level_await
from bisector.workload.python import statement
from bisector.workload.python.editing import INDENT, indented, names_set, replaced, text_of, with_statements
from bisector.workload.python.syntax import Function, parse

MOST_PASSES = 12
"""Each pass of a loop is a check of its own, with its own processes. More than this are timed together."""
ONLY_SHOWING = ("print", "display", "len", "type")
MAY_IMPORT = re.compile(r"\bfrom [\w.]+ import .*|\bimport\b.*|__import__|\bos\.(?:system|popen)\b")


@dataclass(frozen=True)
class Timed:
    timer: Timer
    source: str
    """It defines the function `statement.NAME`."""
    remark: str = ""
    """Which of the line's passes it is."""
    note: str = ""
    reach: int = 0
    """How many stretches of the source it holds."""


def _marks(tree: ast.Module) -> dict[int, ast.stmt]:
    statements = (node for node in ast.walk(tree) if isinstance(node, ast.Expr) and isinstance(node.value, ast.Name))
    named = ((ast.unparse(node), node) for node in statements)
    return {int(name.removeprefix(MARK)): node for name, node in named if name.startswith(MARK)}


def each_run_once(source: str, timers: Sequence[Timer], but: int | None = None, whole: bool = False) -> str:
    """In a `whole` script, the names that a `%timeit` sets are the script's."""
    for index, node in sorted(_marks(parse(source, "The code")).items(), reverse=True):
        if index != but:
            source = with_statements(source, node, _once(timers[index], whole))
    return source


def after_the_last(source: str) -> str:
    """The statements that follow the last one which could hold a timed line. Empty if they only show values."""
    tree = parse(source, "The code")
    last = max((mark.lineno for mark in _marks(tree).values()), default=0)
    timing = {node.name for node in tree.body if isinstance(node, Function) and MARK in ast.unparse(node)}
    calling = (node.lineno for node in ast.walk(tree) if isinstance(node, ast.Name) and node.id in timing)
    last = max([last, *calling])
    rest = [node for node in tree.body if node.lineno > last]
    calls = (node for later in rest for node in ast.walk(later) if isinstance(node, ast.Call | ast.BinOp))
    if all(isinstance(node, ast.Call) and ast.unparse(node.func) in ONLY_SHOWING for node in calls):
        return ""
    return ast.unparse(ast.Module(rest, []))


def _once(timer: Timer, whole: bool = False) -> str:
    code = f"{timer.set_up}\n{timer.code}".strip()
    if not timer.is_timeit:
        return with_its_value_in(code, timer.kept_as) if timer.kept_as else code
    if not timer.kept_as and (whole or not names_set(parse(code, timer.place))):
        return code
    call = f"{timer.kept_as} = _timeit_result(_once)" if timer.kept_as else "_once()"
    return f"{statement.as_function(code, '_once')}\n{call}"


def _stretches(source: str) -> Iterator[str]:
    """The source in order, cut before and after each statement of its top level that holds a timed line."""
    lines, start = source.split("\n"), 0
    for node in parse(source, "The code").body:
        first, end = first_line(node) - 1, node.end_lineno or node.lineno
        if any(MARK in line for line in lines[first:end]):
            yield from ("\n".join(part) + "\n" for part in (lines[start:first], lines[first:end]) if part)
            start = end
    yield "\n".join(lines[start:])


class Timings:
    """Each stretch of the source is worked on once, and the timed lines share it. A notebook may have dozens."""

    def __init__(self, source: str, timers: Sequence[Timer]) -> None:
        self._source, self._timers = source, timers
        self._stretches = list(_stretches(source))
        self._as_set_up = [with_top_level_await(each_run_once(stretch, timers)) for stretch in self._stretches]

    def set_up(self, stretches: int) -> str:
        """The first so many, with each timed line in them run once."""
        return "".join(self._as_set_up[:stretches])

    def with_the_same_imports(self, timed: Sequence[Timed]) -> list[str]:
        """For each, the longest set-up of these that imports nothing more than it does itself."""
        seen: set[str] = set()
        counts = [0]
        for stretch in self._as_set_up:
            seen.update(MAY_IMPORT.findall(stretch))
            counts.append(len(seen))
        longest = {counts[reach]: reach for reach in sorted(one.reach for one in timed)}
        sources = {count: self.set_up(reach) for count, reach in longest.items()}
        return [sources[counts[one.reach]] for one in timed]

    def __iter__(self) -> Iterator[Timed]:
        """It leaves out a line in a function that is never called."""
        for place, stretch in enumerate(self._stretches):
            for index in sorted(_marks(parse(stretch, "The code")) if MARK in stretch else ()):
                yield from self._of_one(index, place)

    def _of_one(self, index: int, place: int) -> Iterator[Timed]:
        timer, (outline, marks) = self._timers[index], self._outline
        around = list(outline.around(marks[index]))
        in_a_function = any(isinstance(node, Function) for node in around)
        before = "" if in_a_function else self.set_up(place)
        reach = len(self._stretches) if in_a_function else place + 1
        if not around:
            function = statement.as_function(timer.code, sets_globals=not timer.is_timeit)
            found: Iterable[Timed] = [Timed(timer, f"{timer.set_up}\n{function}\n".lstrip())]
        else:  # any other line may call a function, so all of them are a part of it
            own = each_run_once(self._source if in_a_function else self._stretches[place], self._timers, but=index)
            own_outline = Outline(parse(own, timer.place))
            mark = _marks(own_outline.tree)[index]
            count = own_outline.passes(mark) if in_a_function else outline.passes(marks[index])
            found = _nested(own, timer, own_outline, mark, count)
        for timed in found:
            yield replace(timed, source=before + with_top_level_await(timed.source), reach=reach)

    @cached_property
    def _outline(self) -> tuple[Outline, dict[int, ast.stmt]]:
        """Of the whole source, with the code of each timed line after its mark."""
        source = self._source
        for index, node in sorted(_marks(parse(source, "The code")).items(), reverse=True):
            source = with_statements(source, node, f"{MARK}{index}\n{_once(self._timers[index])}")
        tree = parse(source, "The code")
        return Outline(tree), _marks(tree)


def _nested(source: str, timer: Timer, outline: Outline, mark: ast.stmt, count: int | None) -> Iterator[Timed]:
    """`count` is how often the line is reached, where that is known."""
    around = list(outline.around(mark))
    loops = [node for node in around if isinstance(node, Loop)]
    in_a_function = any(isinstance(node, Function) for node in around)

    def stopping_at(number: int) -> str:
        function = statement.as_function(timer.code, "_pass", sets_globals=not (timer.is_timeit or in_a_function))
        stop = f"{timer.set_up}\n{function}\n_Reached.passes.append(_pass)\n_Reached.stop()".strip()
        code = f"_Reached.passes.append(None)\nif len(_Reached.passes) == {number}:\n{indented(stop)}\n{_once(timer)}"
        return _until_reached(with_statements(source, mark, code), timer, "_Reached.stopped", "_Reached.passes[-1]")

    if count is not None and count <= MOST_PASSES:
        for number in range(1, count + 1):
            yield Timed(timer, stopping_at(number), f"pass {number} of {count}" if count > 1 else "")
        return
    repeated = around if in_a_function else around[: around.index(loops[-1])]
    if any(isinstance(node, ast.With | ast.AsyncWith) for node in repeated):
        note = f"{timer.place} is reached many times, each inside a `with` of its own. Only the first was timed."
        yield Timed(timer, stopping_at(1), "first pass", note)
        return
    if not in_a_function:
        source = _stopping_after(source, loops[-1])
    changing = {name for loop in loops for name in names_set(loop)} | names_set(parse(timer.set_up, timer.place))
    function = statement.as_function(timer.code, "_pass", frozen=changing)
    code = f"{timer.set_up}\n{function}\n_Reached.passes.append(_pass)\n{_once(timer)}".strip()
    every_pass = "lambda: [each() for each in _Reached.passes]"
    source = _until_reached(with_statements(source, mark, code), timer, "_Reached.passes", every_pass)
    note = (
        f"The passes of {timer.place} were timed together, so a slowdown of one of them is diluted. "
        f"To time each, loop over a list of at most {MOST_PASSES} that is written out."
    )
    yield Timed(timer, source, "all passes", note)


def _stopping_after(source: str, loop: ast.stmt) -> str:
    lines = source.split("\n")
    lines.insert(loop.end_lineno or len(lines), lines[loop.lineno - 1][: loop.col_offset] + "_Reached.stop()")
    return "\n".join(lines)


def _until_reached(source: str, timer: Timer, condition: str, function: str) -> str:
    """Runs the source until it stops itself. Nothing around that line is closed or put back."""
    items = [item for node in ast.walk(parse(source, timer.place)) if isinstance(node, ast.With) for item in node.items]
    contexts = sorted((item.context_expr for item in items), key=lambda node: (node.lineno, node.col_offset))
    for context in reversed(contexts):
        source = replaced(source, context, f"_Reached.within({text_of(source, context)})")
    lines = source.split("\n")
    for node in ast.walk(parse(source, timer.place)):  # each of these edits keeps the number of lines
        if isinstance(node, ast.ExceptHandler) and node.type is None:
            lines[node.lineno - 1] = lines[node.lineno - 1].replace("except", "except Exception", 1)
    source = _without_cleaning_up("\n".join(lines), timer)
    never = f"{timer.place} was never reached. Name another line as FILE::NUMBER, or take it out"
    return (
        f"try:\n{indented(source)}\nexcept _Reached:\n{INDENT}pass\n"
        f"if not {condition}:\n{INDENT}raise RuntimeError({never!r})\n{statement.NAME} = {function}\n"
    )


def _without_cleaning_up(source: str, timer: Timer) -> str:
    """Each `finally` passes the stop on before it does anything."""
    tries = (node for node in ast.walk(parse(source, timer.place)) if isinstance(node, ast.Try) and node.finalbody)
    lines = source.split("\n")
    for first in sorted((node.finalbody[0] for node in tries), key=lambda node: -node.lineno):
        margin = lines[first.lineno - 1][: first.col_offset]
        if margin.isspace():
            lines.insert(first.lineno - 1, f"{margin}if _Reached.stopped: raise _Reached")
    return "\n".join(lines)
