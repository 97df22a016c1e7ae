"""Scripts that time themselves, through the command line."""

import pytest

from tests.wheelhouse import PRINTED

STEPS = """
import demo, time
for step in range(5):
    time.sleep(demo.cost() / 500)
    print(f"step {step} loss {demo.cost() + step:.3f} time {2 * demo.cost() if step else 150:.1f} ms")
"""


def test_it_is_judged_on_what_it_prints_and_says_so(user):
    user.house.history([10, 10, 50, 50])
    user.write("work.py", STEPS)
    done = user.time("1.0", "1.3", "--no-profile")
    assert done.json["first_bad"] == "1.2"
    assert done.json["ratio"]["estimate"] == 5
    assert done.json["timed"] == {"kind": "printed", "label": "step # loss # time … ms"}
    assert done.err.index("the printed figure `step # loss # time … ms`") < done.err.index("built      1.2")
    assert user.call("report", done.folder).code == 0


def test_a_metric_that_is_given_keeps_its_meaning(user):
    user.house.history([10, 50])
    user.write("work.py", f"{STEPS}\nprint('cost', demo.cost())")
    done = user.measure("gate", "--workload", "work.py", "--baseline", "1.0", "--candidate", "1.1", *PRINTED)
    assert done.code == 1
    assert done.events("planned") == []


def test_the_figures_of_a_sweep_bear_their_sizes(user):
    user.house.history([1, 5])
    loop = "    began = time.time(); time.sleep(size * demo.cost() / 1e4); print(size, time.time() - began)"
    user.write("work.py", f"import demo, time\nfor size in (30, 200, 900):\n{loop}")
    result = user.time("1.0", "1.1", "--threshold", "100%", "--no-profile").json
    assert result["timed"]["label"] == "900 …"
    assert {"30 …", "200 …"} <= {other["label"] for other in result["also_timed"]}


@pytest.mark.parametrize("seconds", [0.2, 0.9], ids=["as quick", "slower too"])
def test_far_more_memory_is_said_whatever_the_time_does(user, seconds):
    work = "import time\ndef work():\n    held = b'x' * {}\n    time.sleep({})\n"
    user.house.history([work.format(1, 0.2), work.format(120_000_000, seconds)])
    user.write("work.py", "import demo\ndemo.work()")
    result = user.time("1.0", "1.1", "--threshold", "200%", "--no-profile").json
    [change] = result["other_changes"]
    assert change["metric"] == "memory" and change["factor"] > 3
    assert "higher in peak memory" in result["summary"]
