"""Two real processes that could reach each other. Each side knows its name from its PATH."""

import os
import socket
import sys

import pytest

from bisector.measure.block import BlockTask
from bisector.measure.session import Subject
from bisector.model.candidate import Environment
from bisector.model.metrics import metric_named
from bisector.model.question import Check
from tests.conftest import setting
from tests.measure.test_block import workload

ME = "import os, sys, time\nme = os.environ['PATH'].split(':')[0][-1]\n"
SAYS_WHOSE = "\ndef workload(): pass\nprint(open(path).read())"


@pytest.fixture
def block(tmp_path):
    for name in ("a", "b", "cwd"):
        (tmp_path / name).mkdir()
    for name in "ab":
        (tmp_path / name / "python").symlink_to(os.path.realpath(sys.executable))
    subjects = tuple(Subject(name, Environment("", str(tmp_path / name / "python"), "", "")) for name in "ab")

    def run(source, metric="time", **more):
        check = Check(workload(tmp_path / "cwd", ME + source), metric_named(metric))
        return BlockTask(0, check, "test", subjects, setting(tmp_path), **more)()

    return run


def kinds(result):
    return [contact.kind for contact in result.block.contacts]


@pytest.mark.parametrize(
    "source",
    [
        "open(path, 'w').write(me)",
        "os.system(f'printf {me} > {path}')",
        "os.path.exists(path) or open(path, 'w').write(me)",
        "import fcntl\nlock = open(path, 'ab', 0)\nfcntl.flock(lock, fcntl.LOCK_EX)\nlock.write(me.encode())",
    ],
    ids=["in Python", "natively", "only if it is missing", "under a lock"],
)
def test_each_side_has_its_own_file_and_they_still_take_turns(block, source):
    result = block(f"path = 'model.bin'\n{source}{SAYS_WHOSE}")
    assert result.output == {"a": "a\n", "b": "b\n"}
    assert result.block.interleaved


def test_a_coroutine_that_is_dropped_is_noticed(block):
    assert block("async def main(): pass\nmain()").block.outcomes[0].witnessed.never_awaited == "main"


@pytest.mark.slow
def test_what_only_one_can_hold(block):
    source = """import socket
port = socket.socket(socket.AF_UNIX)
while True:
    try: port.bind('\\0' + __file__[-30:]); break
    except OSError: time.sleep(0.1)"""
    result = block(f"{source}\ndef workload(): pass")
    assert kinds(result) == ["stall"]
    assert [outcome.status for outcome in result.block.outcomes] == ["ok", "ok"]


def test_a_side_does_not_use_the_others_server(block):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    source = f"import socket\ntry: server = socket.create_server(('127.0.0.1', {port}))\nexcept OSError: print('taken')"
    result = block(f"{source}\ndef workload(): pass")
    assert kinds(result) == ["port"]
    assert result.output == {"a": "", "b": ""}


def test_a_loader_does_not_get_ahead_while_the_other_side_is_timed(block):
    source = """import queue, threading
batches = queue.Queue(2)
def fill():
    while True: batches.put(time.sleep(0.04))
threading.Thread(target=fill, daemon=True).start()
def workload(): batches.get()"""
    result = block(source)
    assert kinds(result)[0] == "background"
    assert result.block.interleaved is False


def test_memory_counts_living_children_together(block):
    source = """import multiprocessing
def hold(ready):
    data = b'x' * (100 << 20)
    ready.release()
    time.sleep(999)
ready = multiprocessing.Semaphore(0)
for _ in range(3 if me == 'b' else 0):
    multiprocessing.Process(target=hold, args=[ready], daemon=True).start()
    ready.acquire()"""
    without, with_three = (outcome.memory >> 20 for outcome in block(source, "memory").block.outcomes)
    assert 290 < with_three - without < 340


@pytest.mark.parametrize(("of_b", "printed"), [("1.8 s", 1800), ("1.8 MB", None)])
def test_both_sides_numbers_are_in_one_unit(block, of_b, printed):
    source = f"print('took', '900 ms' if me == 'a' else '{of_b}')"
    outcomes = block(source, r"output:took ([\d.]+)").block.outcomes
    assert [outcome.printed for outcome in outcomes] == [900, printed]
