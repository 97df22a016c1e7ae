"""Whatever a call leaves unfinished is inside its span. Each case sleeps, so a span that misses it is far too short."""

import pytest

from bisector.probe.protocol import AWAIT, Finish, FirstCall, Loaded, Sample

NAP = 0.03
SET_UP = f"""import asyncio, functools, multiprocessing, multiprocessing.pool, subprocess, threading, time
from concurrent.futures import ThreadPoolExecutor
def nap(_=None): time.sleep({NAP})
def naps():
    yield nap()
async def later(): await asyncio.sleep({NAP})
async def stream():
    yield await later()
def started(running):
    running.start()
    return running
class Rows:
    left = 1
    def __next__(self):
        if not self.left: raise StopIteration
        self.left = nap()
class Query:
    def __await__(self): return later().__await__()
class Reference(Query):
    def future(self): pass
class Request(Query):
    send = throw = close = None.__eq__
loop, pool = asyncio.new_event_loop(), ThreadPoolExecutor(1)
"""


def spans(probe, source):
    assert isinstance(probe.load(SET_UP + source), Loaded)
    probe.ask(FirstCall())
    return [span.wall for span in probe.ask(Sample(samples=2, calls=1)).spans]


@pytest.mark.parametrize(
    "call",
    [
        "naps()",
        "map(nap, [1])",
        "Rows()",
        "later()",
        "stream()",
        "Reference()",
        "Request()",
        "loop.create_task(later())",
        "pool.submit(nap)",
        "{'rows': (1, [naps()])}",
        "[*range(99), naps()]",
        "(later() for _ in 'a')",
        "[pool.submit(int)] * 99 + [pool.submit(nap)]",
        "multiprocessing.pool.ThreadPool(1).apply_async(nap)",
        "started(threading.Thread(target=nap, daemon=True))",
        f"subprocess.Popen(['sleep', '{NAP}'])",
        "threading.Thread(target=nap).start()",
        "multiprocessing.Process(target=nap).start()",
        "pool.submit(nap) and None",
    ],
)
def test_a_call_is_timed_to_the_end_of_its_work(probe, call):
    assert min(spans(probe, f"workload = functools.partial(lambda: {call})")) > NAP / 3
    assert probe.ask(Finish()).calls.finished_by_us


def test_what_python_would_not_wait_for_is_left_alone(probe):
    source = """class Model:
    counter = iter(int, 1)
service = []
def workload():
    threading.Thread(target=time.sleep, args=[999], daemon=True).start()
    service or service.append(threading.Thread(target=time.sleep, args=[999]).start())
    return Model(), open('/dev/zero')
"""
    spans(probe, source)
    assert probe.ask(Finish()).calls.finished_by_us == ()


@pytest.mark.parametrize("call", ["Client()", "[Client()]", "connect()"])
def test_what_can_merely_be_awaited_is_a_plan(probe, call):
    source = f"""class Client:
    def __await__(self): raise ImportError("that needs a cluster")
async def connect(): return Client()
def workload(): return {call}
"""
    spans(probe, source)
    assert probe.ask(Finish()).calls.only_planned == AWAIT


def test_a_job_that_a_later_call_collects_may_overlap_it(probe):
    source = """gate, jobs = threading.Event(), [pool.submit(int)]
def workload():
    gate.set()
    jobs[-1].result()
    gate.clear()
    jobs.append(pool.submit(nap if len(jobs) == 1 else gate.wait))
"""
    assert len(spans(probe, source)) == 2  # waiting for a job that the next call releases would never end


def test_an_endless_iterator_is_named(probe):
    probe.load("import itertools\ndef workload(): return itertools.repeat(1)")
    assert "has no end" in probe.ask(FirstCall()).reason


@pytest.mark.parametrize(
    "source",
    [
        "pool.submit(nap)",
        "threading.Thread(target=nap).start()",
        "multiprocessing.Process(target=nap).start()",
        "import atexit; atexit.register(nap)",
    ],
)
def test_a_script_is_timed_until_python_would_exit(probe, source):
    probe.load(SET_UP.replace(str(NAP), "0.6") + source, function=None)
    assert probe.ask(FirstCall()).span.wall > 0.55


def digest(probe, returned):
    probe.load(f"def workload(): return {returned}")
    probe.ask(FirstCall(digest=True))
    return probe.ask(Finish()).process.returned


def test_a_lazy_result_is_compared_by_what_it_gives(start_probe):
    eager, lazy, nothing, opaque = (digest(start_probe(), text) for text in ("[1, 2]", "iter([1, 2])", "None", "len"))
    assert eager == lazy
    assert nothing == ("nothing",)
    assert opaque == ("a value",)


def test_an_import_starts_from_a_bare_interpreter(probe):
    source = "import sys\nprint(*{'json', 'typing', 're', 'socket', 'enum'} & set(sys.modules), end='.')\nimport json"
    probe.load(source, function=None, bare=True)
    probe.ask(FirstCall())
    probe.ask(Finish())
    assert probe.log.text == "."
