import json

import pytest

from bisector.errors import InputError
from bisector.workload.read import read_workload


def notebook(user, *code):
    cells = [{"cell_type": "markdown", "source": "no"}, *({"cell_type": "code", "source": cell} for cell in code)]
    return read_workload(str(user.write("n.ipynb", json.dumps({"cells": cells}))))


def test_timed_code_runs_once_and_other_magics_are_dropped(user, monkeypatch):
    monkeypatch.setenv("MODE", "slow")
    cells = [
        "if True:\n    !pip install demo\n%matplotlib inline\nlen?\nx = 7 % 4",
        "%%timeit -n 3\nx += 1",
        "%%bash\nls",
        "%time x *= 2",
        "%env MODE=fast\nimport os\nmode = os.environ['MODE']",
    ]
    workload, names = notebook(user, *cells), {}
    exec(workload.source, names)
    assert names["x"] == 8
    assert names["mode"] == "fast"
    assert workload.function is None


def test_a_notebook_may_define_the_function(user):
    assert notebook(user, ["def workload():\n", "    pass"]).function == "workload"


def test_a_broken_notebook_is_not_run_as_a_script(user):
    with pytest.raises(InputError, match="not a notebook of format 4"):
        read_workload(str(user.write("n.ipynb", '{"worksheets": []}')))
