"""A whole run from a cold cache against bisecting by hand, taking turns.

python -m benchmarks.speed FOLDER [--tries 3] [-- OPTIONS]

The hand gets a head start: it is told the Python, the releases, and each one's day. For each step it makes
a uv venv, installs, and runs the workload once.
"""

import argparse
import contextlib
import json
import sys
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path
from statistics import median

from uv import find_uv_bin

from benchmarks.bench import BISECTOR, call
from benchmarks.cases import bisect
from bisector.provision.activity import Activity
from bisector.provision.cache import Cache
from bisector.provision.interpreter import obtain

ONE_RUN = "import timeit, workload; workload.workload(); print(timeit.timeit(workload.workload, number=10))"


def by_hand(folder, plan, python, scratch):
    candidates = plan["candidates"]

    def timing(position):
        candidate, venv = candidates[position], Path(scratch, str(position))
        day = date.fromisoformat(candidate["date"][:10]) + timedelta(3)
        tools = [f"--exclude-newer-package={name}={max(day, date(2021, 1, 1))}" for name in ("setuptools", "wheel")]
        install = ["pip", "install", "-p", venv, f"{plan['package']}=={candidate['version']}", "numpy", *tools]
        for words in (["venv", "-p", python, venv], [*install, f"--exclude-newer={day}"]):
            call(find_uv_bin(), *words, cwd=scratch, UV_CACHE_DIR=f"{scratch}/uv").check_returncode()
        return float(call(venv / "bin/python", "-B", "-c", ONE_RUN, cwd=folder, PYTHONPATH="").stdout)

    low, high = 0, len(candidates) - 1
    limit = (timing(low) + timing(high)) / 2
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if timing(middle) > limit else (middle, high)
    return candidates[high]["version"]


def main():
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tries", type=int, default=3)
    options = parser.parse_args(sys.argv[1:split])
    case = json.loads((options.folder / "case.json").read_text())
    ends = "--good", case["good"], "--bad", case["bad"]
    plan = json.loads(
        call(*BISECTOR, "run", "--workload", "workload.py", *ends, "--dry-run", "--json", cwd=options.folder).stdout
    )
    with contextlib.closing(Cache()) as cache:
        python = obtain(plan["pythons"][0], cache, Activity()).path
    tools = {
        "bisector": lambda scratch: bisect(options.folder, *sys.argv[split + 1 :], BISECTOR_CACHE_DIR=scratch)[1][
            "first_bad"
        ],
        "by hand": lambda scratch: by_hand(options.folder, plan, python, scratch),
    }
    seconds = {name: [] for name in tools}
    for attempt in range(options.tries):
        for name in list(tools)[:: -1 if attempt % 2 else 1]:
            with tempfile.TemporaryDirectory() as scratch:
                began = time.monotonic()
                named = tools[name](scratch)
                seconds[name].append(time.monotonic() - began)
            print(f"{name}: {named} in {seconds[name][-1]:.1f} s", flush=True)
    print(f"ratio of the medians: {median(seconds['bisector']) / median(seconds['by hand']):.2f}")


if __name__ == "__main__":
    main()
