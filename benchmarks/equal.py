"""Twenty gates between equal sides, on real packages and in every form of workload. All should pass.

python -m benchmarks.equal [NAME...] [--against COMMIT]

The two lock files differ only in a package that nothing imports. The seconds leave out building the environments.
"""

import argparse
import json
import sys
import tempfile
import textwrap
from itertools import pairwise
from pathlib import Path

from benchmarks.against import CHECKOUT
from benchmarks.bench import BISECTOR, call, table

DATA = "numpy==2.2.6 pandas==2.2.3 scikit-learn==1.6.1 polars==1.31.0"
TOOLS = "black==25.1.0 pyflakes==3.3.2 jinja2==3.1.6 jsonschema==4.24.0 flask==3.1.1 requests==2.32.4"
SUITES = "numpy==2.2.6 jinja2==3.1.6 pytest==8.4.1 pytest-benchmark==5.1.0"
PASS = "no_regression"
LOCKS = {"old": "0.6.1", "new": "0.7.0"}
TORCH, JAX = "torch==2.6.0 numpy==2.2.6", "jax==0.8.0"
FRAME = "import numpy as np, pandas as pd\nframe = pd.DataFrame({'k': np.arange(2e5) % 99, 'v': np.arange(2e5)})\n"
ROWS = "k,v\n" + "".join(f"{number % 99},{number}\n" for number in range(200_000))
CODE = {
    f"src/module{n}.py": "".join(f"def f{i}(a, b):\n    return a + b * {i}\n\n\n" for i in range(150))[:-2]
    for n in range(4)
}


def notebook(*cells):
    return json.dumps({"cells": [{"cell_type": "code", "source": cell} for cell in cells], "nbformat": 4})


GATES = {
    "function: a NumPy operator": (
        DATA,
        "work.py",
        "import numpy\na = numpy.ones(200_000)\ndef workload(): return a * a",
    ),
    "function: pandas groupby": (DATA, "work.py", FRAME + "def workload(): return frame.groupby('k').v.mean()"),
    "function: pandas reads a file": (
        DATA,
        "work.py",
        "import pandas\ndef workload(): return pandas.read_csv('rows.csv')",
    ),
    "function: a Polars plan": (
        DATA,
        "work.py",
        "import polars\ndef workload():\n    return polars.scan_csv('rows.csv').group_by('k').sum()",
    ),
    "function: jsonschema refuses": (
        TOOLS,
        "work.py",
        """
        import jsonschema
        def workload():
            try:
                jsonschema.validate([1] * 50 + ["a"], {"items": {"type": "integer"}})
            except jsonschema.ValidationError as error:
                return error.message
        """,
    ),
    "function: jax.jit": (
        JAX,
        "work.py",
        """
        import jax
        x, step = jax.numpy.ones(50_000), jax.jit(lambda x: jax.numpy.tanh(x).sum())
        step(x)
        def workload(): return step(x)
        """,
    ),
    "function: a PyTorch step": (
        TORCH,
        "work.py",
        """
        import torch
        torch.set_num_threads(1)
        model, x = torch.nn.Linear(256, 256), torch.ones(64, 256)
        def workload(): model(x).sum().backward()
        """,
    ),
    "script: pandas from file to file": (
        DATA,
        "work.py",
        """
        import pandas
        rows = pandas.read_csv("rows.csv")
        for column in range(20):
            rows[f"c{column}"] = rows.groupby("k").v.transform("mean") + column
        rows.head(20_000).to_csv("out.csv")
        """,
    ),
    "script: scikit-learn with a stopwatch": (
        DATA,
        "work.py",
        """
        import time
        from sklearn.datasets import make_classification
        from sklearn.tree import DecisionTreeClassifier
        x, y = make_classification(10_000, random_state=0)
        began = time.perf_counter()
        DecisionTreeClassifier(random_state=0).fit(x, y)
        print(f"fit took {time.perf_counter() - began:.4f} s")
        """,
    ),
    "script: PyTorch saves a checkpoint": (
        TORCH,
        "work.py",
        """
        import os, torch
        torch.set_num_threads(1)
        model = torch.nn.Sequential(torch.nn.Linear(128, 256), torch.nn.ReLU(), torch.nn.Linear(256, 1))
        if torch.cuda.is_available():
            model = model.cuda()
        optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
        rows = torch.utils.data.TensorDataset(torch.randn(6400, 128), torch.randn(6400, 1))
        os.makedirs("runs", exist_ok=True)
        for epoch in range(3):
            for x, y in torch.utils.data.DataLoader(rows, batch_size=32, shuffle=True):
                optimizer.zero_grad()
                torch.nn.functional.mse_loss(model(x), y).backward()
                optimizer.step()
            torch.save(model.state_dict(), "runs/last.pt")
        """,
    ),
    "script: Jinja in a loop": (
        TOOLS,
        "work.py",
        """
        import jinja2
        for number in range(300):
            jinja2.Template("{% for x in xs %}{{ x | upper }}{% endfor %}").render(xs=["a"] * number)
        """,
    ),
    "script: Flask's test client": (
        TOOLS,
        "work.py",
        """
        import flask
        app = flask.Flask("app")
        @app.get("/<int:number>")
        def square(number):
            if number < 0:
                flask.abort(400)
            return flask.jsonify(number * number)
        client = app.test_client()
        for number in range(1500):
            client.get(f"/{number}")
        """,
    ),
    "notebook: %timeit": (DATA, "work.ipynb", notebook(FRAME, "%timeit frame.sort_values('k')", "frame.describe()")),
    "notebook: no magic": (DATA, "work.ipynb", notebook(FRAME, "for _ in range(30):\n    frame.sort_values('k')")),
    "session: %timeit": (
        DATA,
        "work.txt",
        "In [1]: import numpy as np\n\nIn [2]: a = np.arange(1e5)\n\nIn [3]: %timeit np.sin(a)",
    ),
    "command: black": (TOOLS, "", "black --check --workers 1 src"),
    "command: pyflakes": (TOOLS, "", "pyflakes src"),
    "command: python -m timeit": (
        DATA,
        "",
        "python -m timeit -s 'import numpy; a = numpy.arange(1e5)' 'numpy.sort(a)'",
    ),
    "suite: asv": (
        SUITES,
        "benchmarks/bench.py",
        """
        import numpy
        class Arrays:
            params = [1000, 100_000]
            def setup(self, size): self.a = numpy.arange(float(size))
            def time_multiply(self, size): self.a * self.a
            def time_sum(self, size): self.a.sum()
            def time_sort(self, size): numpy.sort(self.a)
        """,
    ),
    "suite: pytest-benchmark": (
        SUITES,
        "test_speed.py",
        """
        import jinja2, pytest
        @pytest.mark.parametrize("count", [10, 100, 1000])
        def test_render(benchmark, count):
            template = jinja2.Template("{% for x in xs %}{{ x }}{% endfor %}")
            assert benchmark(template.render, xs=range(count))
        """,
    ),
}


