"""Scripts that time themselves, through the command line."""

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
