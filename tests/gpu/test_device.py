"""Where a process did its work, also when a child did it, or when it never ended."""

import pytest

from tests.gpu.machines import CARD_MODULE, uuid
from tests.gpu.tasks import FOUR, on_the_gpu, outcome

TOO_OLD = "import sys; print('CUDA driver version is insufficient for CUDA runtime version', file=sys.stderr)\n"
CAUSE = "the driver is too old for this build"
HANG = "import time; time.sleep(999)\n"
LINGER = "import time; time.sleep(2)\n"
"""Long enough for several looks at a child."""
IN_A_THREADS_OWN_CONTEXT = """import card, ctypes, threading
card.is_available()
threading.Thread(target=card.driver.cuCtxCreate_v2, args=(ctypes.byref(ctypes.c_void_p()), 0, 0)).start()
"""


def in_a_child(source):
    return f"import subprocess, sys\nsubprocess.run([sys.executable, '-c', {source!r}], check=True)\n"


@pytest.mark.parametrize(
    ("source", "device", "fell_back"),
    [
        ("pass", None, ""),
        ("import card; card.is_available()", None, ""),
        ("import card; card.launch(0)", "gpu", ""),
        (IN_A_THREADS_OWN_CONTEXT, "gpu", ""),
        (TOO_OLD, "cpu", CAUSE),
        (TOO_OLD + "import card; card.launch(0)", "gpu", ""),
        (TOO_OLD + "import os; os.environ['CUDA_VISIBLE_DEVICES'] = '-1'", None, ""),
        (in_a_child("import card; card.launch(0)\n" + LINGER), "gpu", ""),
        (in_a_child(TOO_OLD), "cpu", CAUSE),
    ],
)
def test_the_device_of_a_process_with_no_framework(this_machine, tmp_path, source, device, fell_back):
    this_machine(FOUR)
    found = outcome(tmp_path, source)
    assert found.status == "ok"
    assert found.device == device
    assert found.fell_back == fell_back


@pytest.mark.parametrize(
    ("source", "device"),
    [("import card; card.launch(0)\n", "gpu"), (TOO_OLD + "import card; card.is_available()\n", "cpu")],
)
def test_a_childs_device_under_wsl(this_machine, tmp_path, source, device):
    this_machine(FOUR, wsl=True)
    assert outcome(tmp_path, in_a_child(source + LINGER)).device == device


@pytest.mark.parametrize("driver", ["", "plain"])
def test_the_cards_that_it_used_are_named(this_machine, tmp_path, monkeypatch, standins, driver):
    this_machine(FOUR)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,1,0")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(standins / driver))
    assert outcome(tmp_path, "import card; card.use(0); card.use(2)").cards == (uuid(3), uuid(0))


@pytest.mark.parametrize(
    ("source", "device", "fell_back"),
    [
        ("import card; card.is_available()\n" + HANG, "cpu", ""),
        ("import card; card.launch(999)", None, ""),
        (in_a_child("import card; card.use()\n" + HANG), None, ""),
        (TOO_OLD + "import card; card.use()\n" + HANG, "cpu", CAUSE),
    ],
)
def test_the_device_of_a_process_that_timed_out(this_machine, tmp_path, monkeypatch, source, device, fell_back):
    monkeypatch.setattr("bisector.measure.session.TIME_TO_EXIT_IF_IT_SHARES", 0.2)  # the driver ignores Ctrl-C
    this_machine(FOUR)
    found = outcome(tmp_path, source, setting=on_the_gpu(tmp_path, timeout=2))
    assert found.status == "timeout"
    assert found.device == device
    assert found.fell_back == fell_back


def release(body):
    return f"{CARD_MODULE}\ndef cost():\n    import sys, time\n    {body}\n"


@pytest.mark.parametrize(
    ("body", "code", "words"),
    [
        (f"{TOO_OLD.strip()}; time.sleep(999)", 4, f"while running on the CPU, because {CAUSE}"),
        ("launch(999)", 1, "regression"),
    ],
)
@pytest.mark.slow
def test_a_time_out_is_slow_only_on_the_gpu(user, users_machine, body, code, words):
    users_machine("H100, driver 580")
    user.house.history([release("launch(0.01)"), release(body)])
    user.write("work.py", "import demo\ndemo.cost()")
    sides = "--baseline", "1.0", "--candidate", "1.1"
    done = user.measure("gate", "--workload", "work.py", *sides, "--timeout", "2")
    assert done.code == code, done.err
    assert words in done.out + done.err


@pytest.mark.slow
def test_the_search_steps_around_a_release_that_timed_out_on_the_cpu(user, users_machine):
    users_machine("H100, driver 580")
    quick, slow = release("launch(0.02)"), release("launch(0.2)")
    user.house.history([quick, release("time.sleep(999)"), quick, slow])
    user.write("work.py", "import demo\ndemo.cost()")
    result = user.time("1.0", "1.3", "--timeout", "2", "--threshold", "100%", "--no-profile").json
    [untested] = result["untested"]
    assert result["first_bad"] == "1.3"
    assert "had not used the GPU" in untested["reason"]
