"""A process ends as Python would end it. That shows in a file that is shared."""

import pytest

pytestmark = pytest.mark.parametrize("means", ["overlay"])
HOLDS_A_FILE = "log = open('out/log', 'w')\nlog.write('ended')\n"
ENDS = "open('out/log', 'w').write('ended')"
ENDLESS = "import threading\nthreading.Thread(target=threading.Event().wait).start()\n"
ENDINGS = {
    "a script's open file": ("job.py", HOLDS_A_FILE),
    "a function's open file": ("job.py", f"{HOLDS_A_FILE}def workload(): log.closed"),
    "after an error": ("job.py", f"{HOLDS_A_FILE}1 / 0"),
    "an object's own end": ("job.py", f"import io\nclass Last:\n def __del__(_): io.{ENDS}\nlast = Last()"),
    "beside an endless thread": ("job.py", f"{ENDLESS}{HOLDS_A_FILE}def workload(): pass"),
    "finally, at the time-out": ("job.py", f"import time\ntry: time.sleep(999)\nfinally: {ENDS}"),
    "an exit function, at the time-out": (
        "job.py",
        f"import atexit, time\natexit.register(lambda: {ENDS})\ntime.sleep(999)",
    ),
    "a shell's trap, at the time-out": ("job.sh", "trap 'sleep 0.5; printf ended > out/log' EXIT\nsleep 999"),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_it_cleans_up(machine, ending):
    log, (name, source) = machine.put("out/log", ""), ENDINGS[ending]
    machine.share(log.parent)
    machine.block(source, name, sides=1, timeout=1.5 if "time-out" in ending else 60)
    assert log.read_text() == "ended"
