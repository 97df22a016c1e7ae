"""Building a candidate's venv."""

from tests.wheelhouse import PRINTED, costing


def test_a_release_that_assumes_setuptools_gets_it(user):
    user.house.add("setuptools", "60.0", module="pkg_resources")
    user.house.history([costing(1), "import pkg_resources\n" + costing(4)])
    done = user.measure("gate", "--workload", "work.py", "--baseline", "1.0", "--candidate", "1.1", *PRINTED)
    installed = {event["candidate"]: event["environment"]["installed"] for event in done.events("built")}
    assert [item["name"] for item in installed["1.0"]] == ["demo"]
    assert [item["name"] for item in installed["1.1"]] == ["demo", "setuptools"]


def test_a_dependency_that_is_built_again_under_its_version_is_installed_again(user):
    user.write("work.py", "import demo, lib\nprint('cost', demo.cost() * lib.cost())")
    user.write("old.txt", "demo==1.0\nlib==1.0\n")
    user.write("new.txt", "demo==1.1\nlib==1.1\n")
    for slow, level in (("lib", "demo"), ("demo", "lib")):
        user.house.history([1, 4], name=slow)
        user.house.history([1, 1], name=level)
        assert user.bisect("old.txt", "new.txt", "--no-latest").json["culprit"]["package"] == slow
