"""What a failed process means: try again, step around the candidate, or count it as slow."""

from collections import defaultdict
from collections.abc import Sequence

from bisector.inquiry.behaviour import judge_of
from bisector.model.candidate import Candidate
from bisector.model.events import Failed
from bisector.model.measurement import Outcome
from bisector.model.record import CheckRecord, Record
from bisector.model.stage import CANDIDATES, ENDS
from bisector.stats.blocks import counts_as_slow

STRIKES = 2
"""Failures in a row before a candidate is given up. One crash may be the machine's doing."""
STRIKES_IF_IT_EVER_RAN = 4
"""A candidate that has run is flaky rather than broken, and is worth more tries."""
CLASHES = 2
"""Failures beside another process, of candidates that run well alone, before all blocks run one side at a time."""
FAILED = ("crashed", "out-of-memory")


def next_failure(record: Record) -> Failed | None:
    """A candidate that the blocks so far show to be untestable, and that is not on record as that yet."""
    for measured in record.of_each_check():
        judge = None if measured.check.metric.is_a_number else judge_of(measured)
        by_candidate = defaultdict(list)
        for outcome in measured.outcomes:
            by_candidate[outcome.candidate].append(outcome)
        for name, outcomes in by_candidate.items():
            if name in measured.untested:
                continue
            reason = _why_untestable(measured, outcomes)
            if reason := judge.why_untestable(name, reason) if judge else reason:
                return Failed(name, reason, measured.check.number, outcomes[-1].missing)
    return None


def _why_untestable(measured: CheckRecord, outcomes: Sequence[Outcome]) -> str | None:
    last = outcomes[-1]
    if last.status == "ok":
        return None
    if last.status == "timeout":
        may_be_slow = last.candidate not in _good_ends(measured.record)
        return None if may_be_slow and counts_as_slow(last, measured.check.metric, measured.outcomes) else last.reason
    strikes = STRIKES_IF_IT_EVER_RAN if measured.completed(last.candidate) else STRIKES
    recent = outcomes[-strikes:]
    return last.reason if len(recent) == strikes and all(outcome.status != "ok" for outcome in recent) else None


def _good_ends(record: Record) -> set[str]:
    listings = (record.listings[stage] for stage in (CANDIDATES, ENDS) if stage in record.listings)
    return {listing.candidates[-1 if listing.reversed else 0].id for listing in listings}


def may_run_together(measured: CheckRecord, pair: Sequence[str]) -> bool:
    """A failure is tried again alone. If that cures it, the two were in each other's way: memory, a port, a file."""
    last_status = {outcome.candidate: outcome.status for outcome in measured.outcomes}
    if any(last_status.get(name) in FAILED for name in pair):
        return False
    ran = {outcome.candidate for outcome in measured.outcomes if outcome.status == "ok"}
    beside_another = (outcome for block in measured.blocks if block.interleaved for outcome in block.outcomes)
    clashes = [outcome.status for outcome in beside_another if outcome.status in FAILED and outcome.candidate in ran]
    return len(clashes) < CLASHES and "out-of-memory" not in clashes


def both_ends_fail_so(record: Record, reason: str) -> bool:
    """Then the fault is hardly a version's. Builds do not count, since two releases may both lack a wheel."""
    failed = {one.candidate for one in record.failures if one.reason == reason and one.check is not None}
    return len(failed) > 1 and all(end.id in failed for end in record.ends())


def why_not_measured(record: Record, end: Candidate, reason: str) -> str:
    """For an end. The workload is the same for all commits, and an old one may lack what it calls."""
    text = f"Cannot measure {end.title}: {reason.rstrip('.')}."
    good, bad = record.ends()
    fails_alone = end == good and bad.id not in {failure.candidate for failure in record.failures}
    if not (end.code and end.code.commit and end.id in record.built and fails_alone):
        return text
    return (
        f"{text} The workload is today's, and it cannot run on the older code of {end.code.label}. Have it call only "
        "what both sides have, or give --only-locks to run today's code on both."
    )
