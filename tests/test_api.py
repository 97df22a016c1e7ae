from pathlib import Path

import pytest

import bisector
from tests.wheelhouse import PRINTED


@pytest.fixture
def sources(user, monkeypatch):
    monkeypatch.chdir(user.home)
    monkeypatch.setenv("BISECTOR_CACHE_DIR", str(user.cache))
    return {"no_index": True, "find_links": user.house.folder}


def test_a_mapping_of_variables_reaches_the_workload(user, sources):
    """Release 2 is slow only with the variable set, so a gate that dropped it would pass."""
    user.house.add("demo", "1", "def cost(): return 1")
    user.house.add("demo", "2", "import os\ndef cost(): return int(os.environ.get('FACTOR') or 1)")
    judged = bisector.gate(
        Path("work.py"), "1", "2", env={"FACTOR": "3"}, metric=PRINTED[1], out=Path("here"), **sources
    )
    assert judged.verdict == "regression"
    assert judged.workloads[0].ratio.estimate == pytest.approx(3)
    assert judged.folder == str(user.home / "here")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda **more: bisector.run("work.py", 1.10, "1.12", **more), "--good: .* in quotes"),
        (lambda **more: bisector.gate("work.py", "1.0", 1.10, **more), "--candidate: .* in quotes"),
        (lambda **more: bisector.diagnose("work.py", 1.10, **more), "--version: .* in quotes"),
        (lambda **more: bisector.run(["work.py"], "1.0", "1.1", **more), "is not a workload"),
        (lambda **more: bisector.run("work.py", "1.0", "1.1", out=["a"], **more), "--out: .* Give a string"),
        (lambda **more: bisector.run("work.py", "1.0", "1.1", treshold=0.1, **more), "Did you mean threshold"),
        (lambda **more: bisector.run("work.py", "1.0", "1.1", sweep="N=1", **more), "has no option sweep"),
        (lambda **more: bisector.run("work.py", "1.0", "1.1", dry_run=True, **more), "has no option dry_run"),
    ],
)
def test_wrong_input_is_an_input_error(user, sources, call, message):
    with pytest.raises(bisector.InputError, match=message):
        call(**sources)
    assert not (user.home / "bisect-runs").exists()
