"""`--metric failure` and `--metric result`, with real wheels and processes."""

import pytest

CALLS = "import demo\ndef workload():\n    return demo.work()\n"


def shows_no_ratio(done):
    texts = [done.err, *((done.folder / name).read_text() for name in ("report.md", "bisect.log"))]
    return not any(word in text for text in texts for word in ("×", "95%", "slow", "threshold", "timeit"))


def test_an_import_that_fails_is_the_failure(user):
    user.house.history(["def work(): pass", "def work(): pass", "raise ValueError('bad <b>shape')"])
    user.write("work.py", CALLS)
    done = user.bisect("1.0", "1.2", metric=("--metric", "failure"))
    assert done.code == 0
    assert done.json["first_bad"] == "1.2"
    assert done.json["ratio"] is None
    assert done.json["observed"] == "ValueError: bad <b>shape"
    assert "bad &lt;b&gt;shape" in (done.folder / "report.html").read_text()
    assert shows_no_ratio(done)


def test_a_gate_on_what_a_script_prints(user):
    secret = "hunter2abc123"
    user.house.history([1.5, 1.6])
    user.write(
        "work.py",
        "import os, sys, time, demo\nprint(demo, object(), 'took', time.process_time())\n"
        "print(time.time(), file=sys.stderr)\nprint(os.environ['API_KEY'], demo.cost())\n",
    )
    ends = "--baseline", "1.0", "--candidate", "1.1"
    done = user.measure("gate", "--workload", "work.py", *ends, "--metric", "result", "--env", f"API_KEY={secret}")
    assert done.code == 1
    assert "printed line 2 is '${API_KEY} 1.6', and with 1.0 it is '${API_KEY} 1.5'." in done.json["summary"]
    assert "result-varies" not in done.warnings()
    assert "gives another result" in (done.folder / "junit.xml").read_text()
    assert not any(secret.encode() in path.read_bytes() for path in done.folder.rglob("*.*"))
    assert user.call("report", done.folder).code == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("metric", "bad", "says"),
    [
        (("failure", "--timeout", "3"), "import time\ndef work(): time.sleep(600)", "passed the time-out"),
        (("failure",), "import os\ndef work(): os.abort()", "killed by signal 6"),
        (("result",), "def work(): return {'w': [1.0, 2.5]}", "the result['w'][1] is 2.5"),
    ],
)
def test_a_dependency_between_two_locks(user, metric, bad, says):
    good = "def work(): return {'w': [1.0, 2.0]}"
    user.house.history([good, bad, bad], name="lib")
    user.house.history(["from lib import work"] * 2)
    user.write("work.py", CALLS)
    user.write("old.txt", "demo==1.0\nlib==1.0\n")
    user.write("new.txt", "demo==1.1\nlib==1.2\n")
    done = user.bisect("old.txt", "new.txt", metric=("--metric", *metric))
    assert done.json["culprit"] == {"package": "lib", "from": "1.0", "to": "1.1"}
    assert says in done.json["summary"]
