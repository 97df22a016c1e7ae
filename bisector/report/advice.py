"""What to do after a bisection."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace

from bisector.inquiry.bisection import Bisection, FoundStep
from bisector.model.result import RunResult
from bisector.report.command_line import command_line
from bisector.report.links import ref_of, repository_of
from bisector.words import counted, listed, times


@dataclass(frozen=True)
class Advice:
    text: str
    command: str = ""
    """One to copy, which must not be wrapped or escaped."""

    @property
    def line(self) -> str:
        return f"{self.text}: {self.command}" if self.command else self.text


def advice(bisection: Bisection, result: RunResult) -> Iterator[Advice]:
    if result.verdict == "inconclusive":
        blocks = bisection.verdict.blocks_wanted
        more = f"About {counted(blocks, 'more block')}" if blocks else "More blocks"
        yield Advice(
            f"{more} should settle it: `bisector resume` this run's folder, with a larger --budget if it had one. "
            "A quieter machine, or a larger --threshold, also helps."
        )
    if result.verdict == "no_regression":
        if not bisection.record.question.scan and len(bisection.axis) > 2:
            yield Advice("A slowdown that came and went between the ends shows only with --scan.")
        diagnose = f"bisector diagnose --workload {shlex.quote(bisection.check.workload.name)}"
        yield Advice("If it is slow in every version, try", diagnose)
    if others := _other_steps(bisection):
        yield Advice(f"It also changes at {listed(others)}.")
    if result.first_bad_by_date:
        yield Advice(
            f"By date the first slow release is {result.first_bad_by_date}; {result.first_bad} came out later."
        )
    if bisection.step:
        yield from _further_searches(bisection, bisection.step, result)


def _other_steps(bisection: Bisection) -> list[str]:
    metric, fix = bisection.check.metric, bisection.fix
    found = []
    for step in bisection.other_steps:
        if fix is None or step != fix.step:
            size = step.ratio.estimate
            change = f"{times(size)} {metric.worse}" if size >= 1 else f"{times(1 / size)} {metric.better}"
            found.append(f"{bisection.axis[step.after].id} ({change})")
    return found


def _further_searches(bisection: Bisection, step: FoundStep, result: RunResult) -> Iterator[Advice]:
    record = bisection.record
    plain = replace(
        record.question, scan=False, pre=False, nightlies=False, image=None, backend="venv", base_image=None
    )
    if result.latest and result.latest.still_slow is False and not result.fixed_in:
        question = replace(plain, good=result.latest.version, bad=bisection.axis[-1].version)
        yield Advice("To find the fix", command_line(question, bisection.check, result.package))
    if result.culprit and result.culprit["package"] == result.package and not step.after.source.commit:
        before, after = bisection.sides(step)
        url = repository_of(record, after)
        good, bad = ref_of(bisection.measured, before), ref_of(bisection.measured, after)
        if url and good and bad:
            question = replace(plain, repo=url, good=good, bad=bad)
            yield Advice("To find the commit", command_line(question, bisection.check, result.package))
