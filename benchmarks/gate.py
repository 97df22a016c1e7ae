"""Three gates on the same pairs, each with a 5% threshold, under a bursty load.

python -m benchmarks.gate [--tries 20]

Needs `pip install asv virtualenv pytest pytest-benchmark`.
"""

import argparse
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

from benchmarks.bench import bursty_load, call, project, table


def bisector(demo, _):
    verdict = demo.bisector("gate", "--baseline", "1.0", "--candidate", "1.1")["verdict"]
    return {"regression": "fail", "no_regression": "pass"}.get(verdict, "cannot tell")


def asv_continuous(demo, scratch):
    said = demo.asv(scratch / "env", "continuous", "--factor", "1.05", *demo.repository()[1]).stdout
    if "SIGNIFICANTLY" not in said:
        sys.exit(said)
    return "fail" if "PERFORMANCE DECREASED" in said else "pass"


def pytest_benchmark(demo, _):
    """On the minimum, which is its steadiest statistic."""
    (demo.folder / "test_it.py").write_text("import demo\n\ndef test_work(benchmark):\n    benchmark(demo.work)\n")
    for minor, words in enumerate(
        [["--benchmark-autosave"], ["--benchmark-compare", "--benchmark-compare-fail=min:5%"]]
    ):
        wheel = demo.house.folder / f"demo-1.{minor}-py3-none-any.whl"
        done = call("pytest", "test_it.py", *words, cwd=demo.folder, PYTHONPATH=str(wheel))
    said = done.stdout + done.stderr
    return "fail" if "Performance has regressed" in said else "pass" if done.returncode == 0 else sys.exit(said)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tries", type=int, default=20)
    parser.add_argument("--asv-tries", type=int, default=10, help="it is the slowest by far")
    options, runs = parser.parse_args(), defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch, bursty_load() as note_load:
        for attempt in range(options.tries):
            for name, ratio in (("equal", 1.0), ("15% slower", 1.15)):
                with project([1.0, ratio]) as demo:
                    for tool in (bisector, pytest_benchmark, asv_continuous)[: 2 + (attempt < options.asv_tries)]:
                        began = time.monotonic()
                        runs[name, tool.__name__].append((tool(demo, Path(scratch)), time.monotonic() - began))
                        print(name, tool.__name__, *runs[name, tool.__name__][-1], file=sys.stderr, flush=True)
                        note_load()
        words, rows = ("pass", "fail", "cannot tell"), []
        for key, found in runs.items():
            answers, seconds = zip(*found, strict=True)
            rows.append([*key, *map(answers.count, words), f"{median(seconds):.0f}"])
        table(["candidate", "tool", *words, "seconds"], rows)


if __name__ == "__main__":
    main()
