"""What to do after a bisection."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from bisector.model.findings import Bisected, Slowdown
from bisector.model.metrics import metric_named
from bisector.model.plan import USUAL_PLAN
from bisector.model.question import ENVIRONMENT, Check
from bisector.model.record import Record
from bisector.model.result import GateResult, OtherChange, RunResult
from bisector.report.command_line import users_command
from bisector.report.links import HASH, refs_of
from bisector.report.sentences import entries
from bisector.report.sentences.verdict import behaviour_text
from bisector.words import counted, listed, short, times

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
    record: Record, check: Check, changes: Sequence[OtherChange], packages: Sequence[str], here: str
) -> Iterator[Advice]:
    for change in changes:
        metric = metric_named(change.metric)
        other = replace(check, asked_metric=metric, plan=USUAL_PLAN, as_posted=False)
        command = users_command(record.question, other, record.start.package, here)
        yield Advice(f"To find where it got {metric.worse}", command)
    for package in packages:
        yield Advice(f"If those are versions of {package}", users_command(record.question, check, package, here))


def gate_advice(record: Record, result: GateResult, here: str = "") -> Iterator[Advice]:
    pairs = zip(result.workloads, record.checks, strict=True)
    for judged, check in [pair for pair in pairs if pair[0].other_changes][: entries.NAMED]:
        yield from _other_questions(record, check, judged.other_changes, (), here)
    yield from _other_questions(record, record.checks[0], (), result.other_packages, here)


def advice(found: Bisected, result: RunResult, folder: str = ANY_FOLDER, here: str = "") -> Iterator[Advice]:
    """`folder` is the run's and `here` the current one. Only the terminal gives them."""
    yield from _other_questions(found.record, found.check, result.other_changes, result.other_packages, here)
    if result.doubt:
        return
    yield from _about_a_number(found, here) if found.metric.is_a_number else map(Advice, _about_a_behaviour(found))
    if result.first_bad_by_date:
        first = f"first {found.metric.bad} release"
        yield Advice(f"By date the {first} is {result.first_bad_by_date}; {result.first_bad} came out later.")
    if found.largest:
        yield from _further_searches(found, found.largest, folder, here)


def _may_have_come_and_gone(found: Bisected) -> bool:
    return found.verdict.answer == "no_regression" and not found.record.question.scan and len(found.axis) > 2


def _about_a_number(found: Bisected, here: str) -> Iterator[Advice]:
    if found.verdict.answer == "inconclusive":
        blocks = found.verdict.blocks_wanted
        more = f"About {counted(blocks, 'more comparison')}" if blocks else "More comparisons"
        yield Advice(
            f"{more} should settle it: `bisector resume` this run's folder, with a larger --budget if it had one. "
            "A quieter machine, or a larger --threshold, also helps."
        )
    if _may_have_come_and_gone(found):
        yield Advice("A slowdown that came and went between the ends shows only with --scan.")
    if found.verdict.answer == "no_regression":
        record = found.measured.record
        question = replace(record.question, command="diagnose")
        diagnose = users_command(question, found.check, record.start.package, here)
        yield Advice("If it is slow in every version, try", diagnose)
    if others := list(_other_steps(found)):
        yield Advice(f"It also changes at {listed(others)}.")


def _other_steps(found: Bisected) -> Iterator[str]:
    in_the_summary = [found.fix.step] if found.fix else [slowdown.among_candidates for slowdown in found.slowdowns]
    others = [(found.axis[step.after].id, step.ratio) for step in found.verdict.steps if step not in in_the_summary]
    for step, moved in found.steps_of_a_dependency.items():
        if step.step.ratio and all(step != slowdown.compared for slowdown in found.slowdowns):
            others.append((f"{moved.package} {moved.after}", step.step.ratio))
    for name, ratio in others:
        size = ratio.estimate
        change = f"{times(size)} {found.metric.worse}" if size >= 1 else f"{times(1 / size)} {found.metric.better}"
        yield f"{name} ({change})"


def _about_a_behaviour(found: Bisected) -> Iterator[str]:
    for switch in found.other_switches:
        name = found.axis[switch.after].id
        if switch.to == "good":
            yield f"It is good again from {name}."
        else:
            does = "changes" if switch.to == "another" else behaviour_text(found.metric)
            yield f"It {does} again at {name}: {switch.message}"
    for candidate in found.first.narrowest.suspects[:-1] if found.first else ():
        yield f"{candidate.id} could not be judged: {found.measured.untested.get(candidate.id, 'it was not tried')}"
    if found.verdict.answer == "inconclusive" and not found.verdict.reason:
        yield "`bisector resume` this run's folder, with a larger --budget."
    if found.verdict.answer == "inconclusive" and found.verdict.reason and found.metric.counts_failures:
        yield "Have the workload repeat its work, so that it fails more often. `bisector resume` also tries longer."
    if _may_have_come_and_gone(found):
        yield "A change that came and went between the ends shows only with --scan."


def _further_searches(found: Bisected, slowdown: Slowdown, folder: str, here: str) -> Iterator[Advice]:
    record, step, package = found.record, slowdown.narrowest, slowdown.package
    in_venvs = replace(record.question, backend="venv", image=None, base_image=None, mounts=(), container_memory=None)
    plain = replace(in_venvs, scan=False, pre=False, nightlies=False)
    if slowdown.latest and slowdown.latest.still_slow is False and not slowdown.fixed_in:
        question = replace(plain, good=slowdown.latest.version, bad=found.axis[-1].version)
        yield Advice("To find the fix", users_command(question, found.check, package, here))
    explanation = slowdown.explanation
    history = explanation.history if explanation else None
    search = explanation.commit.ended.outcome if explanation and explanation.commit else None
    if slowdown.is_in_own_code and not step.after.source.commit and step.before.code and step.after.code:
        old, new = (short(code.commit) or "HEAD" for code in (step.before.code, step.after.code))
        question = replace(plain, repo=step.after.code.folder, good=old, bad=new)
        yield Advice("To find the commit, if it is committed", users_command(question, found.check, ENVIRONMENT, here))
    if search == "found" or slowdown.is_in_own_code:
        return
    if history and search == "not-run":
        command = shlex.join(["bisector", "resume", folder, "--source", history.source_repo])
        yield Advice("If you trust that repository, this finds the commit, and measures no release again", command)
    elif history:
        question = replace(plain, repo=history.source_repo, good=history.good.name, bad=history.bad.name)
        question = replace(question, lock="", paths=(), subdirectory="", build_command=None, only_locks=False)
        if history.package != package or found.has_whole_environment:
            others = _other_imports(found, slowdown, history.package)
            question = replace(question, requirements=(*question.requirements, *others))
        yield Advice("To find the commit by building", users_command(question, found.check, history.package, here))
    elif slowdown.culprit and slowdown.culprit.package == package and not step.after.source.commit:
        url, good, bad = refs_of(found.measured, *map(record.side, step.ids))
        if url and good and bad:
            command = users_command(replace(plain, repo=url, good=good, bad=bad), found.check, package, here)
            are_hashes = HASH.fullmatch(good) and HASH.fullmatch(bad)
            yield Advice(f"To find the commit by building{'' if are_hashes else ' (the tags are a guess)'}", command)


def _other_imports(found: Bisected, slowdown: Slowdown, culprit: str) -> list[str]:
    """Pins for the other packages that the workload imports, as the slow side has them."""
    installed = found.record.built[slowdown.compared.after.id].environment.installed
    imported = (item for item in installed if not item.main_modules.isdisjoint(found.check.workload.imports))
    return [f"{item.name}=={item.version}" for item in imported if item.name != culprit and not item.build]
