"""Who names the right release among 32, with real processes under a bursty load.

python -m benchmarks.accuracy [WORKLOAD...] [--tries 20] [--peer-tries 5] [--base-env VENV] [--keep FOLDER]

The workloads are python (the default), script, job, server, load-test, numpy and pytorch. The last two take their
library from `--base-env`. The peers run on python alone, and need `pip install asv virtualenv git-bayesect`.
"""

import argparse
import math
import random
import sys
import tempfile
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from benchmarks import peers
from benchmarks.bench import WORKLOAD, bursty_load, project, spinning, table
from benchmarks.simulated import step_history
from benchmarks.simulation import SIZE, TRUTHS

PRODUCTS = """
import {library}
matrix = {library}.ones((300, 300), dtype={library}.float64)

def work():
    for _ in range({count}):
        matrix @ matrix
"""
"""Each product is large enough for the library to share it among its threads."""
PRODUCTS_IN_A_CALL = 10
CALLS_IN_A_SCRIPT = 60
"""Of the 5 ms call, which makes 0.3 s."""
JOB = "import demo\n\nfor epoch in range(900):\n    for batch in range(800):\n        demo.work()\n"
"""It would take an hour."""
SERVER = """
import http.server, sys, demo

class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        demo.work()
        self.send_response(200)
        self.end_headers()

http.server.HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
"""
CLIENT = """
import http.client, os

def workload():
    connection = http.client.HTTPConnection("127.0.0.1", int(os.environ["PORT"]))
    connection.request("GET", "/")
    connection.getresponse()
"""
SERVE = "--serve", "python server.py {port}"
LARGER_STEP = {"15% step": ([1.15], 0.05), "no step": TRUTHS["no step"]}
NO_SUCH_CHANGE = -1
"""Stands for a speed-up or a slope. No history here has one, so it counts as a wrong culprit."""


@dataclass(frozen=True)
class Workload:
    code: object
    """The package's, for a cost."""
    truths: dict
    text: str = WORKLOAD
    needs_a_base: bool = False
    file: str = "work.py"
    words: tuple = ()


def _on_threads(library):
    def code(cost):
        return PRODUCTS.format(library=library, count=round(PRODUCTS_IN_A_CALL * cost))

    return Workload(code, {name: TRUTHS[name] for name in ("10% step", "no step")}, needs_a_base=True)


WORKLOADS = {
    "python": Workload(spinning, TRUTHS),
    "script": Workload(
        lambda cost: spinning(CALLS_IN_A_SCRIPT * cost),
        LARGER_STEP,
        text="import demo\n\ndemo.work()\n",
    ),
    "job": Workload(spinning, LARGER_STEP, JOB),
    "server": Workload(spinning, LARGER_STEP, CLIENT, words=SERVE),
    "load-test": Workload(
        spinning, LARGER_STEP, "ab -n 20 -c 2 http://127.0.0.1:$PORT/\n", file="work.sh", words=SERVE
    ),
    "numpy": _on_threads("numpy"),
    "pytorch": _on_threads("torch"),
}


@dataclass(frozen=True)
class Suspect:
    """A release that one thread has pointed to, and the workload's own threads have not confirmed."""

    position: int


def bisector(demo, threshold, words, file):
    words = ["--threshold", threshold, "--no-explain", *words]
    result = demo.bisector("run", "--good", "1.0", "--bad", f"1.{SIZE - 1}", *words, workload=file)
    if result["first_bad"]:
        return int(result["first_bad"].removeprefix("1."))
    if any(warning["kind"] == "one-thread" for warning in result["warnings"]):
        return Suspect(int(result["suspects"][0].removeprefix("1.")))
    return {"no_regression": None, "inconclusive": peers.UNDECIDED}.get(result["verdict"], NO_SUCH_CHANGE)


def compare(history, options, scratch):
    """For each tool, on one seeded history: its row of the table, whether it was right or wrong, and its seconds."""
    name, truth, attempt = history
    workload, position = WORKLOADS[name], random.Random(f"{truth} {attempt}").randrange(1, SIZE)
    steps, threshold = workload.truths[truth]
    ratio = math.prod(steps)
    words = [*workload.words, *(["--base-env", options.base_env] if workload.needs_a_base else [])]
    words += ["--out", options.keep.absolute() / " ".join(map(str, history))] if options.keep else []
    own = Path(scratch, str(threading.get_ident()))
    own.mkdir(exist_ok=True)

    def outcome(tool, *arguments):
        began = time.monotonic()
        named = tool(demo, threshold, *arguments)
        right = named == (position if ratio > 1 else None)
        is_suspected = ratio > 1 and named == Suspect(position)
        is_undecided = named == peers.UNDECIDED or (isinstance(named, Suspect) and not is_suspected)
        run = right, is_suspected, not right and isinstance(named, int), is_undecided, time.monotonic() - began
        print(*history, tool.__name__, position, named, f"{run[-1]:.0f} s", file=sys.stderr, flush=True)
        return (name, truth, tool.__name__), run

    with project(step_history(SIZE, position, ratio), workload.code) as demo:
        (demo.folder / workload.file).write_text(workload.text)
        (demo.folder / "server.py").write_text(SERVER)
        found = [outcome(bisector, words, workload.file)]
        if name == "python" and attempt < options.peer_tries:
            *_, seconds = found[0][1]
            # asv cannot answer that nothing changed.
            others = (peers.loop, peers.bayesect, peers.asv) if ratio > 1 else (peers.loop, peers.bayesect)
            found += [outcome(tool, seconds, own) for tool in others]
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=["python"])
    parser.add_argument("--tries", type=int, default=20)
    parser.add_argument("--peer-tries", type=int, default=5)
    parser.add_argument("--workers", type=int, default=3, help="histories at a time; they add to each other's load")
    parser.add_argument("--base-env", type=Path, default=sys.prefix, help="a venv with NumPy or PyTorch")
    parser.add_argument("--keep", type=Path, help="a folder for bisector's run folders")
    options, runs = parser.parse_args(), defaultdict(list)
    if unknown := set(options.workloads) - set(WORKLOADS):
        parser.error(f"{min(unknown)} is none of {', '.join(WORKLOADS)}.")
    histories = [
        (name, truth, attempt)
        for attempt in range(options.tries)
        for name in options.workloads
        for truth in WORKLOADS[name].truths
    ]
    with (
        tempfile.TemporaryDirectory() as scratch,
        bursty_load() as note_load,
        ThreadPoolExecutor(options.workers) as pool,
    ):
        for found in pool.map(lambda history: compare(history, options, scratch), histories):
            note_load()
            for key, run in found:
                runs[key].append(run)
        rows = []
        for key, found in runs.items():
            right, *others, seconds = zip(*found, strict=True)
            rows.append([*key, f"{sum(right)} of {len(right)}", *map(sum, others), f"{median(seconds):.0f}"])
        table(
            ["workload", "truth", "tool", "right", "only suspected", "wrong culprit", "inconclusive", "seconds"], rows
        )


if __name__ == "__main__":
    main()
