"""Finds the loop that makes a script a long job. The run is thrown away, so the cost does not matter.

A signal from the supervisor lets it look at the stack ten times a second. That shows which loops hold the time, and
which is inside which. A trace function counts the rounds of those that could be the step.
"""

import ast
import collections
import contextlib
import linecache
import math
import os
import re
import sys
import time
from typing import Any, DefaultDict, Dict, List, Optional, Tuple

from ..announcing import announced
from ..environment import guard
from ..protocol import Loop, Scouted, Scouting, wire
from . import FOUND, claim, lengths, syntax

QUICK, TOO_SLOW = 0.25, 5.0
"""Seconds for a round. Under the first, a loop will do as the step. Over the second, any loop inside it is better."""
TOO_QUICK, MANY = 0.001, 16
"""Between the two, an inner loop is taken if its rounds last that long, and come so often: batches, and not layers."""
LARGE_SHARE = 0.4
"""Of a loop's time, that an inner one must hold. Validation may take as long as training."""
FEWEST_ROUNDS, SHORTEST_LOOK = 3, 0.15
"""Before a loop's pace is believed: its rounds, and the share of the scout's patience."""
COMPILERS = re.compile(r"torch/(_dynamo|_inductor|_functorch|fx)/|(jax|numba|triton)/|tensorflow/python/autograph/")
"""A first step may spend a minute in their loops."""
ONLY_WAITS = {"sleep", "wait", "join", "select", "poll"}
"""A `while` that spends its time in such a call goes by the clock, as a launcher's does."""
DOWNLOADING = tuple(syntax.STANDARD + name for name in ("socket.py", "ssl.py"))


class Tally:
    """What has been seen of one loop."""

    def __init__(self, loop: syntax.Found, file: str) -> None:
        self.loop, self.file = loop, file
        self.owner = syntax.package_path(file).partition("/")[0]
        """Empty for the user."""
        self.seconds = self.downloading = 0.0
        self.rounds, self.in_rounds = 0, 0.0
        """Since it has been followed. The seconds are from the first of those rounds on."""
        self.length: Optional[float] = None
        self.cycle = 0
        self.inner: DefaultDict["Tally", float] = collections.defaultdict(float)
        self.lines: DefaultDict[int, float] = collections.defaultdict(float)

    @property
    def pace(self) -> float:
        """Seconds for a round. It is a lower bound until two have begun."""
        return self.in_rounds / self.rounds if self.rounds > 1 else self.seconds / (self.rounds + 1)

    @property
    def busiest_inner(self) -> Optional["Tally"]:
        inner = max(self.inner, key=self.inner.__getitem__, default=None)
        return inner if inner and self.inner[inner] >= LARGE_SHARE * self.seconds else None

    def forecast(self) -> Optional[float]:
        """Seconds for all its rounds."""
        if self.length is None or self.length == math.inf:
            return self.length
        if self.rounds > 1:
            return self.length * self.pace
        one_round = self.busiest_inner.forecast() if self.busiest_inner else None
        return None if one_round is None else self.length * max(one_round, self.pace)

    def busiest_statement(self) -> Optional[ast.stmt]:
        """Of those that every round runs. One under an `if` may be the rare validation."""
        inside: List[Any] = list(self.loop.node.body) if isinstance(self.loop.node, syntax.STATEMENTS) else []
        for node in inside:
            inside += node.body if isinstance(node, (ast.With, ast.Try, ast.For)) else []
        every_round = [node for node in inside if not hasattr(node, "body")]
        for line in sorted(self.lines, key=self.lines.__getitem__, reverse=True):
            statement = syntax.statement_at(self.loop.node, line)
            if statement in every_round and self.lines[line] >= LARGE_SHARE * self.seconds:
                return statement
        return None

    def does_no_work(self) -> bool:
        if self.downloading > self.seconds / 2:
            return True
        statements = ((syntax.statement_at(self.loop.node, line), spent) for line, spent in self.lines.items())
        waiting = sum(spent for one, spent in statements if one and ONLY_WAITS.intersection(syntax.calls_of(one)[:1]))
        return isinstance(self.loop.node, ast.While) and waiting > self.seconds / 2

    def named(self) -> Loop:
        head = syntax.head_of(self.loop, linecache.getlines(self.file))
        if not self.owner:
            return Loop(os.path.abspath(self.file), self.loop.line, head, self.loop.function)
        statement = self.busiest_statement()
        loop = Loop(syntax.package_path(self.file), self.loop.line, head, self.loop.function)
        calls, rounds = (syntax.calls_of(statement), self._rounds_at(statement.lineno)) if statement else ([], 0.0)
        return loop._replace(calls=calls[0], rounds=int(rounds)) if calls and 0 < rounds < math.inf else loop

    def _rounds_at(self, line: int) -> float:
        """Of the innermost loop around that line, in one round of this. Zero where that cannot be told."""
        for inner in self.inner:
            if inner.file == self.file and self.loop.holds(inner.loop.line) and inner.loop.holds(line):
                return (inner.length or 0) * inner._rounds_at(line)
        return 1


