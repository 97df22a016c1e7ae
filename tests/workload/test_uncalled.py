import json

import pytest

from bisector.errors import InputError
from bisector.workload.read import read_workload


def read(user, source):
    return read_workload(str(user.write("w.py", f"import demo, time\n{source}")))


@pytest.mark.parametrize(
    ("source", "function", "only_imports"),
    [
        ("workload = demo.make()", "workload", False),
        ("workload = lambda: demo.work()\nworkload()", "workload", False),
        ("from demo.bench import step as workload", "workload", False),
        ("workload = demo.load()\ndemo.run(workload)", None, False),
        ("SIZE = 3\ndef benchmark(): demo.work(SIZE)", "benchmark", False),
        ("def main(): demo.work()\nif __name__ == '__main__': main()", None, False),
        ("import timeit\ndef f(): demo.work()\ntimeit.timeit('f()', globals=globals())", None, False),
        ("@demo.command\ndef serve(): pass\ndemo.run()", None, False),
        ("", None, True),
        ("began = time.time()\nfrom demo import x\nprint(demo.__version__, time.time() - began)", None, True),
        ("print(sum(demo.rows))", None, False),
        ("from demo import *\nwork()", None, False),
        ("import os\nos.system('demo')", None, False),
    ],
)
def test_what_a_file_is_taken_for(user, source, function, only_imports):
    workload = read(user, source)
    assert workload.function == function
    assert workload.only_imports == only_imports


@pytest.mark.parametrize(
    ("source", "named"),
    [
        ("def load(): pass\ndef save(): pass", "load and save"),
        ("data = demo.load()\ndef step(): demo.work(data)", "w.py::step"),
        ("if __name__ == '__main__':\n    def workload(): pass", "workload"),
    ],
)
def test_work_that_is_never_called_is_refused_by_name(user, source, named):
    with pytest.raises(InputError, match=named):
        read(user, source)


def test_a_function_that_a_working_script_leaves_out_is_mentioned(user):
    assert "never calls spare" in read(user, "def spare(): pass\ndemo.work()").notes[0]


def notebook(user, cell):
    cells = [{"cell_type": "code", "source": source} for source in ("import demo", cell)]
    return read_workload(str(user.write("n.ipynb", json.dumps({"cells": cells}))))


@pytest.mark.parametrize(
    "cell", ["%%memit\ndemo.work()", "%lprun -f demo.work demo.work()", "x = %memit -r 3 demo.work()"]
)
def test_work_under_a_profilers_magic_is_run(user, cell):
    assert notebook(user, cell).source.rstrip().endswith("demo.work()")


@pytest.mark.parametrize(
    "cell",
    ["%%cython\nf()", "%run train.py", "%px demo.work()", "!python train.py", "!demo --fast", "%%bash\npython a.py"],
)
def test_work_under_any_other_is_refused(user, cell):
    with pytest.raises(InputError, match="would go untimed"):
        notebook(user, cell)


@pytest.mark.parametrize("cell", ["!python -m pip install demo", "!python --version", "%load_ext x", "%%html\n<p>f(x)"])
def test_what_holds_no_work_is_dropped(user, cell):
    assert notebook(user, cell).only_imports


def test_unittest_finds_its_own_work(user):
    text = "import demo, unittest\nclass T(unittest.TestCase):\n    def test_a(self): demo.f()\nunittest.main()"
    assert read_workload(str(user.write("w.py", text))).function is None
