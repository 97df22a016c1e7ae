"""Work that is queued: calls that return early, and calls that hold each other up."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from bisector.model.measurement import Series
from bisector.model.result import Finding
from bisector.stats.blocks import quantile
from bisector.words import duration_text, times

NOTICEABLE = 3e-4
"""Seconds. Waiting for an idle device, or waking a thread, costs less."""
SLOWER_IN_A_BURST = 1.5
"""The least factor that counts. A virtual machine's speed alone can move by nearly this much."""
WARMUP_CALLS = 2
"""Left out, since compiling makes them return late."""
NEARLY_EVERY_CALL = 0.1
"""The quantile of the waits that is judged. Load delays some calls, while a queue delays them all."""
LEAST_WAIT_SHARE = 0.5
"""Of the time to return. With a shorter wait, a timer around the call is not far wrong."""
LEAST_ROUNDS = 2
"""One slow burst may be the machine's doing."""
SHORTEST_CALL = 1e-7
"""Seconds. A floor under divisors, since a time less its wait for a core can come out as zero."""


@dataclass(frozen=True)
class PacingMode:
    """One way to run the pacing experiment, and the names of the two series that each round of it records."""

    waits: bool
    """Whether each call's work is waited for before the next call."""
    spaced: str
    burst: str


WAITED = PacingMode(waits=True, spaced="spaced waited", burst="burst waited")
UNWAITED = PacingMode(waits=False, spaced="spaced unwaited", burst="burst unwaited")


def asynchronous(series: Series) -> Finding | None:
    start = min(WARMUP_CALLS, len(series.finished) - 1)
    returned, finished = series.returned[start:], series.finished[start:]
    waits = [end - back for back, end in zip(returned, finished, strict=True)]
    if quantile(waits, NEARLY_EVERY_CALL) < max(NOTICEABLE, LEAST_WAIT_SHARE * quantile(returned)):
        return None
    back, end = max(median(returned), SHORTEST_CALL), median(finished)
    return Finding(
        "async",
        round(end / back, 2),
        f"A call returns after {duration_text(back)}, but its work ends after {duration_text(end)}: "
        f"{times(end / back)} later. A timer around the call measures the queue.",
        "Wait before stopping the clock: block_until_ready in JAX, torch.cuda.synchronize in PyTorch, "
        "or fetch the result in TensorFlow.",
    )


def _late_median(values: Sequence[float]) -> float:
    """Of a burst's later half, by when a queue has filled."""
    return median(values[len(values) // 2 :])


def _paced(series: Sequence[Series], mode: PacingMode) -> tuple[float, float] | None:
    """The spaced and the back-to-back time, if the second is the longer in all rounds but one."""
    spaced = [median(item.finished) for item in series if item.name == mode.spaced]
    bursts = [item for item in series if item.name == mode.burst]
    slower_rounds = 0
    for alone, burst in zip(spaced, bursts, strict=True):
        if _late_median(burst.least) > max(SLOWER_IN_A_BURST * alone, alone + NOTICEABLE):
            slower_rounds += 1
    if slower_rounds < max(LEAST_ROUNDS, len(spaced) - 1):
        return None
    back_to_back = median(_late_median(burst.finished) for burst in bursts)
    return max(median(spaced), SHORTEST_CALL), back_to_back


def pacing(series: Sequence[Series]) -> Finding | None:
    waited = _paced(series, WAITED)
    found = waited or _paced(series, UNWAITED)
    if not found:
        return None
    spaced, burst = found
    cause = (
        "Waiting for the device does not remove this: look for throttling, a rate limit, or clean-up that runs "
        "between calls."
        if waited
        else "The gap goes once each call is waited for: spaced calls only hid their work in the pauses. "
        "The back-to-back time is the true cost."
    )
    message = (
        f"A call takes {duration_text(spaced)} after a pause and {duration_text(burst)} back to back: "
        f"{times(burst / spaced)}."
    )
    return Finding("pacing", round(burst / spaced, 2), message, cause)