RUN_BY_HAND = {"function: a Polars plan": ".collect()"}
"""What an earlier commit gets at the end of the workload, so that it times the same work."""


def gate(name, checkout):
    """Its verdict or its doubt, its seconds, and the witness's among those."""
    pins, file, text = GATES[name]
    text += "" if checkout == CHECKOUT else RUN_BY_HAND.get(name, "")
    with tempfile.TemporaryDirectory() as folder:
        locks = {f"{side}.txt": "\n".join([*pins.split(), f"mccabe=={version}"]) for side, version in LOCKS.items()}
        files = {"rows.csv": ROWS, **CODE, **locks, **({file: textwrap.dedent(text) + "\n"} if file else {})}
        for path, content in files.items():
            Path(folder, path).parent.mkdir(exist_ok=True)
            Path(folder, path).write_text(content)
        workload = ("--workload", file) if file else ("--command", text)
        words = "gate", *workload, "--baseline", "old.txt", "--candidate", "new.txt", "--json", "--budget", "5m"
        done = call(*BISECTOR, *words, cwd=folder, PYTHONPATH=str(checkout))
        journal = "".join(path.read_text() for path in Path(folder).glob("bisect-runs/*/journal.jsonl"))
    if not done.stdout:
        sys.exit(done.stderr)
    result = json.loads(done.stdout)
    events = list(map(json.loads, journal.splitlines()))
    built = max(event["at"] for event in events if event["event"] == "built")
    watching = sum(event["at"] - before["at"] for before, event in pairwise(events) if event["event"] == "testified")
    seconds = result["cost"]["seconds"] - built
    print(name, f"{seconds:.0f} s", result["cost"]["processes"], result["summary"], file=sys.stderr, flush=True)
    doubts = (judged.get("doubt") for judged in result["workloads"])
    return next(filter(None, doubts), result["verdict"]), seconds, watching


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="parts of the names of the gates to run")
    parser.add_argument("--against", metavar="COMMIT", help="also run each with that commit, and compare the seconds")
    options, rows = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as earlier:
        checkouts = [CHECKOUT]
        if options.against:
            call("git", "clone", CHECKOUT, earlier, cwd=CHECKOUT).check_returncode()
            call("git", "checkout", options.against, cwd=earlier).check_returncode()
            checkouts.append(earlier)
        for checkout in checkouts:
            call(sys.executable, "-m", "compileall", "bisector", cwd=checkout)
        names = [name for name in GATES if not options.names or any(part in name for part in options.names)]
        for number, name in enumerate(names):
            found = {checkout: gate(name, checkout) for checkout in checkouts[:: -1 if number % 2 else 1]}
            rows.append([name, *found[CHECKOUT], *(found[earlier][:2] if options.against else ())])
    _, *columns = zip(*rows, strict=True)
    totals = (sum(cells) if isinstance(cells[0], float | int) else f"{cells.count(PASS)} pass" for cells in columns)
    heading = ["gate", "now", "seconds", "for the witness", *([options.against, "seconds"] if options.against else [])]
    rows.append(["all", *totals])
    table(heading, [[cell if isinstance(cell, str) else f"{cell:.1f}" for cell in row] for row in rows])


if __name__ == "__main__":
    main()
