"""Times the code that a `timeraw_` benchmark returns, in a new interpreter."""

import ast
import os
import sys
import textwrap
from typing import Any, Dict

from ....protocol import Span
from ..benchmark import Failed

MARK = b"\nbisector timed: "
"""It comes before the answer, since the code may print too."""
TIMER = """
import os, timeit
def waited():
    try:
        with open("/proc/thread-self/schedstat") as numbers:
            return int(numbers.read().split()[1]) / 1e9
    except OSError:
        return 0.0
readings = []
def timer():
    readings.append(waited())
    return timeit.default_timer()
seconds = timeit.timeit({code!a}, {setup!a}, timer, {number})
os.write(1, {mark!r} + b"%r %r\\n" % (seconds, readings[1] - readings[0]))
"""
"""Prints the time of all runs, and how much of it went to waiting for a core."""


def span_of(returned: Any, number: int, variables: Dict[Any, Any]) -> Span:
    """Of one run in `number`. The benchmark has `returned` its code, or that and a set-up."""
    import subprocess

    code, setup = map(_as_asv_reads_it, returned if isinstance(returned, tuple) else (returned, ""))
    done = subprocess.run(
        [sys.executable, "-c", "import sys; exec(sys.stdin.read())"],  # an argument holds only 128 kB
        input=TIMER.format(code=code, setup=setup, number=number, mark=MARK).encode(),
        stdout=subprocess.PIPE,
        env={**os.environ, **{str(name): str(value) for name, value in variables.items()}},
    )
    before, _, rest = done.stdout.partition(MARK)
    answer, _, after = rest.partition(b"\n")
    sys.stdout.write((before + after).decode("ascii", "backslashreplace"))
    if done.returncode or not answer:
        raise Failed("the code that it returns fails in a new interpreter")
    return Span(*map(float, answer.split())).for_each_of(number)


def _as_asv_reads_it(code: str) -> str:
    """asv pastes it between triple quotes, so its escapes are read a second time."""
    quoted = textwrap.dedent(code).replace('"""', r"\"\"\"")
    return str(ast.literal_eval('"""{}\n"""'.format(quoted)))
