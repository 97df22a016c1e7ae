import json

import pytest

from bisector.errors import InputError
from bisector.workload.parameters import with_parameter
from bisector.workload.read import bundled, read_workload

SOURCE = "import demo\nNAME = 'café'; SIZE = 4\ndef workload(n=1):\n    pass\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
def test_encodings_and_line_ends(user, encoding):
    workload = read_workload(str(user.write("w.py", SOURCE.replace("\n", "\r\n").encode(encoding))))
    assert (workload.source, workload.function, workload.imports) == (SOURCE, "workload", ("demo",))


def test_imports_follow_siblings_and_skip_optional_ones(user):
    user.write("mine.py", "from sklearn import svm")
    user.write("data.csv", "1")
    text = (
        "import os, mine\ntry:\n import cupy\nexcept ImportError:\n pass\ndef f():\n import PIL.Image\nopen('data.csv')"
    )
    workload = read_workload(str(user.write("w.py", text)))
    assert workload.imports == ("PIL", "sklearn")
    assert [name for name, _ in workload.siblings] == ["data.csv", "mine.py"]
    assert (workload.function, workload.cwd) == (None, str(user.home))


def test_a_script_header(user):
    text = '# /// script\n# requires-python = ">=3.9"\n# dependencies = [\n#   "rich>3",\n# ]\n# ///\n'
    workload = read_workload(str(user.write("w.py", text)))
    assert (workload.dependencies, workload.requires_python) == (("rich>3",), ">=3.9")


def test_a_notebook(user):
    cells = ["!pip install demo\n%matplotlib inline\nx = 7 % 4", "%%timeit -n 3\nx += 1", "%%bash\nls", "%time x *= 2"]
    book = {"cells": [{"cell_type": "markdown", "source": "no"}, *({"cell_type": "code", "source": c} for c in cells)]}
    names = {}
    exec(read_workload(str(user.write("n.ipynb", json.dumps(book)))).source, names)
    assert names["x"] == 8


def test_a_swept_name_is_a_parameter_or_a_constant(user):
    workload = read_workload(str(user.write("w.py", SOURCE)))
    assert with_parameter(workload, "n", "3") == (workload, {"n": 3})
    assert with_parameter(workload, "SIZE", "64")[0].source == SOURCE.replace("4", "64")
    with pytest.raises(InputError, match="It has: NAME, SIZE, n"):
        with_parameter(workload, "size", "1")


@pytest.mark.parametrize("name", bundled())
def test_bundled_workloads_are_found_by_name(name):
    assert read_workload(name).function == "workload"
