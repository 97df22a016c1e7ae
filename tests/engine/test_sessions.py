"""A pasted session with a line that only some versions can run."""

import pytest

from tests.passing.cases import GOOD, Case

OLD = "import time\nrows = [COST]\ndef work(): time.sleep(sum(rows))\n"
NEW = OLD + "blocks = 1\ndef grow():\n    rows.append(4 * rows[0])\n    return len(rows)\n"


def session(inputs):
    return f">>> import demo\n{inputs}\n>>> %timeit demo.work()\n"


def test_a_value_that_the_old_version_lacks_does_not_stop_the_search(user):
    user.house.history([0.002, 0.02], code=lambda cost: (NEW if cost > 0.01 else OLD).replace("COST", str(cost)))
    user.write("w.txt", session(">>> demo.blocks\n1"))
    done = user.time("1.0", "1.1", "--no-profile", "--threshold", "100%", workload="w.txt")
    assert done.json["first_bad"] == "1.1"
    assert "`demo.blocks` failed with 1.0 (AttributeError" in done.warnings()["left-out"]
    assert "flaky" not in done.warnings()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("inputs", "ends_in"),
    [
        (">>> demo.blocks\n1\n>>> demo.gone", "pass"),
        (">>> demo.grow()\n2", "left-out"),
        (">>> demo.grow()\nAttributeError: grow", "left-out"),
        (">>> demo.grwo()\nAttributeError: grwo", "pass"),
        (">>> demo.grow()", "exit 4"),
    ],
)
def test_no_verdict_comes_of_different_work(user, inputs, ends_in):
    ended, done = Case("", "", session(inputs), OLD, NEW, file="w.txt").gate(user, (GOOD, GOOD))
    assert ended == ends_in, done.err
