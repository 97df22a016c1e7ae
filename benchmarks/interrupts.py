"""How long Ctrl-C takes to end a run that is stuck, in each stage. The target is two seconds.

python -m benchmarks.interrupts
"""

import signal
import tempfile
import time
from pathlib import Path

from benchmarks.bench import table
from tests.conftest import User
from tests.engine.test_interrupt import STAGES, stuck_run
from tests.wheelhouse import IndexServer


def seconds_to_end(stage):
    with tempfile.TemporaryDirectory() as home:
        user = User(Path(home))
        index = IndexServer(user.house)
        with stuck_run(stage, user, index) as run:
            began = time.monotonic()
            run.send_signal(signal.SIGINT)
            run.communicate()
            seconds = time.monotonic() - began
        index.stop()
    return seconds


if __name__ == "__main__":
    table(["stuck in", "seconds to end"], [[stage, f"{seconds_to_end(stage):.1f}"] for stage in STAGES])
