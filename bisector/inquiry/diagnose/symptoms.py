"""From series of calls to findings. Each detector asks for more than a busy machine can fake."""

from collections.abc import Mapping

from bisector.inquiry.diagnose import counters, queueing, slowing
from bisector.model.events import Tried
from bisector.model.result import Finding

LONG, AGAIN, PACING = "long series", "long series, again", "pacing"


def needs_repeating(long: Tried) -> bool:
    """A slowdown over time is believed only once fresh processes show it too."""
    return bool(slowing.drift(long.series[0]) or slowing.subnormal_factor(long.series))


def find(experiments: Mapping[str, Tried], has_gpu: bool) -> tuple[Finding, ...]:
    long, again, pacing = (experiments[name].series if name in experiments else () for name in (LONG, AGAIN, PACING))
    if not long:
        return ()
    ran = experiments[LONG].ran
    found = (
        counters.cpu_fallback(long[0], has_gpu, ran.fell_back if ran else ""),
        queueing.asynchronous(long[0]),
        queueing.pacing(pacing),
        counters.recompilation(long[0]),
        counters.host_sync(long[0]),
        slowing.drift_finding(long[0], again[0]) if again else None,
        slowing.subnormals(long, again),
    )
    return tuple(finding for finding in found if finding)
