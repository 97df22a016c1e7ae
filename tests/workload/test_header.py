import pytest

from bisector.errors import InputError
from bisector.workload.read import read_workload

HEADER = '# /// script\n# requires-python = ">=3.9"\n#\n# dependencies = [\n#   "rich>3",\n# ]\n# ///\n'


def test_a_script_header(user):
    workload = read_workload(str(user.write("w.py", HEADER)))
    assert workload.dependencies == ("rich>3",)
    assert workload.requires_python == ">=3.9"


def test_a_broken_header_is_named(user):
    with pytest.raises(InputError, match=r"header of w\.py is not valid"):
        read_workload(str(user.write("w.py", HEADER.replace("rich>3", "rich 3"))))
