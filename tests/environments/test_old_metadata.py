"""Wheels whose requirements break today's rules."""

import pytest

from bisector.packages.old_metadata import mended_requirement
from tests.wheelhouse import costing


@pytest.mark.parametrize(
    ("line", "mended"),
    [
        ("zones (>=2011k)", "zones>=2011"),
        ("lib[a,b] >=1.9.* <3; extra == 'all'", "lib[a,b]>=1.9,<3; extra == 'all'"),
        ("lib (!=2.*, >=0.3dev-r5)", "lib!=2.*,>=0.3"),
        ("lib (>=tip)", "lib"),
        ("lib (>=1.0rc1)", "lib (>=1.0rc1)"),
    ],
)
def test_a_requirement_keeps_what_can_be_read_of_it(line, mended):
    assert mended_requirement(line) == mended


def test_the_package_and_a_dependency_may_both_have_one(user, index):
    user.house.add("zones", "2020")
    user.house.add("lib", "1", "import zones", requires=["zones (>=2011k)"])
    for minor, cost in enumerate([1, 3]):
        user.house.add("demo", f"1.{minor}", "import lib\n" + costing(cost), requires=["lib (>=0k)"])
    done = user.bisect("1.0", "1.1", sources=index.options)
    assert done.json["first_bad"] == "1.1", done.err
    assert "zones==2020" in (done.folder / "locks/1.0.txt").read_text()
