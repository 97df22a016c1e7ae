"""The native functions in which a process is found, by sampling it from outside with py-spy."""

import contextlib
import re
import shutil
import signal
import subprocess
import sysconfig
import tempfile
import threading
from collections import Counter
from dataclasses import replace

from bisector.measure.session import Session
from bisector.measure.view.overlay import joining
from bisector.model.profile import Function, Profile, Symbol
from bisector.probe.protocol import Round, Trace

UNSAMPLED = 0.05
"""Seconds of calls that show how long one takes under no profiler."""
SAMPLED, ENOUGH_SAMPLES = (0.6, 2.0), 30
"""Seconds of a first try, and of a second if that has too few samples. Reading a large library takes py-spy a while."""
SAMPLES_A_SECOND = 200
"""py-spy falls behind at a higher rate, with native frames."""
LONGEST_DELAY = 2.5
"""Seconds. Unwinding a deep stack takes longer than the gap between samples, and can slow a call a hundredfold."""
WHILE_LETTING_GO = 0.1
"""Seconds of further calls, during which py-spy detaches."""
TIME_TO_WRITE = 2
"""Seconds that py-spy then gets for its file."""
LEAST_SAMPLES = 3
"""A function that was met once or twice may be there by chance."""
FRAME = re.compile(r"(.+?) \((.+)\)")
"""As py-spy writes one: the function, and its library or source file."""
IN_PYTHON = re.compile(r"\.i?py\)|\(<")
MOST_FUNCTIONS = 100
LONGEST_NAME = 200
"""Characters. The name of a C++ template can run to thousands."""


def with_native_frames(profile: Profile, opened: Session, each: float | None, fine_enough: float) -> Profile:
    """Sampling pauses the process, so the length of a call is taken from before, unless `each` gives it.

    A sample that stands for `fine_enough` seconds of a call needs no second try.
    """
    unsampled = Round(1, each=each) if each else opened.ask(Trace("nothing", UNSAMPLED))
    if unsampled is None:
        return replace(profile, note="the process ended before its native frames were sampled")
    for seconds in SAMPLED:
        stacks, note = _sample(opened, seconds)
        if note:
            return replace(profile, note=note)
        native, one_sample = native_shares(stacks, unsampled.each)
        if 0 < one_sample <= max(unsampled.each / ENOUGH_SAMPLES, fine_enough):
            break
    note = "" if one_sample else "py-spy took no sample of its native frames"
    return replace(
        profile, native=tuple(_function(*item) for item in native.items()), native_sample=one_sample, note=note
    )


def _function(frame: str, seconds: float) -> Function:
    found = FRAME.fullmatch(frame)
    return Function(Symbol(*found.groups()) if found else Symbol(frame), 1, seconds, seconds, code="native")


def _sample(opened: Session, seconds: float) -> tuple[str, str]:
    """The stacks, or why there are none."""
    program = shutil.which("py-spy", path=sysconfig.get_path("scripts")) or shutil.which("py-spy")
    pid = opened.probe.host_pid(opened.pid)
    if not program or not pid:
        return "", "py-spy cannot reach the process"
    # Before Python 3.11, py-spy finds no thread of a process whose mounts are not its own. So it joins the view, and
    # writes through a descriptor, since a path would lead into the layer.
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        command = [*joining(pid), program, "record", "--native", "--function", "--format=raw", f"--pid={pid}"]
        command += [f"--rate={SAMPLES_A_SECOND}", f"--output=/proc/self/fd/{output.fileno()}"]
        opened.send(Trace("nothing", seconds))
        with subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, pass_fds=[output.fileno()]
        ) as spy:
            cut_short = threading.Timer(seconds + LONGEST_DELAY, spy.kill)
            try:
                cut_short.start()
                reply = opened.receive(Round)
                cut_short.cancel()
                if spy.poll() == -signal.SIGKILL:
                    return "", "sampling its native frames took too long"
                # The worker is stopped between commands, and py-spy cannot let go of a stopped process.
                opened.send(Trace("nothing", WHILE_LETTING_GO))
                spy.send_signal(signal.SIGINT)
                opened.receive(Round)
                with contextlib.suppress(subprocess.TimeoutExpired):
                    spy.wait(TIME_TO_WRITE)
            finally:
                cut_short.cancel()
                spy.kill()
            complaint = spy.stderr.read().decode(errors="replace") if spy.stderr else ""
        if not reply or spy.returncode != 0:
            first_line = (complaint.strip().splitlines() or ["no samples"])[0]
            return "", f"py-spy could not attach: {first_line[:LONGEST_NAME]}"
        return output.read(), ""


def native_shares(stacks: str, each: float) -> tuple[dict[str, float], float]:
    """Share out one call's time by the innermost named frame of each sample. The native ones, and a sample's share."""
    counts: Counter[str] = Counter()
    for line in stacks.splitlines():
        stack, _, count = line.rpartition(" ")
        frames = [frame for frame in stack.split(";") if not frame.startswith("0x")]
        if frames and count.isdigit():
            counts[re.sub(r":\d+\)$", ")", frames[-1])[:LONGEST_NAME]] += int(count)
    common = (item for item in counts.most_common(MOST_FUNCTIONS) if item[1] >= LEAST_SAMPLES)
    one_sample = each / counts.total() if counts else 0.0
    return {name: count * one_sample for name, count in common if not IN_PYTHON.search(name)}, one_sample
