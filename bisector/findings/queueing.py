"""Work that is queued: calls that return early, and calls that hold each other up."""

from collections.abc import Sequence
from statistics import median

from bisector.model.measurement import Series
from bisector.model.result import Finding
from bisector.stats.blocks import quantile
from bisector.words import duration_text, times

NOTICEABLE = 3e-4
"""Seconds. Waiting for an idle device, or waking a thread, costs less."""
PACING = 1.5


def asynchronous(series: Series) -> Finding | None:
    start = min(2, len(series.finished) - 1)
    returned, finished = series.returned[start:], series.finished[start:]
    waited = quantile([end - back for back, end in zip(returned, finished, strict=True)], 0.1)
    if waited < max(NOTICEABLE, quantile(returned) / 2):
        return None
    back, end = max(median(returned), 1e-7), median(finished)
    return Finding(
        "async",
        round(end / back, 2),
        f"A call returns after {duration_text(back)}, but its work ends after {duration_text(end)}: "
        f"{times(end / back)} later. A timer around the call measures the queue.",
        "Wait before stopping the clock: block_until_ready in JAX, torch.cuda.synchronize in PyTorch, "
        "or fetch the result in TensorFlow.",
    )


def _paced(series: Sequence[Series], mode: str) -> tuple[float, float] | None:
    """The spaced and the back-to-back time, if the second is the longer in all rounds but one."""
    spaced = [median(item.finished) for item in series if item.name.startswith(f"spaced {mode}")]
    bursts = [item for item in series if item.name.startswith(f"burst {mode}")]
    late = [slice(len(item.least) // 2, None) for item in bursts]
    least = [median(item.least[part]) for item, part in zip(bursts, late, strict=True)]
    slower = sum(burst > max(PACING * alone, alone + NOTICEABLE) for alone, burst in zip(spaced, least, strict=True))
    if slower < max(2, len(spaced) - 1):
        return None
    return max(median(spaced), 1e-7), median(
        median(item.finished[part]) for item, part in zip(bursts, late, strict=True)
    )


def pacing(series: Sequence[Series]) -> Finding | None:
    waited = _paced(series, "waited")
    if not (found := waited or _paced(series, "unwaited")):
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
