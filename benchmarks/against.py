"""What a change costs: whole commands from a cold cache, with this checkout and with an earlier commit in turn.

python -m benchmarks.against COMMIT FOLDER... [--tries 3]
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.bench import BISECTOR, call, project, table

CHECKOUT = Path(__file__).resolve().parent.parent


def seconds_of(words, folder, checkout):
    with tempfile.TemporaryDirectory() as scratch:
        began = time.monotonic()
        command = *BISECTOR, *words, "--no-explain", "--out", f"{scratch}/run"
        call(*command, cwd=folder, BISECTOR_CACHE_DIR=scratch, PYTHONPATH=str(checkout)).check_returncode()
        return time.monotonic() - began


def row(name, words, folder, earlier, tries):
    seconds = {earlier: [], CHECKOUT: []}
    for attempt in range(tries):
        for checkout in reversed(seconds) if attempt % 2 else seconds:
            seconds[checkout].append(seconds_of(words, folder, checkout))
    then, now = map(median, seconds.values())
    print(name, *seconds.values(), file=sys.stderr, flush=True)
    return [name, f"{then:.1f} s", f"{now:.1f} s", f"{now / then:.2f}×"]


def rows(folders, earlier, tries):
    for name, costs in {"a 3× step": [1] * 11 + [3] * 21, "no step": [1] * 32}.items():
        with project(costs) as demo:
            words = "run", "--workload", "work.py", "--good", "1.0", "--bad", "1.31", *demo.house.options
            yield row(f"32 tiny releases, {name}", words, demo.folder, earlier, tries)
    for folder in folders:
        case = json.loads((folder / "case.json").read_text())
        run = "run", "--workload", "workload.py", "--good", case["good"], "--bad", case["bad"], "--no-latest"
        yield row(f"{folder.name}, the run", run, folder, earlier, tries)
        ends = "--baseline", case["first_bad"], "--candidate", case["bad"], "--threshold", "50%"
        gate = "gate", "--workload", "workload.py", *ends
        yield row(f"{folder.name}, a gate that passes", gate, folder, earlier, tries)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit")
    parser.add_argument("folders", type=Path, nargs="*")
    parser.add_argument("--tries", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as earlier:
        call("git", "clone", CHECKOUT, earlier, cwd=CHECKOUT).check_returncode()
        call("git", "checkout", options.commit, cwd=earlier).check_returncode()
        for checkout in (earlier, CHECKOUT):
            call(sys.executable, "-m", "compileall", "bisector", cwd=checkout)
        table(["command", options.commit, "now", "ratio"], list(rows(options.folders, earlier, options.tries)))


if __name__ == "__main__":
    main()
