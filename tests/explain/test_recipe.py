"""The report's lines for reproducing without bisector run as they are printed, in an empty folder."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow  # each makes two venvs with pip in them

WORK = """import os, time
def work():
    time.sleep({})
    with open(os.environ.get("CALLS", os.devnull), "a") as file:
        file.write("{}\\n")
"""
CELLS = [{"cell_type": "code", "source": text} for text in ("import demo", "%timeit demo.work()")]
FORMS = {
    "function": ("work.py", {"work.py": "import demo\ndef workload(): demo.work()"}),
    "named function": ("my-work.py::step", {"my-work.py": "import demo\ndef step(): demo.work()"}),
    "function that parses its arguments": (
        "work.py",
        {"work.py": "import argparse, demo\nargparse.ArgumentParser().parse_args()\ndef workload(): demo.work()"},
    ),
    "script": ("work.py", {"work.py": "import demo\nfor _ in range(9): demo.work()"}),
    "ipython": ("work.ipy", {"work.ipy": "import demo\n%timeit demo.work()"}),
    "notebook": ("work.ipynb", {"work.ipynb": json.dumps({"cells": CELLS, "nbformat": 4})}),
    "shell": ("work.sh", {"work.sh": "python -c 'import demo; [demo.work() for _ in range(9)]' | cat"}),
    "command": ("python -m timeit -s 'import demo' 'demo.work()'", {}),
    "module": ("app/work.py", {"app/__init__.py": "", "app/work.py": "import demo\ndef workload(): demo.work()"}),
    "pytest": ("test_a.py", {"test_a.py": "import demo\ndef test_work(benchmark): benchmark(demo.work)"}),
    "asv": (
        "benchmarks",
        {"benchmarks/__init__.py": "", "benchmarks/a.py": "import demo\ndef time_work(): demo.work()"},
    ),
}
IN_CI = ("function", "function that parses its arguments", "script", "ipython", "shell", "pytest")
SAVED = re.compile(r"Save this as (\S+):\n\n<details>.*?\n\n(`{3,})\w*\n(.*?)\n\2\n", re.DOTALL)
NEEDED = re.compile(r"(?:suite's files|beside it): .*")
RECIPE = re.compile(r"Without bisector.*?```sh\n(.*?)\n```", re.DOTALL)


@pytest.mark.parametrize(
    "form", [pytest.param(form, marks=() if form in IN_CI else pytest.mark.more_wheels) for form in FORMS]
)
def test_the_recipe_runs_both_versions(user, tmp_path, form):
    name, files = FORMS[form]
    user.explains = False
    for version, seconds in (("1.0", 0.003), ("1.1", 0.06)):
        user.house.add("demo", version, WORK.format(seconds, version))
    for path, text in files.items():
        user.write(path, text + "\n")
    words = "--command" if form == "command" else "--workload", name, "--package", "demo", "--python", sys.executable
    words += "--good", "1.0", "--bad", "1.1", "--threshold", "100%", "--no-profile", "--no-latest"
    done = user.measure("run", *words, sources=user.house.options[1:] if form == "pytest" else None)
    report = (done.folder / "report.md").read_text()

    elsewhere = tmp_path / "maintainer"
    saved = {path: text for path, _, text in SAVED.findall(report)}
    saved |= {path: files[path] for path in files if path in "".join(NEEDED.findall(report.replace("\\", "")))}
    for path, text in saved.items():
        path = elsewhere / path.replace("\\", "")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text + "\n")
    variables = {"PIP_FIND_LINKS": str(user.house.folder), "CALLS": str(tmp_path / "calls"), "HOME": str(elsewhere)}
    variables["PIP_COMPILE"] = "0"
    variables["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    lines = RECIPE.search(report)[1]
    ran = subprocess.run(
        ["bash", "-ec", lines], cwd=elsewhere, env=os.environ | variables, capture_output=True, text=True
    )
    assert ran.returncode == 0, lines + ran.stdout + ran.stderr
    assert set((tmp_path / "calls").read_text().split()) == {"1.0", "1.1"}
