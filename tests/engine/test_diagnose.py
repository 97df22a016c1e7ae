import pytest


def diagnose(user, body, *words):
    user.house.history([1])
    user.write("work.py", f"import demo, time\n{body}")
    return user.measure("diagnose", "--workload", "work.py", *words)


def test_a_healthy_workload_and_a_sweep(user):
    done = diagnose(user, "N = 1\ndef workload():\n    time.sleep(0.005 * N)", "--sweep", "N=1,10,x", "--calls", "100")
    one, ten, broken = done.json["sweep"]
    assert done.code == 0
    assert done.json["findings"] == []
    assert ten["seconds"] > 3 * one["seconds"]
    assert "TypeError" in broken["reason"]
    assert "in workload\n    time.sleep(0.005 * N)" in (done.folder / "logs/1.0.log").read_text()
    assert "experiment" not in done.warnings()
    assert (done.folder / "plot.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow
def test_drift_that_flushing_subnormals_cures(user):
    """Many CPUs take no longer over a subnormal, so this one sleeps while its value is one."""
    body = "x = 1e-250\ndef workload():\n    global x\n    x = max(x * 0.9, 1e-315 * float('1'))\n"
    found = diagnose(user, body + "    if 0 < x < 2e-308: time.sleep(0.0003)").json["findings"]
    assert [(item["kind"], item["factor"] > 3) for item in found] == [("drift", True), ("subnormals", True)]


def test_pacing(user):
    body = "last = 0\ndef workload():\n    global last\n    time.sleep(0.02 if time.time() - last < 0.09 else 0.002)\n"
    [found] = diagnose(user, body + "    last = time.time()", "--calls", "10").json["findings"]
    assert found["kind"] == "pacing"
    assert found["factor"] > 3


def test_a_crash_leaves_its_output_and_says_where(user):
    done = diagnose(user, "def workload():\n    print('so far so good')\n    1 / 0")
    log = done.folder / "logs/1.0.log"
    assert done.code == 4 and str(log) in "".join(done.err.split())
    assert "so far so good" in log.read_text() and "Traceback" in log.read_text()
