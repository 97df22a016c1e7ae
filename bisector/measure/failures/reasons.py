"""Says in the user's words how a process failed."""

import re
import signal

from bisector.measure.failures.exit_status import last_line
from bisector.measure.failures.missing import missing_in
from bisector.measure.gpu import causes
from bisector.measure.gpu.device import timed_out_with_device
from bisector.measure.transports import Started
from bisector.model.measurement import Outcome
from bisector.probe import protocol
from bisector.probe.protocol import Absent, CalledExit, Exited, Killed, Raised, Skipped, Stalled, TimedOut

OUT_OF_MEMORY = re.compile(r"MemoryError|out of memory|RESOURCE_EXHAUSTED|ResourceExhausted|bad_alloc", re.I)
DOING = {"import": "importing", "setup": "setting up", "call": "running"}
LONGEST_REASON = 400
"""Characters. The whole output is in the run folder's logs/."""
LAST_OUTPUT = 4000
"""Characters at the end of the output, in which a framework names what it could not load before it fails."""


class Lost:
    """The probe itself has gone."""


Failure = protocol.Failure | Lost


def failed_outcome(
    candidate: str, failure: Failure, output: str, probe: Started, timeout: float, on_gpu: bool
) -> Outcome:
    match failure:
        case TimedOut(phase, stuck):
            outcome = Outcome(
                candidate, "timeout", f"passed the time-out of {timeout:g} s while {DOING[phase]}", phase, stuck
            )
            return timed_out_with_device(outcome, failure, output) if on_gpu else outcome
        case Killed() | Lost() if probe.out_of_memory():
            return Outcome(candidate, "out-of-memory", "killed for running out of memory")
        case Absent(reason):
            return Outcome(candidate, "crashed", reason, not_run="absent")

    reason = " ".join(_reason(failure, output).split()).rstrip(": ")[:LONGEST_REASON]
    if isinstance(failure, Skipped):
        return Outcome(candidate, "crashed", reason, not_run="skipped")
    # On the CPU, TensorFlow logs the CUDA libraries that it lacks every time, so there the output shows nothing.
    if cause := causes.named_in(reason) or (on_gpu and causes.named_in(output[-LAST_OUTPUT:])):
        reason = f"it cannot run on this machine's GPU ({cause}): {reason}"
    if OUT_OF_MEMORY.search(reason):
        return Outcome(candidate, "out-of-memory", reason)
    line = failure.line if isinstance(failure, Raised) else 0
    return Outcome(candidate, "crashed", reason, missing=missing_in(output), line=line)


def _reason(failure: Failure, output: str) -> str:
    match failure:
        case Raised(reason):
            return reason
        case Skipped(reason):
            return f"skipped: {reason}"
        case CalledExit(argument):
            return f"called sys.exit({argument}): {last_line(output)}"
        case Killed(number):
            hint = " (often for lack of memory)" if number == signal.SIGKILL else ""
            return f"killed by signal {number}, {signal.strsignal(number)}{hint}"
        case Stalled():
            return "waited for the other side's process"
        case Exited(status):
            return f"exited with status {status}: {last_line(output)}"
        case _:
            return f"the probe ended without an answer: {last_line(output)}"
