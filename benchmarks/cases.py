"""Real regressions with known answers, each from its script and its range alone.

python -m benchmarks.cases FOLDER... [-- OPTIONS]

A folder holds workload.py and case.json.
"""

import json
import sys
import tempfile
from pathlib import Path

from benchmarks.bench import BISECTOR, call


def bisect(folder, *options, **variables):
    """The case, the result, and whether they agree."""
    case = json.loads((folder / "case.json").read_text())
    words = ["--workload", folder.absolute() / "workload.py", "--good", case["good"], "--bad", case["bad"]]
    words += ["--metric", case["metric"], *(f"--with={line}" for line in case.get("extra_requirements", []))]
    with tempfile.TemporaryDirectory() as scratch:
        done = call(*BISECTOR, "run", "--json", *words, *options, cwd=scratch, **variables)
    print(done.stderr, file=sys.stderr)
    result = json.loads(done.stdout)
    culprit = (result["culprit"] or {}).get("package")
    same = all(result[key] == case[key] for key in ("last_good", "first_bad"))
    return case, result, same and culprit in (case["culprit"], *case.get("also_fair", []))


def main():
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    for folder in map(Path, sys.argv[1:split]):
        _, result, right = bisect(folder, *sys.argv[split + 1 :])
        print(f"{folder.name}: {'right' if right else 'WRONG'}, {result['cost']}\n  {result['summary']}", flush=True)


if __name__ == "__main__":
    main()
