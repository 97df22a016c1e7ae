"""Work that is done ahead stands still while something is timed."""

import sys

import psutil
import pytest

from bisector import spare_time
from bisector.activity import Activity, Cancelled
from bisector.spare_time import Spare
from tests.conftest import wait_until

WAITS = (
    "import os, sys, time\nopen('pid', 'w').write(str(os.getpid()))\nwhile not os.path.exists('go'): time.sleep(0.01)"
)


@pytest.fixture
def ahead(tmp_path):
    """An activity, its piece of spare work, that work's future, and its tool, which has just lost its time."""
    activity, spare, pid = Activity(), Spare(), tmp_path / "pid"

    def work():
        with activity.doing("building"):
            return activity.run([sys.executable, "-c", WAITS], {}, tmp_path)

    with activity.spare_time.given():
        future = activity.start(work, spare=spare)
        wait_until(lambda: pid.exists() and pid.read_text())
    yield activity, spare, future, psutil.Process(int(pid.read_text()))
    activity.stop()


def test_it_stands_still_until_it_is_given_time(ahead, tmp_path):
    activity, _, future, tool = ahead
    wait_until(lambda: tool.status() == psutil.STATUS_STOPPED and not activity.tasks[0].is_going_on)
    (tmp_path / "go").touch()
    assert not future.done()
    with activity.spare_time.given():
        assert future.result(60) == (0, "")


@pytest.mark.parametrize("end", [lambda activity, spare: activity.spare_time.drop(spare), lambda it, _: it.stop()])
def test_work_that_is_not_wanted_leaves_no_process(ahead, end):
    activity, spare, future, tool = ahead
    end(activity, spare)
    assert isinstance(future.exception(60), Cancelled)
    assert not tool.is_running()


def test_it_is_dropped_after_a_long_pause(monkeypatch):
    monkeypatch.setattr(spare_time, "LONGEST_PAUSE", 0.01)
    assert isinstance(Activity().start(lambda: "done", spare=Spare()).exception(60), Cancelled)


def test_other_work_goes_on():
    assert Activity().start(lambda: "done").result(60) == "done"
