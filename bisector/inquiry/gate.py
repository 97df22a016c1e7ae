"""The gate: each workload on the baseline against the candidate, and with `--bisect` the culprit of each failure."""

import math
from collections.abc import Iterator
from statistics import median

from bisector.inquiry import explain, proof, same_cause, suites
from bisector.inquiry.failures import why_not_measured
from bisector.inquiry.proof import passing
from bisector.inquiry.stages import other_packages
from bisector.inquiry.stages.bisection import Bisection
from bisector.inquiry.stages.blocks import broken_end, search, search_or_give_up
from bisector.inquiry.stages.sequence import wants_of_bisection
from bisector.inquiry.wants import ListCandidates, Note, Want
from bisector.model.events import Listed
from bisector.model.evidence import Policy
from bisector.model.record import CheckRecord, Record
from bisector.model.stage import CANDIDATES, ENDS
from bisector.stats.blocks import observations

MOST_EXPLAINED = 3
"""Causes for which a small script, a way back and the commit are looked for, the worst first. Each can take minutes."""


def compare_ends(record: Record, until_one_fails: bool = False) -> Iterator[Want | None]:
    """Until each check has its verdict, or cannot be measured. A suite's suspects come worst first.

    With `until_one_fails`, each check gets a first block, the worst comes first, and the rest are left once one is
    confirmed.
    """
    yield from suites.screening(record)
    checks = [measured for measured in record.of_each_check() if not measured.has_passed_screening]
    measurable = [measured for measured in checks if not why_untested(measured)]
    # Only these can raise a false alarm: what made one a suspect has no part in its verdict.
    sharing_the_risk = len(measurable) if record.benchmarks else len(checks)

    def compared(measured: CheckRecord) -> Want | None:
        return search(measured, ENDS, Policy(measured.check.threshold, "compare", checks=sharing_the_risk))

    if until_one_fails:
        yield from (compared(measured) for measured in measurable if not (measured.blocks or measured.looks))
        order = sorted(measurable, key=lambda measured: -(rough_ratio(measured) or 0))
    else:
        order = sorted(measurable, key=lambda measured: -(record.suspects.get(measured.check.number) or 0))
    for measured in order:
        is_on_a_detour = measured.check.number in record.detours
        yield passing.next_want(measured) if is_on_a_detour or not until_one_fails else None
        yield compared(measured)
        if until_one_fails and _has_failed(measured):
            return
    yield from _proofs(record, until_one_fails)
    for measured in checks if not (measurable or record.passed_in_screening) else ():
        yield search_or_give_up(measured, ENDS, Policy()) if broken_end(measured, ENDS) else None


def _proofs(record: Record, until_one_fails: bool) -> Iterator[Want | None]:
    """For the checks that have shown no slowdown."""
    checks = [measured for measured in record.of_each_check() if not why_untested(measured)]
    for suite in record.benchmarks:
        own = {check.number for check in record.checks_of_suite(suite)}
        yield passing.of_a_suite([one for one in checks if one.check.number in own and one.has_passed_screening])
    yield from (passing.next_want(measured, is_early=not until_one_fails) for measured in checks)


def wants(record: Record) -> Iterator[Want | None]:
    yield from compare_ends(record)
    yield other_packages.want(record)

    if not record.question.bisect or not _worst_first(record) or CANDIDATES in record.sitting.abandoned:
        return
    if CANDIDATES not in record.listings:
        # Nothing lies between whole environments. Their files are not read again, since they may have changed.
        are_versions = all(end.source.is_a_version for end in record.ends())
        yield ListCandidates(optional=True) if are_versions else Note(Listed(CANDIDATES, record.axis(ENDS)))
        return
    searched: list[CheckRecord] = []
    for measured in _worst_first(record):
        yield from same_cause.wants(measured, searched) if not _was_searched(measured) else ()
        if not same_cause.found(measured, searched):
            yield from wants_of_bisection(measured)
            searched.append(measured)
    for measured in searched[:MOST_EXPLAINED]:
        yield from explain.wants(Bisection(measured).largest)


def _was_searched(measured: CheckRecord) -> bool:
    return measured.known(CANDIDATES) is not None


def _worst_first(record: Record) -> list[CheckRecord]:
    """Those that have failed. Their verdicts give the order, so that later blocks cannot change it."""

    def size(measured: CheckRecord) -> float:
        verdict = measured.verdict(ENDS)
        return verdict.ends.estimate if verdict and verdict.ends else 0.0

    failed = (measured for measured in record.of_each_check() if _has_failed(measured) and not why_untested(measured))
    return sorted(failed, key=size, reverse=True)


def same_causes(record: Record) -> dict[int, same_cause.SameCause]:
    """By the number of each check that needed no search of its own."""
    found, searched = {}, list[CheckRecord]()
    for measured in _worst_first(record) if CANDIDATES in record.listings else ():
        if cause := same_cause.found(measured, searched):
            found[measured.check.number] = cause
        else:
            searched.append(measured)
    return found


def rough_ratio(measured: CheckRecord) -> float | None:
    """Of the two ends, from the blocks so far, or else from a suite's screening."""
    ends = [end.id for end in measured.record.ends()]
    found = observations(measured.blocks, measured.check.metric, ends) if measured.check.metric.is_a_number else ()
    if found:
        return math.exp(median(block.typical for block in found))
    return measured.record.suspects.get(measured.check.number)


def why_untested(measured: CheckRecord) -> str:
    """Empty for a workload that has its verdict, or can still get one."""
    if measured.has_passed_screening:
        return ""
    if reason := proof.why_no_verdict(measured):
        return reason
    broken = None if measured.is_decided(ENDS) else broken_end(measured, ENDS)
    return why_not_measured(measured.record, broken, measured.untested[broken.id]) if broken else ""


def _has_failed(measured: CheckRecord) -> bool:
    verdict = measured.verdict(ENDS)
    return verdict is not None and verdict.answer == "regression"
