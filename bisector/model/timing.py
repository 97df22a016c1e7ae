"""What a check compares, as the result and the log name it."""

from bisector.model.metrics.printed import Printed
from bisector.model.question import Check, Timing


def timing_of(check: Check) -> Timing:
    workload, metric = check.workload, check.metric
    if workload.server:
        what = f"`{metric.choice.label}`" if isinstance(metric, Printed) else metric.pattern or "the time"
        return Timing("server", f"{what} of its client, {workload.name}")
    if check.plan.job:
        return Timing("step", check.plan.job.loop.label)
    if isinstance(metric, Printed):
        return Timing("printed", metric.choice.label)
    if metric.pattern:
        return Timing("printed", metric.pattern)
    if metric.ends_at_import:
        return Timing("import", workload.name)
    if workload.timing:
        return workload.timing
    return Timing("function", f"{workload.function}()") if workload.function else Timing("script", workload.name)
