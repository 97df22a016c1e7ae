"""The third proof: no cache stood in for the work. It is judged without the user's caches, and also on a second run."""

from collections.abc import Iterator
from dataclasses import replace
from statistics import median

from bisector.inquiry.proof import work
from bisector.inquiry.proof.passing import so_far
from bisector.inquiry.proof.passing.detours import Detour
from bisector.inquiry.proof.passing.evidence import Evidence
from bisector.inquiry.worse import CLEARLY, LEAST_GROWTH, first_call
from bisector.model.doubts import Cached, Doubt, WorkInSetUp
from bisector.model.events import Planned
from bisector.model.result import Notice
from bisector.words import duration_text, listed

MENDED = (Cached.kind,)
NAMED = 3
REMEMBERED = 5
"""A first call that takes this many times the later ones has left them something."""
SLOWER_FIRST_CALL = 1.25
VANISHED = 50
"""No real work gets this many times quicker and is then as quick as a look-up."""


def _names(evidence: Evidence, paths: tuple[str, ...]) -> str:
    """Many files in one folder go by its name."""
    folder = evidence.measured.check.workload.cwd.rstrip("/") + "/"
    names = [path.removeprefix(folder) for path in paths]
    tops = [name.partition("/")[0] or name for name in names]
    return listed(
        list(dict.fromkeys(top if tops.count(top) > 1 else name for name, top in zip(names, tops, strict=True))), NAMED
    )


def doubts(evidence: Evidence) -> Iterator[Doubt]:
    account, name = evidence.account, evidence.name
    if account.caches:
        yield Cached(f"{_names(evidence, account.caches)} spared {name} work that it would otherwise do")
    if account.untried:
        yield Cached(
            f"{name} looks for so many files that {_names(evidence, account.untried)} could not be ruled out as caches"
        )
    if evidence.measured.check.workload.under_test.function and evidence.measured.check.asked_metric.takes_turns:
        yield from _remembered_from_the_set_up(evidence)


def _remembered_from_the_set_up(evidence: Evidence) -> Iterator[Doubt]:
    """A set-up that makes the call once, as a warm-up, leaves even the first timed call nothing to do."""
    good, bad = (evidence.typical_call(seen) for seen in (evidence.good, evidence.bad))
    if (
        good is None
        or bad is None
        or evidence.bad.rehearsed < max(work.SHORTEST_FIRST_CALL, work.FIRST_CALL_TIMES * bad)
    ):
        return
    is_a_lookup = bad < work.LOOKUP_IN_A_FRAMEWORK or (bad < work.LOOKUP and good > VANISHED * bad)
    if is_a_lookup and evidence.bad.seconds < evidence.bad.rehearsed / REMEMBERED:
        took = f"{duration_text(evidence.bad.rehearsed)} in the set-up and {duration_text(bad)} when it is timed"
        yield WorkInSetUp(f"With {evidence.bad.candidate}, the call of {evidence.name} takes {took}, as with a cache")


def mend(evidence: Evidence) -> Planned | None:
    plan, caches = evidence.measured.plan, evidence.account.caches
    # Starting from nothing could overwrite what is shared.
    if not caches or evidence.accepts(Cached.kind) or evidence.measured.record.question.shared:
        return None
    message = (
        f"{_names(evidence, caches)} spared {evidence.name} work that it would otherwise do. The versions showed no "
        "slowdown with that cache, and were then judged without it."
    )
    conditions = replace(plan.conditions, hidden=(*plan.hidden, *caches))
    cold = replace(plan, conditions=conditions, figure=None)
    return Planned(evidence.measured.check.number, cold, Notice(Cached.kind, message))


def detours(evidence: Evidence) -> Iterator[Detour]:
    measured, name = evidence.measured, evidence.name
    if (
        not measured.check.metric.takes_turns
        or measured.plan.job
        or measured.check.workload.server
        or evidence.accepts(Cached.kind)
    ):
        return
    whole = replace(measured.plan, figure=None)
    if measured.check.workload.function:
        if _hides_a_slower_first_call(evidence) or _compiles_for_longer(evidence):
            message = f"{name} keeps what its first call makes, and that call seemed slower. So it was judged."
            yield Detour(replace(whole, first_call=True), Notice("first-call", message), "its first call")
        return
    if _compiles_for_longer(evidence):
        message = f"{name} seemed slower before its compile caches were filled, so it was judged with those empty."
        yield Detour(replace(whole, caches="cold"), Notice(Cached.kind, message), "its run with nothing compiled")
    if evidence.good.leaves_a_cache or evidence.bad.leaves_a_cache:
        message = f"{name} leaves files for its next run. A first run showed no slowdown, so second runs were judged."
        yield Detour(replace(whole, caches="warm"), Notice(Cached.kind, message))


def _hides_a_slower_first_call(evidence: Evidence) -> bool:
    of_each = (evidence.measured.ran_with(seen.candidate) for seen in (evidence.good, evidence.bad))
    good, bad = (list(filter(None, map(first_call, outcomes))) for outcomes in of_each)
    later = evidence.typical_call(evidence.bad)
    if not (good and bad and later and so_far.seems_better(evidence.measured)):
        return False
    factor = max(SLOWER_FIRST_CALL, 1 + evidence.threshold)
    return min(bad) > max(REMEMBERED * later, factor * median(good), median(good) + work.SHORTEST_FIRST_CALL)


def _compiles_for_longer(evidence: Evidence) -> bool:
    """Only each side's very first process has compiled anything, so this is one sample of each."""
    if not evidence.measured.check.as_posted or evidence.measured.check.workload.suite:
        return False
    ends = (evidence.good.candidate, evidence.bad.candidate)
    blocks = evidence.measured.all_blocks
    outcomes = [
        [one for block in blocks for one in block.outcomes if one.candidate == end and one.wall] for end in ends
    ]
    good, bad = ([one.cold or first_call(one) or one.wall[0] for one in found] for found in outcomes)
    if min(len(good), len(bad)) < 2:
        return False
    has_compiled = bad[0] > CLEARLY * median(bad[1:])
    return has_compiled and bad[0] > max(CLEARLY, 1 + evidence.threshold) * good[0] + LEAST_GROWTH
