"""What to do after a bisection."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from bisector.inquiry.conclusion.run import about_its_step
from bisector.inquiry.explain.trials import Trials
from bisector.inquiry.stages.bisection import Bisection, FoundStep
from bisector.model.metrics import metric_named
from bisector.model.question import Check
from bisector.model.record import Record
from bisector.model.result import GateResult, OtherChange, RunResult
from bisector.report import behaviour
from bisector.report.command_line import command_line
from bisector.report.links import HASH, refs_of
from bisector.report.sentences import entries
from bisector.words import counted, listed, times

ANY_FOLDER = "DIR"
"""Stands for the run folder in a report, which is published and so names no folder of the user's."""


@dataclass(frozen=True)
class Advice:
    text: str
    command: str = ""
    """One to copy, which must not be wrapped or escaped."""

    @property
    def line(self) -> str:
        return f"{self.text}: {self.command}" if self.command else self.text


def _other_questions(
    record: Record, check: Check, changes: Sequence[OtherChange], packages: Sequence[str]
) -> Iterator[Advice]:
    for change in changes:
        metric = metric_named(change.metric)
        command = command_line(record.question, replace(check, metric=metric, as_posted=False), record.start.package)
        yield Advice(f"To find where it got {metric.worse}", command)
    for package in packages:
        yield Advice(f"If those are versions of {package}", command_line(record.question, check, package))


def gate_advice(record: Record, result: GateResult) -> Iterator[Advice]:
    pairs = zip(result.workloads, record.checks, strict=True)
    for judged, check in [pair for pair in pairs if pair[0].other_changes][: entries.NAMED]:
        yield from _other_questions(record, check, judged.other_changes, ())
    yield from _other_questions(record, record.checks[0], (), result.other_packages)


def advice(bisection: Bisection, result: RunResult, folder: str = ANY_FOLDER) -> Iterator[Advice]:
    yield from _other_questions(bisection.record, bisection.check, result.other_changes, result.other_packages)
    if bisection.check.metric.is_a_number:
        yield from _about_a_number(bisection, result)
    else:
        yield from map(Advice, behaviour.remarks(bisection, result))
    if result.first_bad_by_date:
        first = f"first {bisection.check.metric.bad} release"
        yield Advice(f"By date the {first} is {result.first_bad_by_date}; {result.first_bad} came out later.")
    main = leading(bisection, result)
    if main.step:
        yield from _further_searches(main, main.step, result if main is bisection else about_its_step(main), folder)


def leading(bisection: Bisection, result: RunResult) -> Bisection:
    """The one whose step the result's summary begins with. A result that an older bisector wrote has no `largest`."""
    return bisection.largest if result.largest else bisection


def _about_a_number(bisection: Bisection, result: RunResult) -> Iterator[Advice]:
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
        diagnose = shlex.join(["bisector", "diagnose", *bisection.check.workload.option])
        yield Advice("If it is slow in every version, try", diagnose)
    if others := _other_steps(bisection, result):
        yield Advice(f"It also changes at {listed(others)}.")


def _other_steps(bisection: Bisection, result: RunResult) -> list[str]:
    metric, fix = bisection.check.metric, bisection.fix
    in_the_summary = [one.narrowing[0].step for one in (bisection, leading(bisection, result)) if one.narrowing]
    found = []
    for step in bisection.verdict.steps:
        if step not in in_the_summary and (fix is None or step != fix.step):
            size = step.ratio.estimate
            change = f"{times(size)} {metric.worse}" if size >= 1 else f"{times(1 / size)} {metric.better}"
            found.append(f"{bisection.axis[step.after].id} ({change})")
    return found


def _further_searches(bisection: Bisection, step: FoundStep, result: RunResult, folder: str) -> Iterator[Advice]:
    record = bisection.record
    in_venvs = replace(record.question, backend="venv", image=None, base_image=None, mounts=(), container_memory=None)
    plain = replace(in_venvs, scan=False, pre=False, nightlies=False)
    if result.latest and result.latest.still_slow is False and not result.fixed_in:
        question = replace(plain, good=result.latest.version, bad=bisection.axis[-1].version)
        yield Advice("To find the fix", command_line(question, bisection.check, result.package))
    trials = Trials.of(bisection)
    history, traced = (trials.so_far.history, trials.so_far.traced) if trials else (None, None)
    if history and traced and traced.outcome == "not-run":
        command = shlex.join(["bisector", "resume", folder, "--source", history.source_repo])
        yield Advice("If you trust that repository, this finds the commit, and measures no release again", command)
        return
    if traced and traced.outcome == "found":
        return
    if history:
        question = replace(plain, repo=history.source_repo, good=history.good.name, bad=history.bad.name)
        if history.package != result.package or bisection.has_whole_environment:
            question = replace(question, requirements=(*question.requirements, *_the_rest(bisection, history.package)))
        yield Advice("To find the commit by building", command_line(question, bisection.check, history.package))
    elif result.culprit and result.culprit["package"] == result.package and not step.after.source.commit:
        url, good, bad = refs_of(bisection.measured, *bisection.sides(step))
        if url and good and bad:
            question = replace(plain, repo=url, good=good, bad=bad)
            command = command_line(question, bisection.check, result.package)
            are_hashes = HASH.fullmatch(good) and HASH.fullmatch(bad)
            yield Advice(f"To find the commit by building{'' if are_hashes else ' (the tags are a guess)'}", command)


def _the_rest(bisection: Bisection, culprit: str) -> list[str]:
    """Pins for the other packages that the workload imports, as the slow side has them."""
    assert bisection.reported
    installed = bisection.record.built[bisection.reported.after.id].environment.installed
    imported = (item for item in installed if not item.main_modules.isdisjoint(bisection.check.workload.imports))
    return [f"{item.name}=={item.version}" for item in imported if item.name != culprit and not item.build]
