"""A package may import a module that it needs only with an extra, or that it never declared."""

from collections.abc import Iterator

from bisector.inquiry.wants import Provide
from bisector.model.record import Record

MOST_MODULES = 12
"""For one run, since each costs new environments. An extra seldom has more than half as many."""


def next_want(record: Record) -> Provide | None:
    """A lock is what its user really runs, so only an environment that bisector resolves is added to."""
    if len(record.additions) >= MOST_MODULES:
        return None
    for name, module in _lacking(record):
        if module and module not in record.additions and record.candidates[name].pins is None:
            built = record.built.get(name)
            return Provide(module, record.candidates[name], tuple(built.environment.versions()) if built else ())
    return None


def _lacking(record: Record) -> Iterator[tuple[str, str]]:
    """Where a failure is what the user looks for, this one may be it. A suite steps around what it cannot run."""
    yield from ((failure.candidate, failure.missing) for failure in record.failures)
    for block in (block for block in record.blocks if any(outcome.missing for outcome in block.outcomes)):
        check = record.check_of(block.check)
        if not (check.metric.counts_failures or check.workload.suite):
            yield from ((outcome.candidate, outcome.missing) for outcome in block.outcomes)
