"""A script's own stopwatch waits for the card."""

import pytest

from bisector.measure.block import BlockTask
from bisector.model.question import Check
from tests.gpu.tasks import FOUR, SUBJECTS, on_the_gpu, workload, write

KERNEL = 0.15
LAUNCH = f"card.launch({KERNEL})"


def outcome(folder, source):
    check = Check(workload(folder, f"import card, datetime, time, timeit\n{source}"), as_posted=True)
    return BlockTask(0, check, "test", SUBJECTS[:1], on_the_gpu(folder))().block.outcomes[0]


@pytest.mark.parametrize(
    "source",
    [
        f"began = time.time(); {LAUNCH}; print(time.time() - began)",
        f"began = datetime.datetime.now(); {LAUNCH}; print(datetime.datetime.now() - began)",
        f"print(timeit.timeit(lambda: {LAUNCH}, number=1))",
        f"import threading\ndef timed(): card.use(); began = time.time(); {LAUNCH}; print(time.time() - began)\n"
        "threading.Thread(target=timed).start()",
        f"import watch; watch.show(lambda: {LAUNCH})",
    ],
)
def test_it_is_made_to_wait(tmp_path, this_machine, source):
    this_machine(FOUR)
    watch = "import time\ndef show(work):\n    a = time.time(); work(); print('took', time.time() - a, 's')\n"
    write(tmp_path, {"watch.py": watch})
    seen = outcome(tmp_path, source)
    assert seen.figures[0].values[0] > 0.9 * KERNEL
    assert seen.witnessed.clock_ran_ahead is True


def test_one_that_waits_by_itself_is_not_accused(tmp_path, this_machine):
    this_machine(FOUR)
    seen = outcome(tmp_path, f"began = time.time(); {LAUNCH}; card.synchronize(); print(time.time() - began)")
    assert seen.figures[0].values[0] > 0.9 * KERNEL
    assert seen.witnessed.clock_ran_ahead is False
