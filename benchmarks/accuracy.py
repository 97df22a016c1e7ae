"""Who names the right release among 32, with real processes under a bursty load.

python -m benchmarks.accuracy [--tries 20]

Needs `pip install asv virtualenv git-bayesect`.
"""

import argparse
import random
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from benchmarks.bench import bursty_load, call, project, table
from benchmarks.simulated import step_history
from benchmarks.simulation import SIZE, TRUTHS

ONE_TIMING = "import demo, timeit; seconds = timeit.timeit(demo.work, number=20)"
UNDECIDED = "undecided"


def bisector(demo, threshold, _):
    result = demo.bisector("run", "--good", "1.0", "--bad", f"1.{SIZE - 1}", "--threshold", threshold)
    named = int(result["first_bad"][2:]) if result["first_bad"] else None
    answer = named if named or result["verdict"] == "no_regression" else UNDECIDED
    return answer, result["cost"]["environments"], result["cost"]["processes"]


def _timing(demo, minor):
    wheel = demo.house.folder / f"demo-1.{minor}-py3-none-any.whl"
    return float(call(sys.executable, "-c", f"{ONE_TIMING}; print(seconds)", cwd="/", PYTHONPATH=str(wheel)).stdout)


def loop(demo, threshold, _):
    """One timing of each, against the midpoint of the two ends."""
    low, high, count = 0, SIZE - 1, 2
    good, bad = _timing(demo, low), _timing(demo, high)
    if bad < good * (1 + threshold):
        return None, count, count
    while high - low > 1:
        middle, count = (low + high) // 2, count + 1
        low, high = (low, middle) if _timing(demo, middle) > (good + bad) / 2 else (middle, high)
    return high, count, count


def asv(demo, _, scratch):
    commits = demo.repository()[1]
    said = demo.asv(scratch / "env", "find", "main", "time_work").stdout
    found = re.search(r"Greatest regression found: (\w+)", said) or sys.exit(said)
    tested = len(set(re.findall(r"For demo commit (\w+)", said)))
    return next(i for i, commit in enumerate(commits) if commit.startswith(found[1])), tested, tested


def bayesect(demo, threshold, _, most=60):
    """It wants a pass or a fail: a timing fails above the midpoint of the ends, each the median of three."""
    good, bad = (median(_timing(demo, minor) for _ in range(3)) for minor in (0, SIZE - 1))
    if bad < good * (1 + threshold):
        return None, 2, 6
    repo, commits = demo.repository()
    call("git-bayesect", "start", "--old", commits[0], cwd=repo)
    test = [sys.executable, "-B", "-c", f"{ONE_TIMING}; raise SystemExit(seconds > {(good + bad) / 2})"]
    tested, named = [], UNDECIDED
    command = ["env", "PYTHONUNBUFFERED=1", "git-bayesect", "run", *test]
    with subprocess.Popen(command, cwd=repo, stdout=subprocess.PIPE, text=True) as process:
        for line in process.stdout:
            tested += re.findall(r"next commit to test: (\w+)", line)
            if found := re.search(r"converged to (\w+)", line):
                named = next(i for i, commit in enumerate(commits) if commit.startswith(found[1]))
            if len(tested) > most:
                process.kill()
    return named, len(set(tested)) + 2, min(len(tested), most) + 6


TOOLS = {tool.__name__: tool for tool in (bisector, loop, asv, bayesect)}


def compare(history, tools, scratch):
    """Each tool's outcome on one seeded history."""
    name, attempt = history
    (ratio, threshold), position = TRUTHS[name], random.Random(f"{name} {attempt}").randrange(1, SIZE)
    own = Path(scratch, str(threading.get_ident()))
    own.mkdir(exist_ok=True)
    with project(step_history(SIZE, position, ratio)) as demo:
        for tool in tools:
            began = time.monotonic()
            named, *cost = TOOLS[tool](demo, threshold, own)
            right = named == (position if ratio > 1 else None)
            run = right, not right and isinstance(named, int), *cost, round(time.monotonic() - began)
            print(name, tool, position, named, *run, file=sys.stderr, flush=True)
            yield (name, tool), run


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tries", type=int, default=20)
    parser.add_argument("--slow-peer-tries", type=int, default=10, help="for asv and git-bayesect")
    parser.add_argument("--workers", type=int, default=3, help="histories at a time; they add to each other's load")
    options, runs = parser.parse_args(), defaultdict(list)
    histories = [(name, attempt) for attempt in range(options.tries) for name in TRUTHS]

    def work(history):
        return list(compare(history, list(TOOLS)[: 4 if history[1] < options.slow_peer_tries else 2], scratch))

    with (
        tempfile.TemporaryDirectory() as scratch,
        bursty_load() as note_load,
        ThreadPoolExecutor(options.workers) as pool,
    ):
        for found in pool.map(work, histories):
            note_load()
            for key, run in found:
                runs[key].append(run)
        rows = []
        for (name, tool), found in runs.items():
            right, wrong, *costs = zip(*found, strict=True)
            rows.append(
                [name, tool, f"{sum(right)} of {len(right)}", sum(wrong), *(f"{median(cost):g}" for cost in costs)]
            )
        table(["truth", "tool", "right", "wrong culprit", "envs", "processes", "seconds"], rows)


if __name__ == "__main__":
    main()
