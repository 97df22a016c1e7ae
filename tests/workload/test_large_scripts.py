"""A script with pasted data is parsed once, or refused for its size."""

import ast
import subprocess
import sys

import pytest

from bisector.errors import InputError
from bisector.workload.python import room
from bisector.workload.python.syntax import outline
from bisector.workload.python.tables import CONSTANTS_KEPT
from bisector.workload.read import read_workload

WORK = "import demo\ndef workload(): demo.work()\n"


def table(rows):
    return "rows = [" + "(1, -2.5, 'name'),\n" * rows + "]\n"


@pytest.fixture(autouse=True)
def at_home(user, monkeypatch):
    monkeypatch.chdir(user.home)


def test_a_script_is_parsed_once(user, monkeypatch):
    source, parsed, parse = table(10) + WORK + "# benchmark\n", [], ast.parse
    user.write("job.py", source)
    monkeypatch.setattr(
        ast, "parse", lambda text, *more, **options: parsed.append(text) or parse(text, *more, **options)
    )
    assert read_workload("job.py").function == "workload"
    assert parsed.count(source) == 1


@pytest.mark.parametrize("form", ["[%s first()]", "{'a': [%s], second(): third}", "f(([%s *fourth],))"])
def test_an_outline_has_a_tables_code_and_little_of_its_data(form):
    source = form % ("{'key': (-1, None)}, " * CONSTANTS_KEPT)
    whole, short = (list(ast.walk(tree)) for tree in (ast.parse(source), outline(source, "job.py")))
    assert sum(isinstance(node, ast.Constant) for node in short) == CONSTANTS_KEPT
    assert {node.id for node in short if isinstance(node, ast.Name)} == {
        node.id for node in whole if isinstance(node, ast.Name)
    }


def test_a_file_that_is_named_after_the_data_is_found(user):
    user.write("input.csv", "")
    user.write("job.py", table(CONSTANTS_KEPT) + "files = ['input.csv']\n" + WORK)
    assert [name for name, _ in read_workload("job.py").siblings] == ["input.csv"]


def test_under_ulimit_a_table_is_refused_for_its_size(user):
    user.write("job.py", table(200_000) + WORK)
    command = [sys.executable, "-m", "bisector", "gate", "--workload", "job.py", "--baseline", "1", "--candidate", "2"]
    done = subprocess.run(["sh", "-c", 'ulimit -v 900000; exec "$@"', "sh", *command], capture_output=True, text=True)
    assert "job.py is too large: Python may need 2.0 GB" in done.stderr
    assert done.returncode == 2


@pytest.fixture
def in_a_small_container(tmp_path, monkeypatch):
    (tmp_path / "limit").write_text("1000000\n")
    monkeypatch.setattr(room, "LIMITS_OF_A_GROUP", dict.fromkeys(room.LIMITS_OF_A_GROUP, str(tmp_path / "limit")))


@pytest.mark.parametrize("name", ["job.py", "job.ipy"])
def test_a_containers_limit_counts(user, in_a_small_container, name):
    user.write(name, table(10_000) + WORK)
    with pytest.raises(InputError, match="too large"):
        read_workload(name)


def test_a_module_of_data_that_is_too_large_is_left_unread(user, in_a_small_container):
    user.write("data.py", table(10_000))
    user.write("job.py", "import data\n" + WORK)
    assert read_workload("job.py").imports == ("demo",)


def test_data_in_a_string_takes_little_memory():
    assert room.memory_to_parse(f"text = '''{table(10_000)}'''") == room.memory_to_parse("text = ''")


def test_a_long_sum_is_read_as_far_as_python_reads_it(user):
    user.write("job.py", f"text = ({' + '.join(['str(1)'] * 1200)}).strip()\n{WORK}")
    assert read_workload("job.py").imports == ("demo",)
    user.write("job.py", f"text = {' + '.join(['1'] * 200_000)}\n{WORK}")
    with pytest.raises(InputError, match="too large"):
        read_workload("job.py")
