"""Whether a way back leaves the workload's result as the slow side has it."""

import re

from bisector.inquiry.explain.trials import Needed, Trials
from bisector.model.comparison import Compared, Difference
from bisector.model.explaining import RESULT, Variant
from bisector.model.metrics.printed import Printed


def same_result(trials: Trials, way: Variant) -> bool | None:
    """None where that cannot be told: nothing steady is returned or printed, or what differs may be a timing."""
    metric = trials.bisection.check.metric
    compared = None if trials.bisection.check.workload.suite else _compared(trials, way)
    if compared is None or not compared.parts:
        return None
    differing = {item.part for item in compared.differences if not _is_only_the_metric(metric.pattern, item)}
    of_the_metric = len(compared.differences) - len(differing)
    judged_timings = int(isinstance(metric, Printed) or bool(metric.pattern and not of_the_metric))
    timings = {item.part for item in compared.timings}
    if differing or len(timings) > judged_timings:
        with_itself = _compared(trials, trials.slow)
        if with_itself is None or with_itself.more:
            return None
        random = {item.part for item in (*with_itself.differences, *with_itself.timings)}
        may_be_the_metric = isinstance(metric, Printed) and not metric.choice.has_unit and len(differing) == 1
        if differing - random:
            return None if may_be_the_metric else False
        if len(timings - random) > (0 if timings & random else judged_timings):
            return None
    has_steady_parts = compared.parts > len(compared.differences)
    return True if has_steady_parts and not (compared.unread or compared.more) else None


def _compared(trials: Trials, other: Variant) -> Compared | None:
    block = trials.result_block(trials.slow, other)
    if block is None:
        raise Needed(trials.trial((trials.slow, other), RESULT))
    return next((outcome.compared for outcome in block.outcomes if outcome.compared), None)


def _is_only_the_metric(pattern: str, difference: Difference) -> bool:
    """The number that is being judged differs, of course. The rest of its line must not."""
    own, other = (re.sub(pattern, "", line.strip("'\"")) for line in (difference.own, difference.other))
    return bool(pattern) and own == other