class Scout:
    def __init__(self, folder: str) -> None:
        self._folder, self.pid = folder, os.getpid()
        self._rules: Scouting = announced(folder, guard.SCOUTING)
        self._tallies: Dict[syntax.Found, Tally] = {}
        self._followed: Dict[Any, List[syntax.Found]] = {}
        self._last_look = time.monotonic()

    def look(self, frame: Any) -> None:
        """Signals are lost during a native call, so each look stands for all the time since the last."""
        now = time.monotonic()
        seconds, self._last_look = now - self._last_look, now
        frames = [one for one in syntax.frames_down_to(frame) if not one.f_code.co_filename.startswith(syntax.PROBE)]
        chain: List[Tally] = []
        for its_frame, loop in self._loops_around(frames):
            tally = self._tally(loop, its_frame)
            if not chain or (chain[-1].pace > QUICK and chain[-1].rounds < MANY * MANY):
                self._follow(its_frame)
            if tally not in chain:
                self._book(tally, chain, its_frame.f_lineno, seconds)
                tally.downloading += seconds * (frames[-1].f_code.co_filename in DOWNLOADING)
                chain.append(tally)
        found = self._job(chain) if chain else None
        if found:
            claim(self._folder, FOUND, wire.encode(found))

    def _loops_around(self, frames: List[Any]) -> List[Tuple[Any, syntax.Found]]:
        found = syntax.loops_around(frames)
        return [pair for pair in found if not COMPILERS.match(syntax.package_path(pair[0].f_code.co_filename))]

    def _tally(self, loop: syntax.Found, frame: Any) -> Tally:
        if loop not in self._tallies:
            tally = self._tallies[loop] = Tally(loop, frame.f_code.co_filename)
            tally.length, tally.cycle = lengths.rounds_of(loop, frame), lengths.cycle_of(loop, frame)
        return self._tallies[loop]

    def _book(self, tally: Tally, outer: List[Tally], line: int, seconds: float) -> None:
        tally.seconds += seconds
        tally.in_rounds += seconds if tally.rounds else 0.0
        tally.lines[line] += seconds
        if outer:
            outer[-1].inner[tally] += seconds

    def _follow(self, frame: Any) -> None:
        self._followed[frame.f_code] = syntax.loops_of(frame.f_code)
        sys.settrace(self._on_call)
        frame.f_trace = frame.f_trace or self._on_call(frame, "call", None)

    def _on_call(self, frame: Any, event: str, _: Any) -> Any:
        loops = self._followed.get(frame.f_code)
        if loops is None:
            return None
        place, line = frame.f_lasti, frame.f_lineno or 0  # a signal may come at a jump that has no line

        def count_rounds(frame: Any, event: str, _: Any) -> Any:
            nonlocal place, line
            if event == "line":
                if frame.f_lasti <= place:  # it has jumped back
                    around = [loop for loop in loops if loop.holds(line) and loop.holds(frame.f_lineno)]
                    if around and around[-1] in self._tallies:
                        self._tallies[around[-1]].rounds += 1
                place, line = frame.f_lasti, frame.f_lineno
            return count_rounds

        return count_rounds

    def _job(self, chain: List[Tally]) -> Optional[Scouted]:
        root, rules = chain[0], self._rules
        forecast = root.forecast()
        if forecast is None:
            is_long = root.seconds > rules.patience or (root.length or 0) * root.pace > rules.long
        else:
            is_long = forecast > rules.long
        nest = self._down_to_the_step(root)
        step = nest[-1]
        is_known = step.rounds >= FEWEST_ROUNDS and step.in_rounds > SHORTEST_LOOK * rules.patience
        if not (is_long and is_known and step in chain) or step.does_no_work():
            return None
        if any(loop[:2] == step.named()[:2] for loop in rules.passed_over):
            return None
        in_an_epoch = 0.0 if step is root else step.length or (nest[-2].rounds and step.rounds / nest[-2].rounds)
        steps = forecast / step.pace if forecast and forecast < math.inf else 0.0
        if all(tally.length for tally in nest) and steps:
            steps = 1.0
            for tally in nest:
                steps *= tally.length or 1
        return Scouted(step.named(), steps, max(step.cycle, round(in_an_epoch) if in_an_epoch < math.inf else 0))

    def _down_to_the_step(self, outer: Tally) -> List[Tally]:
        """The outermost that will do, since how often a package's inner loops go round may change with its version."""
        inner = outer.busiest_inner
        if inner is None or outer.pace < QUICK:
            return [outer]
        is_the_same_code = (inner.owner, inner.file if inner.owner else "") == (outer.owner, outer.owner and outer.file)
        are_batches = inner.pace > TOO_QUICK and inner.rounds >= MANY * (outer.rounds + 1)
        is_better = (is_the_same_code and are_batches) or outer.pace > min(TOO_SLOW, self._rules.patience)
        if is_better and (is_the_same_code or inner.seconds > self._rules.patience):
            return [outer, *self._down_to_the_step(inner)]
        return [outer]


_scout: Optional[Scout] = None


def look(folder: str, frame: Any) -> None:
    """A daemon, as a data loader's worker is, only serves the process with the job."""
    global _scout
    processes = sys.modules.get("multiprocessing.process")
    with contextlib.suppress(Exception):  # it would be raised in the workload
        if not (processes and processes.current_process().daemon):
            _scout = _scout if _scout and _scout.pid == os.getpid() else Scout(folder)
            _scout.look(frame)
