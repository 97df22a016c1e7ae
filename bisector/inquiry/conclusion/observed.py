"""What the bad end does, under a metric that has no ratio to give."""

from bisector.inquiry.behaviour import judge_of
from bisector.model.evidence import Verdict
from bisector.model.metrics.result import tolerance_text
from bisector.model.record import CheckRecord


def observed_at_the_gate(measured: CheckRecord, verdict: Verdict | None) -> str | None:
    """It follows the workload's name."""
    metric = measured.check.metric
    if verdict is None or metric.is_a_number:
        return None
    if verdict.answer == "no_regression":
        return unchanged(measured)
    if verdict.answer == "inconclusive":
        return f"cannot be judged: {verdict.reason}" if verdict.reason else None
    message = verdict.switches[0].message.rstrip(".")
    if verdict.answer == "improvement":
        return f"works, and the baseline fails: {message}"
    if metric.counts_failures:
        return f"fails in {judge_of(measured).tally(measured.record.ends()[1].id)} processes: {message}"
    return f"gives another result, beyond {tolerance_text(metric)}: {message}"


def unchanged(measured: CheckRecord) -> str:
    metric, (good, bad) = measured.check.metric, measured.record.ends()
    if metric.counts_failures:
        return f"worked in {judge_of(measured).tally(bad.id)} processes"
    varies = any(notice.kind == "result-varies" for notice in judge_of(measured).notices(good.id, bad.id))
    but = ", apart from what varies between processes" if varies else ""
    return f"gives the same result as {good.id}, within {tolerance_text(metric)}{but}"
