import subprocess
from xml.etree import ElementTree

import bisector
from tests.inquiry.pretend import warnings_of
from tests.wheelhouse import PRINTED

SETTINGS = """[tool.bisector]
metric = 'output:cost (\\S+)'
workloads = [{ file = "work.py", name = "strict" }, { file = "work.py", name = "<lax>", threshold = "50%" }]
"""


def test_a_failure_with_its_culprit_and_its_reports(user):
    user.house.history([1, 1, 1.2, 1.2])
    user.write("pyproject.toml", SETTINGS)
    words = "--baseline", "1.0", "--candidate", "latest", "--bisect", "--junit", "out/junit.xml"
    done = user.measure("gate", *words, GITHUB_STEP_SUMMARY=str(user.home / "summary"), GITHUB_ACTIONS="true")
    strict, lax = done.json["workloads"]
    assert done.code == 1
    assert done.json["verdict"] == "regression"
    assert lax["verdict"] == "no_regression"
    assert strict["name"] == "strict"
    assert strict["ratio"]["estimate"] == 1.2
    assert strict["bisection"]["first_bad"] == "1.2"
    cases = ElementTree.parse(user.home / "out/junit.xml").iter("testcase")
    assert [(case.get("name"), case[0].tag) for case in cases] == [("strict", "failure"), ("<lax>", "system-out")]
    assert "&lt;lax&gt;" in (user.home / "summary").read_text()
    assert "\n::error title=bisector gate::Fail" in done.err


def test_a_lock_file_at_a_git_ref(user):
    user.house.history([1, 1.01])
    user.write("requirements.txt", "demo==1.0")
    for line in ("init -q", "add requirements.txt", "-c user.name=a -c user.email=a@example.org commit -qm lock"):
        subprocess.run(["git", *line.split()], cwd=user.home, check=True)
    user.write("requirements.txt", "demo==1.1")
    ends = "--baseline", "HEAD:requirements.txt", "--candidate", "requirements.txt"
    done = user.measure("gate", "--workload", "work.py", *PRINTED, *ends)
    assert done.code == 0
    assert done.json["workloads"][0]["ratio"]["estimate"] == 1.01
    assert done.warnings() == {}


def test_it_cannot_tell_or_cannot_run(user):
    user.house.history([1, 1, "raise ImportError"])
    gate = "gate", "--workload", "work.py", *PRINTED, "--baseline", "1.0", "--candidate"
    assert user.measure(*gate, "1.1", "--budget", "1ms").code == 3
    done = user.measure(*gate, "1.1", "--budget", "1ms", "--inconclusive", "pass")
    assert done.code == 0
    assert done.json["verdict"] == "inconclusive"
    assert "The budget ended" in done.warnings()["budget"]
    assert user.measure(*gate, "1.2").code == 4


def test_the_python_interface(user, monkeypatch, capsys):
    user.house.history([1, 3])
    user.house.add("helper", "1")
    monkeypatch.chdir(user.home)
    monkeypatch.setenv("BISECTOR_CACHE_DIR", str(user.cache))
    sources = {"no_index": True, "find_links": user.house.folder}
    found = bisector.run("work.py", "1.0", "1.1", metric=PRINTED[1], **sources)
    assert type(found) is bisector.RunResult
    assert found.first_bad == "1.1"
    assert found.ratio.estimate == 3
    assert (user.home / found.folder / "report.md").exists()
    against_itself = bisector.gate("work.py", "1.1", "1.1", metric=PRINTED[1], **sources)
    assert against_itself.verdict == "no_regression"
    assert "No upgrade was measured" in warnings_of(against_itself)["same-environment"]
    assert bisector.diagnose("work.py", **sources).findings == ()
    assert capsys.readouterr() == ("", "")
    user.write("work.py", "import demo, helper\nprint('cost', demo.cost())")
    bisector.run("work.py", "1.0", "1.1", metric=PRINTED[1], **sources)
    assert "also installing: helper" in capsys.readouterr().err
    assert all(getattr(bisector, name) for name in bisector.__all__)
