"""What was timed, in words."""

from collections.abc import Iterator, Sequence

from bisector.model.question import Check, Timing
from bisector.model.result import AlsoTimed, JobSeen
from bisector.model.timing import timing_of
from bisector.words import counted, times

MOST_SHOWN = 6
"""Of the things that were also timed. The result has all of them."""


def timing_text(timing: Timing | AlsoTimed) -> str:
    if timing.kind == "printed":
        return "the number that it prints" if timing.label == "…" else f"the printed figure `{timing.label}`"
    wording = {"script": "the whole of {}", "import": "the import in {}", "magic": "`{}`", "command": "`{}`"}
    wording["step"] = "the step {}"
    return wording.get(timing.kind, "{}").format(timing.label)


def plan_lines(checks: Sequence[Check]) -> Iterator[str]:
    """Before anything has run."""
    for check in checks[:MOST_SHOWN]:
        text = timing_text(timing_of(check))
        if check.workload.server:
            yield f"serving: {check.workload.server.name}; its client: {check.workload.name}"
        elif check.step:
            yield f"timing: the step {check.step.label}"
        elif check.may_time_itself:
            yield f"timing: the times that it prints, or else {text}"
        else:
            yield f"timing: {text}" if check.metric.takes_turns else f"measuring {check.metric.keyword}: {text}"
    if len(checks) > MOST_SHOWN:
        yield f"and {len(checks) - MOST_SHOWN} more"


def job_text(timed: Timing, job: JobSeen) -> str:
    in_all = f" of about {job.steps_in_all:,}" if job.steps_in_all else ""
    return f"{timing_text(timed)}, in the first {job.steps:,}{in_all} steps"


def timed_lines(timed: Timing | None, others: Sequence[AlsoTimed]) -> Iterator[str]:
    """Nothing where there was no choice to make."""
    if not timed or not others:
        return
    judged = "" if timed.kind in ("step", "server") else f"Judged on {timing_text(timed)}. "  # the summary says those
    yield f"{judged}Also timed, roughly, from the good end to the bad:"
    for other in others[:MOST_SHOWN]:
        yield f"  {timing_text(other)}: {times(other.factor) if other.factor else other.reason or 'not measured'}"
    if len(others) > MOST_SHOWN:
        yield f"  and {counted(len(others) - MOST_SHOWN, 'other')}"
