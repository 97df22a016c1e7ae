"""A package that imports what it does not require."""

import pytest

from bisector.measure.failures.missing import missing_in

PLAIN = "def cost():\n    return {}\n"
LATE = "def cost():\n    import {}\n    return {}\n"
WITH_ADVICE = """
def cost():
    try:
        import helper, second
    except ImportError as error:
        raise ImportError("Install\\n\\n  demo[all]\\n\\nto use this.\\n") from error
    return {}
"""


def installed(done, candidate):
    return (done.folder / f"locks/{candidate}.txt").read_text()


def test_the_modules_of_an_extra_are_added_on_all_sides(user):
    for name in ("helper", "second"):
        user.house.add(name, "1.0")
    user.house.history([WITH_ADVICE.format(1), WITH_ADVICE.format(1), "def cost():\n    return 3\n"])
    done = user.bisect("1.0", "1.2")
    assert (done.json["first_bad"], done.json["untested"]) == ("1.2", [])
    assert [event["distribution"] for event in done.events("added")] == ["helper", "second"]
    assert all("helper==1.0" in installed(done, name) for name in ("1.0", "1.1", "1.2"))
    assert "also-installed" in done.warnings() and "flaky" not in done.warnings()
    assert user.call("report", done.folder, "--json").json == done.json


def test_an_extra_that_the_error_names_is_added(user):
    code = """
import importlib.util
def cost():
    if not importlib.util.find_spec("helper"):
        raise ImportError("Run: pip install 'demo[fast]'")
    return {}
"""
    user.house.add("helper", "1.0")
    for minor, cost in enumerate([1, 3]):
        extra = {"requires": ["helper; extra == 'fast'"], "metadata": "Provides-Extra: fast\n"}
        user.house.add("demo", f"1.{minor}", code.format(cost), **extra)
    done = user.bisect("1.0", "1.1")
    assert done.json["first_bad"] == "1.1" and "demo[fast]" in done.warnings()["also-installed"]


@pytest.mark.parametrize("advice", ["demo[fast]", "helper"])
def test_the_advice_counts_where_the_modules_name_is_not_its_distributions(user, advice):
    code = f"""
try:
    import hlp
except ImportError as error:
    raise ImportError("python -m pip install '{advice}'") from error
"""
    user.house.add("helper", "1.0", more={"hlp.py": ""})
    for minor, cost in enumerate([1, 3]):
        extra = {"requires": ["helper; extra == 'fast'"], "metadata": "Provides-Extra: fast\n"}
        user.house.add("demo", f"1.{minor}", code + PLAIN.format(cost), **extra)
    done = user.bisect("1.0", "1.1")
    assert done.json["first_bad"] == "1.1" and advice in done.warnings()["also-installed"]


@pytest.mark.parametrize("lacking", ["import helper\n" + PLAIN, LATE.format("helper", "{}")], ids=["at once", "late"])
def test_middle_releases_that_forgot_to_declare_one_are_measured(user, lacking):
    user.house.add("helper", "1.0")
    user.house.history([PLAIN.format(1), lacking.format(1), lacking.format(3), PLAIN.format(3)])
    done = user.bisect("1.0", "1.3")
    assert (done.json["last_good"], done.json["first_bad"], done.json["untested"]) == ("1.1", "1.2", [])
    assert "helper" not in installed(done, "1.0") + installed(done, "1.3")
    assert len(done.events("confirmed")) <= 1


def test_what_a_middle_release_lacks_does_not_speed_up_the_others(user):
    user.house.add("helper", "1.0")
    optional = "import importlib.util\ndef cost():\n    return 1 if importlib.util.find_spec('helper') else 3\n"
    slow = [optional, optional, "import helper\n" + optional, *[optional] * 4]
    user.house.history([PLAIN.format(1), PLAIN.format(1), *slow])
    done = user.bisect("1.0", "1.8")
    assert (done.json["first_bad"], done.events("added")) == ("1.2", [])
    assert [one["version"] for one in done.json["untested"]] == ["1.4"]


@pytest.mark.parametrize("module", ["nowhere", "winreg", "latecomer"])
def test_nothing_is_installed_that_the_release_cannot_have_meant(user, index, module):
    user.house.add("winreg", "1.0", day="2019-01-01")
    user.house.add("latecomer", "1.0", day="2024-01-01")
    for minor in range(2):
        user.house.add("demo", f"1.{minor}", LATE.format(module, 1), day="2020-01-01")
    done = user.bisect("1.0", "1.1", sources=index.options)
    assert done.code == 4 and f"No module named '{module}'" in done.err


def test_a_lock_is_measured_as_it_is(user):
    user.house.add("helper", "1.0")
    user.house.history([LATE.format("helper", 1), LATE.format("helper", 3)])
    done = user.bisect(user.write("old.txt", "demo==1.0\n"), user.write("new.txt", "demo==1.1\n"))
    assert done.code == 4 and "No module named 'helper'" in done.err


IN_A_PACKAGE = '  File "/v/lib/python3.8/site-packages/demo/io.py", line 3, in <module>\n    import x\n'
IN_THE_SCRIPT = '  File "/home/me/work.py", line 1, in <module>\n    import x\n'
BY_NAME = (
    '  File "/usr/lib/python3.8/importlib/__init__.py", line 9, in f\n  File "<frozen importlib._bootstrap>", line 1\n'
)
NO_X = "ModuleNotFoundError: No module named 'x'\n"


@pytest.mark.parametrize(
    ("output", "module"),
    [
        (IN_THE_SCRIPT + IN_A_PACKAGE + NO_X, "x"),
        (IN_A_PACKAGE + BY_NAME + NO_X, "x"),
        (IN_A_PACKAGE + NO_X + IN_A_PACKAGE + "ImportError: Missing optional dependency\n", "x"),
        (IN_A_PACKAGE + IN_THE_SCRIPT + NO_X, ""),
        (IN_A_PACKAGE + NO_X + IN_THE_SCRIPT + "ValueError: no\n", ""),
        (IN_A_PACKAGE + NO_X.replace("'x'", "'demo.x'"), ""),
        (IN_A_PACKAGE + "ImportError: y is required. Use\n\n  python -m pip install 'y-z>=0.3'\n", "y-z"),
        (IN_A_PACKAGE + 'ImportError: Run `pip install -U "demo[a,b]"`.\n', "demo[a,b]"),
        (IN_A_PACKAGE + "ImportError: Try pip install y.\n", "y"),
        (IN_A_PACKAGE + "ImportError: Try pip install git+https://example.org/y\n", ""),
        (IN_A_PACKAGE + "ImportError: Try pip install -r requirements.txt\n", ""),
        (IN_A_PACKAGE + "ValueError: Try pip install y\n", ""),
        (IN_A_PACKAGE + NO_X + IN_A_PACKAGE + "ImportError: Try pip install y.\n", "x y"),
        (IN_A_PACKAGE + NO_X + IN_A_PACKAGE + "ImportError: Try pip install demo[a]\n", "demo[a] x"),
        ("", ""),
    ],
)
def test_only_a_packages_own_failed_import_names_a_module(output, module):
    assert missing_in(output) == module
