"""Says in the user's words how a process failed."""

import re
import signal
from typing import Any

from bisector.measure.gpu import causes
from bisector.measure.transports import Started
from bisector.model.measurement import Outcome

OUT_OF_MEMORY = re.compile(r"MemoryError|out of memory|RESOURCE_EXHAUSTED|ResourceExhausted|bad_alloc", re.I)
DOING = {"import": "importing", "setup": "setting up", "call": "running"}
LONGEST_REASON = 400
"""Characters. The whole output is in the run folder's logs/."""
LAST_OUTPUT = 4000
"""Characters at the end of the output, in which a framework names what it could not load before it fails."""


def failed_outcome(
    candidate: str, reply: dict[str, Any], output: str, probe: Started, timeout: float, on_gpu: bool
) -> Outcome:
    """`reply` is the probe's last, which has a `status`."""
    if reply["status"] == "timeout":
        reason = f"passed the time-out of {timeout:g} s while {DOING[reply['phase']]}"
        return Outcome(candidate, "timeout", reason, reply["phase"], reply["stuck"])
    if reply["status"] in ("killed", "lost") and probe.out_of_memory():
        return Outcome(candidate, "out-of-memory", "killed for running out of memory")

    reason = " ".join(_reason(reply, output).split()).rstrip(": ")[:LONGEST_REASON]
    # On the CPU, TensorFlow logs the CUDA libraries that it lacks every time, so there the output shows nothing.
    if cause := causes.named_in(reason) or (on_gpu and causes.named_in(output[-LAST_OUTPUT:])):
        reason = f"it cannot run on this machine's GPU ({cause}): {reason}"
    return Outcome(candidate, "out-of-memory" if OUT_OF_MEMORY.search(reason) else "crashed", reason)


def _reason(reply: dict[str, Any], output: str) -> str:
    last_words = next((line for line in reversed(output.splitlines()) if line.strip()), "")
    match reply["status"]:
        case "raised" if "sys.exit" in reply["reason"]:
            return f"{reply['reason']}: {last_words}"
        case "raised":
            return str(reply["reason"])
        case "killed":
            hint = " (often for lack of memory)" if reply["signal"] == signal.SIGKILL else ""
            return f"killed by signal {reply['signal']}, {signal.strsignal(reply['signal'])}{hint}"
        case "stalled":
            return "waited for the other side's process"
        case "exited":
            return f"exited with status {reply['code']}: {last_words}"
        case _:
            return f"the probe ended without an answer: {last_words}"
