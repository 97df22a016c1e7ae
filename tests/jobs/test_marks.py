"""A package's loop is found again in other versions, and one step stays the same work."""

import pytest

from bisector.probe.jobs.marks import MARK, Marks
from bisector.probe.protocol import Loop

FOUND = Loop("lib/train.py", 2, "for update in updates:", "fit", "work", rounds=2)


def steps(tmp_path, files, run):
    for name, text in files.items():
        (tmp_path / "site-packages/lib").mkdir(parents=True, exist_ok=True)
        (tmp_path / "site-packages/lib" / name).write_text(text)
    marked = []
    names = {MARK: marked.append, "work": lambda: None, "updates": range(10)}
    exec(Marks(FOUND).compile(files[run], str(tmp_path / "site-packages/lib" / run)), names)
    names["fit"]()
    return sum(1 / rounds for rounds in marked)


@pytest.mark.parametrize(
    "loop",
    [
        "for update in updates:\n  for part in 'ab': work()",
        "for update in updates:\n  for part in 'abcdef': work(); work()",
        "for update in updates:\n  pass",
        "for part in range(20):\n  work()",
        "for part in range(20):\n  work()\n  work()",
        "[work() for part in range(20)]",
    ],
)
@pytest.mark.parametrize("file", ["train.py", "moved.py"])
def test_ten_updates_are_ten_steps(tmp_path, loop, file):
    others = "def evaluate():\n for row in updates: work()\n"
    assert steps(tmp_path, {file: f"{others}def fit():\n {loop}\n evaluate()"}, file) == 10


def test_a_version_with_no_such_loop_says_so(tmp_path):
    twice = "def other():\n for row in rows: work()\n"
    with pytest.raises(LookupError, match=r"no loop that calls work.*--step"):
        steps(tmp_path, {"train.py": "def fit(): pass", "one.py": twice, "two.py": twice}, "train.py")
