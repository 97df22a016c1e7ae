import time

import pytest

from bisector.activity import Activity
from bisector.cli import progress
from bisector.engine.progress import SearchProgress
from tests.conftest import wait_until


def test_without_a_terminal_a_silence_is_broken_by_a_plain_line(monkeypatch, capsys):
    monkeypatch.setattr(progress, "LONGEST_SILENCE", 0.0)
    monkeypatch.setattr(progress, "LOOK_AT_THE_CLOCK", 0.01)
    activity, said = Activity(), []
    with progress.Progress(time.monotonic()) as shown, activity.doing("trying the imports of 1.3"):
        shown.searching(SearchProgress("glance: 1.3", False, ("1.0", "1.6"), 6, 1200.0, "to the answer"))
        shown.watch(activity)
        wait_until(lambda: said.append(capsys.readouterr().err) or "".join(said).endswith("\n"))
    [line] = "".join(said).splitlines()
    expected = "working    trying the imports of 1.3; range left: 1.0 to 1.6, 6 suspects; about 20 min to the answer"
    assert line.partition("] ")[2] == expected


@pytest.mark.parametrize(("age", "shown"), [(0, "; about 26 s left"), (20, "; about 6 s left"), (30, "")])
def test_the_time_left_counts_down_within_a_block(age, shown):
    assert progress._time_left(SearchProgress("confirm", True, ("1.0", "1.1"), 1, 26.0, "left"), age) == shown
