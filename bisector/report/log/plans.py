"""The line for a check whose plan has changed."""

from bisector.model.events import Planned
from bisector.model.findings import PlanChange
from bisector.model.job import Job
from bisector.model.plan import Plan
from bisector.model.question import Check, Timing
from bisector.model.timing import timing_of
from bisector.report.sentences.timed import timing_text


def label_and_text(check: Check, event: Planned, change: PlanChange) -> tuple[str, str]:
    before, after = change.before, change.after
    if event.detour == "ends":
        return "timing", "that is no slower, so the earlier blocks stand"
    if event.detour and event.notice:
        return "timing", _of_a_detour(after)
    if after.conditions != before.conditions and event.notice:
        return "again", event.notice.message
    if after.job != before.job:
        return "timing", _of_a_job(before.job, after.job)
    if after.is_chosen != before.is_chosen:
        return "timing", f"going on with {timing_text(timing_of(check))}"
    if after.figure != before.figure:
        timing = Timing("printed", after.figure.label) if after.figure else Timing("script", check.workload.name)
        doubt = ", which seems to have changed; fresh blocks will tell" if event.starts_over else ""
        return "timing", timing_text(timing) + doubt
    return "again", event.notice.message if event.notice else _for_a_busy_machine(after)


def _of_a_job(before: Job | None, after: Job | None) -> str:
    if after is None:
        return "that loop is soon over, so it is not the job's step"
    if after.window:
        return f"each block times steps {after.window.after + 1:,} to {after.window.after + after.window.steps:,}"
    if before:
        return f"the job has only about {after.last_step:,} steps"
    in_all = f", of about {after.steps:,.0f} steps" if after.steps else ""
    return f"it is a long job{in_all}, so it is judged on the step {after.loop.label}"


def _of_a_detour(plan: Plan) -> str:
    if plan.beyond:
        return "the rest of the job too, since its loop ends in time"
    if plan.job:
        return "its start-up, which seems to have changed; fresh blocks will tell"
    if plan.caches == "warm":
        return "a second run, over the files that the first has left"
    what = "its first call" if plan.first_call else "its import" if plan.imports else "a run with nothing compiled"
    return f"{what}, which seems to have changed; fresh blocks will tell"


def _for_a_busy_machine(plan: Plan) -> str:
    if plan.one_core:
        return "the machine's speed is unsteady, so from now on the two scripts share a core"
    if plan.threads == "one":
        return "its threads have to wait for cores, so from now on it runs on one"
    if plan.lead:
        return f"one thread points to {plan.lead[1]}, which only counts once its own threads confirm it"
    if plan.threads == "its own again":
        return "asking for one thread did not settle it, so it gets its threads back"
    return "sharing a core may hide a change that the scripts showed alone, so they run one after the other again"
