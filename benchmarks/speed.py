"""The time to the confirmed answer and that of the whole run, from a cold cache, in turns with a shell loop.

python -m benchmarks.speed FOLDER... [--tries 3] [--link MB_PER_S] [--connection MB_PER_S] [-- OPTIONS]

The shell loop gets a head start: it is told the Python, the releases, and each one's day. For each step it makes
a uv venv, installs, and runs the workload once.
"""

import argparse
import contextlib
import json
import os
import sys
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path
from statistics import geometric_mean, median

from uv import find_uv_bin

from benchmarks.bench import BISECTOR, call, table
from benchmarks.cases import bisect
from benchmarks.throttle import throttled
from bisector.activity import Activity
from bisector.cache import Cache
from bisector.environments.interpreter import obtain

ONE_RUN = """
import timeit, workload
def call():
    getattr(workload.workload(), "block_until_ready", int)()
call()
print(timeit.timeit(call, number=10))
"""


def shell_loop(folder, plan, python, scratch, variables):
    candidates, package = plan["candidates"], plan["package"]

    def timing(position):
        candidate, venv = candidates[position], Path(scratch, str(position))
        day = date.fromisoformat(candidate["date"][:10]) + timedelta(3)
        tools = [f"--exclude-newer-package={name}={max(day, date(2021, 1, 1))}" for name in ("setuptools", "wheel")]
        pins = [f"{package}=={candidate['version']}", "numpy"]
        pins += [f"jaxlib=={candidate['version']}"] * (package == "jax")
        for words in (["venv", "-p", python, venv], ["pip", "install", "-p", venv, *pins, *tools]):
            words += [f"--exclude-newer={day}"]
            call(find_uv_bin(), *words, cwd=scratch, UV_CACHE_DIR=f"{scratch}/uv", **variables).check_returncode()
        return float(call(venv / "bin/python", "-B", "-c", ONE_RUN, cwd=folder, PYTHONPATH="").stdout)

    low, high = 0, len(candidates) - 1
    limit = (timing(low) + timing(high)) / 2
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if timing(middle) > limit else (middle, high)
    return candidates[high]["version"]


def race(folder, tries, words, variables):
    """The median seconds to the answer, of the whole run and of the loop; and what each tool named."""
    case = json.loads((folder / "case.json").read_text())
    ends = "--good", case["good"], "--bad", case["bad"]
    plan = json.loads(
        call(*BISECTOR, "run", "--workload", "workload.py", *ends, "--dry-run", "--json", cwd=folder).stdout
    )
    with contextlib.closing(Cache()) as cache:
        python = obtain(plan["pythons"][0], cache, Activity()).path
    to_the_answer = []

    def ours(scratch):
        result = bisect(folder, *words, BISECTOR_CACHE_DIR=scratch, **variables)[1]
        to_the_answer.append(result["cost"]["seconds_to_answer"])
        return result["largest"]["first_bad"]

    tools = {"bisector": ours, "shell loop": lambda scratch: shell_loop(folder, plan, python, scratch, variables)}
    seconds, named = {name: [] for name in tools}, {name: set() for name in tools}
    for attempt in range(tries):
        for name in list(tools)[:: -1 if attempt % 2 else 1]:
            with tempfile.TemporaryDirectory() as scratch:
                os.sync()  # neither pays for what the other left unwritten
                began = time.monotonic()
                named[name].add(tools[name](scratch))
                seconds[name].append(time.monotonic() - began)
            print(f"{folder.name}, {name}: {named[name]} in {seconds[name][-1]:.1f} s", file=sys.stderr, flush=True)
    names = [" or ".join(sorted(named[name])) for name in tools]
    return [median(to_the_answer), *(median(seconds[name]) for name in tools)], names


def main():
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--tries", type=int, default=3)
    parser.add_argument("--link", type=float, help="limit all downloads together")
    parser.add_argument("--connection", type=float, help="limit each connection")
    options = parser.parse_args(sys.argv[1:split])
    with throttled(options.link, options.connection) as variables:
        races = [race(folder, options.tries, sys.argv[split + 1 :], variables) for folder in options.folders]
    rows, ratios = [], []
    for folder, ((answer, whole, loop), names) in zip(options.folders, races, strict=True):
        ratios.append((answer / loop, whole / loop))
        ours = f"{answer:.0f} s, {answer / loop:.2f}×", f"{whole:.0f} s, {whole / loop:.2f}×"
        rows.append([folder.name, f"{loop:.0f} s", *ours, *names])
    means = [f"{geometric_mean(column):.2f}×" for column in zip(*ratios, strict=True)]
    rows.append(["geometric mean", "", *means, "", ""])
    table(["case", "shell loop", "to the answer", "whole run", "bisector names", "the loop names"], rows)


if __name__ == "__main__":
    main()
