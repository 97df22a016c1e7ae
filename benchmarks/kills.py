"""Stop a run at random moments, resume it, and check that nothing is lost, repeated or left behind.

python -m benchmarks.kills [--points 50]
"""

import argparse
import contextlib
import json
import random
import signal
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.conftest import User, events, wait_until
from tests.wheelhouse import PRINTED


def attempt(chance=None, longest=0.0):
    """What went wrong, the blocks, and the seconds until the stop."""
    with tempfile.TemporaryDirectory() as home:
        user, folder = User(Path(home)), Path(home, "run")
        user.house.history([1] * 5 + [3] * 3)
        ends = "--good", "1.0", "--bad", "1.7"
        with user.start(
            "run", "--workload", "work.py", *ends, *PRINTED, *user.house.options, "--out", folder
        ) as process:
            wait_until(lambda: events(folder, "started"))
            began = time.monotonic()
            if chance:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(chance.uniform(0, longest))
                process.send_signal(chance.choice([signal.SIGINT, signal.SIGTERM, signal.SIGKILL, signal.SIGKILL]))
            process.communicate()
        seconds, before = time.monotonic() - began, events(folder, "timed")
        wait_until(lambda: not user.processes(), 20)
        done, after = user.call("resume", folder, "--json"), events(folder, "timed")
        right = done.code == 0 and json.loads(done.out)["first_bad"] == "1.5" and after[: len(before)] == before
        return process.returncode, right, len(after), seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, default=50)
    points, chance, tally = parser.parse_args().points, random.Random(0), Counter()
    _, _, blocks, seconds = attempt()
    while tally["stopped"] < points:
        code, right, count, _ = attempt(chance, seconds)
        if code:
            tally.update({"stopped": 1, f"exit {code}": 1, "same answer": right, "no block repeated": count == blocks})
    print(dict(tally))


if __name__ == "__main__":
    main()
