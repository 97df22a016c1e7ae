"""Which jobs take turns. One that would get on while it is held does not."""

import sys

import pytest

from bisector.measure.block import BlockTask
from bisector.measure.session import Subject
from bisector.model.candidate import Environment
from bisector.model.job import Job, Loop, Window
from bisector.model.plan import Plan
from bisector.model.question import Check, Workload
from tests.conftest import setting


@pytest.mark.parametrize(
    ("before", "step", "contact"),
    [
        ("pass", "print(time.time() - began)", None),
        ("threading.Thread(target=threading.Event().wait, daemon=True).start()", "pass", "helpers"),
        ("subprocess.Popen(['sleep', '99'])", "pass", "helpers"),
        ("pass", "if time.time() - began > 600: began = time.time()", "clock"),
        ("server = socket.create_server(('127.0.0.1', 0))", "pass", "port"),
    ],
)
def test_turns(tmp_path, before, step, contact):
    source = f"import socket, subprocess, threading, time; began = time.time()\n{before}\nfor _ in range(700):\n {step}"
    workload = Workload("w.py", str(tmp_path / "w.py"), "w.py", source, None, str(tmp_path))
    check = Check(workload, plan=Plan(job=Job(Loop(workload.path, 3), window=Window(5, 4, 10))))
    subjects = tuple(Subject(name, Environment("", sys.executable, "", "")) for name in "ab")
    block = BlockTask(0, check, "test", subjects, setting(tmp_path))().block
    assert (block.interleaved, [one.kind for one in block.contacts]) == (not contact, [contact] if contact else [])
    assert [(len(one.wall), one.calls_made, one.rounds) for one in block.outcomes] == [(4, 45, (700,))] * 2
