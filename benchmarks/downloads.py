"""Whether downloading ahead, which is why bisector has a downloader of its own, shortens a run from a cold cache.

python -m benchmarks.downloads FOLDER... [--tries 3] [--link MB_PER_S]
"""

import argparse
import json
import os
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.bench import call, table
from benchmarks.throttle import throttled

RUN = "from bisector.cli import main; main()"
PROGRAMS = {
    "ahead": RUN,
    "when needed": "from bisector.packages.index.prefetch import Downloads\n"
    f"Downloads.look_ahead = lambda *_: None\n{RUN}",
}


def seconds_of_run(program, folder, variables):
    case = json.loads((folder / "case.json").read_text())
    words = (
        "run",
        "--workload",
        "workload.py",
        "--good",
        case["good"],
        "--bad",
        case["bad"],
        "--no-latest",
        "--no-explain",
    )
    with tempfile.TemporaryDirectory() as scratch:
        os.sync()  # neither pays for what the other left unwritten
        began = time.monotonic()
        more = "--out", f"{scratch}/run"
        call(
            sys.executable, "-c", program, *words, *more, cwd=folder, BISECTOR_CACHE_DIR=scratch, **variables
        ).check_returncode()
        return time.monotonic() - began


def race(folder, tries, variables):
    seconds = {name: [] for name in PROGRAMS}
    for attempt in range(tries):
        for name in reversed(PROGRAMS) if attempt % 2 else PROGRAMS:
            seconds[name].append(seconds_of_run(PROGRAMS[name], folder, variables))
            print(f"{folder.name}, {name}: {seconds[name][-1]:.1f} s", file=sys.stderr, flush=True)
    ahead, when_needed = map(median, seconds.values())
    return [folder.name, f"{ahead:.0f} s", f"{when_needed:.0f} s", f"{ahead / when_needed:.2f}×"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--tries", type=int, default=3)
    parser.add_argument("--link", type=float, help="limit all downloads together")
    options = parser.parse_args()
    with throttled(options.link, None) as variables:
        table(["case", *PROGRAMS, "ratio"], [race(folder, options.tries, variables) for folder in options.folders])


if __name__ == "__main__":
    main()
