"""Runs the cells that follow a notebook's last timed line, for the witness."""

import ast
import contextlib
import signal
import sys
from typing import Any

from .. import clock
from ..frameworks import Frameworks
from ..protocol import Span


class _TimeIsUp(BaseException):
    pass


def run(source: str, limit: float, frameworks: Frameworks) -> Span:
    """As a notebook's author does, it goes on after a statement that fails."""

    def stop(*_: Any) -> None:
        raise _TimeIsUp

    start = clock.start()
    signal.signal(signal.SIGALRM, stop)
    with contextlib.suppress(_TimeIsUp):
        signal.setitimer(signal.ITIMER_REAL, limit)
        tree = ast.parse(source)
        for statement in list(tree.body):
            tree.body = [statement]
            with contextlib.suppress(Exception, SystemExit):
                exec(compile(tree, "<afterwards>", "exec"), vars(sys.modules["__main__"]))
        signal.setitimer(signal.ITIMER_REAL, 0)
    frameworks.barrier()
    return clock.since(start)
