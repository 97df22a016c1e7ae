"""Building a candidate's venv."""

from tests.wheelhouse import PRINTED, costing


def test_a_release_that_assumes_setuptools_gets_it(user):
    user.house.add("setuptools", "60.0", module="pkg_resources")
    user.house.history([costing(1), "import pkg_resources\n" + costing(4)])
    done = user.measure("gate", "--workload", "work.py", "--baseline", "1.0", "--candidate", "1.1", *PRINTED)
    installed = {event["candidate"]: event["environment"]["installed"] for event in done.events("built")}
    assert [item["name"] for item in installed["1.0"]] == ["demo"]
    assert [item["name"] for item in installed["1.1"]] == ["demo", "setuptools"]
