"""What a failed process means: try again, step around the candidate, or count it as slow."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from bisector.axes.package import ENVIRONMENT
from bisector.errors import InputError
from bisector.model.events import Failed, Record
from bisector.model.measurement import Block, Outcome
from bisector.report.trail import GATE, MAIN
from bisector.stats.blocks import counts_as_slow

STRIKES, STRIKES_IF_IT_EVER_RAN = 2, 4
"""Failures in a row before a candidate is given up. One crash may be the machine's doing."""


def _good_ends(record: Record) -> set[str]:
    listings = (record.axes[name] for name in (MAIN, GATE) if name in record.axes)
    return {listing.candidates[-1 if listing.reversed else 0].id for listing in listings}


def _reason(record: Record, check: int, outcomes: Sequence[Outcome]) -> str | None:
    last, metric = outcomes[-1], record.question.checks[check].metric
    if last.status == "ok":
        if record.question.device == "gpu" and last.device != "gpu":
            return "it ran on the CPU, not on the GPU that --device gpu asks for"
        return None
    if last.status == "timeout":
        blocks = [block for block in record.blocks if block.check == check]
        slow = last.candidate not in _good_ends(record) and counts_as_slow(last, metric, blocks)
        return None if slow else last.reason
    strikes = STRIKES_IF_IT_EVER_RAN if any(outcome.status == "ok" for outcome in outcomes) else STRIKES
    recent = outcomes[-strikes:]
    return last.reason if len(recent) == strikes and all(outcome.reason for outcome in recent) else None


def judge(record: Record) -> Iterator[Failed]:
    """Candidates that the blocks so far show to be untestable, and that are not on record as that yet."""
    histories = defaultdict(list)
    for block in record.blocks:
        for outcome in block.outcomes:
            histories[block.check, outcome.candidate].append(outcome)
    known = {(failure.check, failure.candidate) for failure in record.failures}
    for (check, name), outcomes in histories.items():
        if (check, name) not in known and (reason := _reason(record, check, outcomes)):
            yield Failed(name, reason, check)


def may_run_together(record: Record, check: int, pair: Sequence[str]) -> bool:
    """A failure is tried again alone. If that cures it, the two were in each other's way: memory, a port, a file."""
    found = [(block, outcome) for block in record.blocks if block.check == check for outcome in block.outcomes]
    failed = ("crashed", "out-of-memory")
    latest = {outcome.candidate: outcome.status for _, outcome in found}
    ran = {outcome.candidate for _, outcome in found if outcome.status == "ok"}
    clashes = [o.status for block, o in found if block.interleaved and o.status in failed and o.candidate in ran]
    return not any(latest.get(name) in failed for name in pair) and len(clashes) < 2 and "out-of-memory" not in clashes


def check_uses_package(record: Record, block: Block) -> None:
    """After a check's first block in which both ran: timing code that never loads the package says nothing."""
    workload, package = record.question.checks[block.check].workload, record.start.package
    if workload.indirect or package == ENVIRONMENT or any(outcome.status != "ok" for outcome in block.outcomes):
        return
    outcomes = [o for earlier in record.blocks if earlier.check == block.check for o in earlier.outcomes]
    made = record.built[block.outcomes[0].candidate]
    paths = {path for item in made.environment.installed if item.name == package for path in item.paths}
    if record.candidates[made.candidate].kind not in ("pins", "image") and not any(
        o.imported or paths & {*o.loaded} for o in outcomes
    ):
        raise InputError(f"{workload.name} ran without ever loading {package}. Check --package, or import it.")
