import pytest

from bisector.workload.read import read_workload

SCRIPT = """import os, mine
try:
    import cupy
except ImportError:
    pass
if TYPE_CHECKING:
    import pandas
def f():
    import PIL.Image
open('data.csv')
"""


def test_imports_follow_siblings_and_skip_optional_ones(user):
    user.write("mine.py", "import mine\nfrom sklearn import svm")
    user.write("data.csv", "1")
    workload = read_workload(str(user.write("w.py", SCRIPT)))
    assert workload.imports == ("PIL", "sklearn")
    assert [name for name, _ in workload.siblings] == ["data.csv", "mine.py"]


def test_a_checkout_beside_the_script_is_not_the_package_under_test(user):
    user.write("demo/__init__.py", "import numpy")
    script = str(user.home / "work.py")
    assert read_workload(script).imports == ("numpy",)
    assert read_workload(script, under_test={"demo"}).imports == ("demo",)


@pytest.mark.parametrize(
    ("script", "imports"),
    [
        ("import demo", ("demo",)),
        ("from demo import Dataset", ("demo",)),
        ("from demo import *", ("demo",)),
        ("import demo.core", ("demo",)),
        ("from demo import tools", ("dask",)),
        ("from demo.tools.release import main", ("dask",)),
        ("import demo\nimport demo.setup", ("dask",)),
    ],
)
def test_a_folder_with_no_init_is_imported_only_for_what_it_has(user, script, imports):
    user.write("demo/setup.py", "")
    user.write("demo/tools/release.py", "import dask")
    assert read_workload(str(user.write("w.py", script))).imports == imports


@pytest.mark.parametrize(("text", "indirect"), [("import os", False), ("os.system('a')", True), ("import runpy", True)])
def test_what_may_use_more_than_it_imports(user, text, indirect):
    assert read_workload(str(user.write("w.py", text))).indirect == indirect


@pytest.mark.parametrize(
    "script",
    [
        "import timeit\nprint(timeit.timeit('p.z', setup='from demo.geometry import Point; p = Point()'))",
        "from timeit import Timer\nSETUP = f'''\n  import demo\n  n = {3}\n'''\nTimer('demo.f(n)', SETUP).repeat()",
        "exec('import demo\\ndemo.f()')",
        "import cProfile\ncProfile.run('import demo; demo.f()')",
    ],
)
def test_imports_in_strings_count_only_where_the_string_is_run(user, script):
    assert read_workload(str(user.write("w.py", f"{script}\nprint('import done')"))).imports == ("demo",)
