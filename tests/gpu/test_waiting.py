"""Work that a library with no adapter has queued is waited for, through the driver."""

import time

import pytest

from bisector.measure.profile import ProfileTask
from bisector.measure.starting import session
from bisector.model.question import Check
from bisector.probe.protocol import FirstCall, Loaded, Observe, Sample, Watch
from tests.gpu.tasks import FOUR, SUBJECTS, driver_notes, on_the_gpu, outcome, workload

KERNEL = 0.15
"""Seconds. A launch that is not waited for takes a thousandth of this, and a busy machine only adds time."""
WAITED = 0.9 * KERNEL
OWN_CONTEXT = "card.is_available(); card.driver.cuCtxCreate_v2(ctypes.byref(ctypes.c_void_p()), 0, {})"
LAUNCHES = {
    "first device": ("card.use()", f"card.launch({KERNEL})"),
    "second device, which is not the current one": ("card.use()", f"card.launch({KERNEL}, 1); card.use(0)"),
    "context of its own": (OWN_CONTEXT.format(1), f"card.launch({KERNEL}, None)"),
    "context below another": (
        f"{OWN_CONTEXT.format(0)}; {OWN_CONTEXT.format(1)}; top = ctypes.c_void_p()",
        f"card.driver.cuCtxPopCurrent_v2(ctypes.byref(top)); card.launch({KERNEL}, None); "
        "card.driver.cuCtxPushCurrent_v2(top)",
    ),
    "thread": ("", f"thread = threading.Thread(target=card.launch, args=({KERNEL},)); thread.start(); thread.join()"),
}


def function(set_up, call):
    return f"import card, ctypes, threading\n{set_up}\ndef workload():\n    {call}\n"


def first_and_later_call(folder, source):
    work = workload(folder, source)
    with session(SUBJECTS[0], on_the_gpu(folder), work) as opened:
        opened.load(work)
        opened.receive(Loaded)
        first, later = opened.ask(FirstCall()), opened.ask(Sample(samples=1, calls=1))
        assert not opened.failure, opened.log
        return first.span.wall, later.spans[0].wall


@pytest.fixture(autouse=True)
def four_cards(this_machine):
    this_machine(FOUR)


@pytest.mark.parametrize("where", LAUNCHES)
def test_a_function_is_timed_to_the_end_of_its_kernels(tmp_path, where):
    assert min(first_and_later_call(tmp_path, function(*LAUNCHES[where]))) > WAITED


@pytest.mark.parametrize("where", ["second device, which is not the current one", "thread"])
def test_with_a_driver_that_has_only_the_plainest_calls(tmp_path, monkeypatch, standins, where):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(standins / "plain"))
    assert min(first_and_later_call(tmp_path, function(*LAUNCHES[where]))) > WAITED


def test_a_driver_that_the_first_call_loads(tmp_path):
    assert min(first_and_later_call(tmp_path, f"def workload():\n    import card\n    card.launch({KERNEL})")) > WAITED


def test_a_script_is_timed_to_the_end_of_its_kernels(tmp_path):
    assert min(outcome(tmp_path, f"import card\ncard.launch({KERNEL}, 2)").wall) > WAITED


def test_a_script_that_launches_as_it_exits(tmp_path):
    assert min(outcome(tmp_path, f"import atexit, card\natexit.register(card.launch, {KERNEL})").wall) > WAITED


@pytest.mark.parametrize("source", [function(*LAUNCHES["first device"]), f"import card\ncard.launch({KERNEL})"])
def test_a_profile_shows_the_wait(tmp_path, monkeypatch, source):
    monkeypatch.setattr("shutil.which", lambda *_, **__: None)
    found = ProfileTask(SUBJECTS[0], Check(workload(tmp_path, source)), on_the_gpu(tmp_path))()
    assert {item.symbol.name: item.own for item in found.functions}["(waiting for the work to end)"] > KERNEL / 3


def test_diagnose_tells_the_return_from_the_end(tmp_path):
    work = workload(tmp_path, f"def workload():\n    import card\n    card.launch({KERNEL})")
    with session(SUBJECTS[0], on_the_gpu(tmp_path), work) as opened:
        opened.load(work, Watch(counters=True))
        opened.receive(Loaded)
        calls = opened.ask(Observe(3)).calls
    assert min(call.returned for call in calls) < WAITED < min(call.finished for call in calls)


def test_the_work_of_the_set_up_has_ended_before_the_first_call(tmp_path):
    work = workload(tmp_path, function(f"card.launch({KERNEL})", "pass"))
    with session(SUBJECTS[0], on_the_gpu(tmp_path), work) as opened:
        opened.load(work)
        opened.receive(Loaded)
        now = time.monotonic()
    [(_, _, _, end)] = driver_notes(tmp_path, "launches")
    assert end <= now


@pytest.mark.parametrize("set_up", ["card.use(1); card.use(0)", f"card.use(0); {OWN_CONTEXT.format(1)}"])
def test_waiting_leaves_the_workloads_contexts_as_they_were(tmp_path, set_up):
    state = """
def state():
    current = ctypes.c_void_p()
    card.driver.cuCtxGetCurrent(ctypes.byref(current))
    return current.value, [card.driver.standinPrimaryUsers(device) for device in range(4)]
before = state()"""
    first_and_later_call(tmp_path, function(set_up + state, "assert state() == before"))


@pytest.mark.parametrize(
    ("set_up", "still_so", "cards"),
    [
        ("", "'libcuda' not in open('/proc/self/maps').read()", []),
        ("import card, ctypes", "card.driver.cuDeviceGetCount(ctypes.byref(ctypes.c_int())) == 3  # not started", []),
        ("import card; card.is_available()", "True", []),
        ("import card; card.use(2)", "True", [2]),
    ],
)
def test_we_never_load_or_start_the_driver_or_make_a_context(tmp_path, set_up, still_so, cards):
    first_and_later_call(tmp_path, f"{set_up}\ndef workload():\n    assert {still_so}")
    assert [card for card, _ in driver_notes(tmp_path, "contexts")] == cards


@pytest.mark.parametrize("source", ["import card\ncard.launch(-1)", function("", "card.launch(-1, 1); card.use(0)")])
def test_queued_work_that_fails_is_a_crash(tmp_path, source):
    found = outcome(tmp_path, source)
    assert found.status == "crashed"
    assert "its work on the GPU failed: an illegal memory access was encountered (CUDA error 700)" in found.reason


def test_a_context_that_the_workload_has_destroyed_is_no_failure(tmp_path):
    source = "import card\ncard.use()\ncard.driver.cuDevicePrimaryCtxRelease(0)"
    assert outcome(tmp_path, source).status == "ok"


@pytest.mark.parametrize(("where", "is_its_own"), [("first device", False), ("context of its own", True)])
def test_a_context_of_its_own_is_noted_since_it_may_have_others(tmp_path, where, is_its_own):
    script = "import card, ctypes\n" + "\n".join(LAUNCHES[where])
    assert outcome(tmp_path, script).witnessed.own_context == is_its_own
