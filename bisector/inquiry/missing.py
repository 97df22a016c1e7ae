"""A package may import a module that it needs only with an extra, or that it never declared.

An addition can change a release's speed, since others may use the module if they find it. So it goes to all candidates
only before any has been timed. After that it goes to one that lacks it, and only if the answer needs that one.
"""

from collections.abc import Collection, Iterator

from bisector.inquiry.wants import Note, Provide, Want
from bisector.model.events import Confirmed, Decided
from bisector.model.record import Record

MOST_MODULES = 12
"""For one run, since each costs new environments. An extra seldom has more than half as many."""


def next_want(record: Record) -> Provide | None:
    """For the ends of an axis, which no search can step around, and for a candidate that has had one addition."""
    axes = [listing.candidates for listing in record.listings.values() if listing.candidates]
    ends = {end.id for axis in axes for end in (axis[0], axis[-1])}
    return _provide(record, ends | {added.candidate for added in record.additions})


def in_the_way_of(want: Want, record: Record) -> Provide | None:
    """Before a verdict is noted that leaves several suspects: for those of them that lack a module."""
    event = want.event if isinstance(want, Note) and not record.sitting.out_of_time else None
    if not isinstance(event, Confirmed | Decided):
        return None
    axis, verdict = record.axis(event.stage), event.verdict
    spans = [(change.before, change.after) for change in verdict.changes]
    spans += [verdict.unsettled] if verdict.unsettled else []
    return _provide(record, {candidate.id for before, after in spans for candidate in axis[before + 1 : after]})


def _provide(record: Record, names: Collection[str]) -> Provide | None:
    """A lock is what its user really runs, so only an environment that bisector resolves is added to."""
    if len({added.module for added in record.additions}) >= MOST_MODULES:
        return None
    for name, module in ((name, module) for name, missing in _lacking(record) for module in missing.split()):
        if name not in names or record.candidates[name].pins is not None:
            continue
        if not any(added.module == module and added.is_for(name) for added in record.additions):
            built = record.built.get(name)
            installed = tuple(built.environment.versions()) if built else ()
            return Provide(module, record.candidates[name], installed, for_all=not _has_timed_a_pair(record))
    return None


def _has_timed_a_pair(record: Record) -> bool:
    return any(not any(outcome.missing for outcome in block.outcomes) for block in record.blocks)


def _lacking(record: Record) -> Iterator[tuple[str, str]]:
    """Where a failure is what the user looks for, this one may be it. A suite steps around what it cannot run."""
    yield from ((failure.candidate, failure.missing) for failure in record.failures if failure.check is None)
    for block in (block for block in record.blocks if any(outcome.missing for outcome in block.outcomes)):
        check = record.check_of(block.check)
        if not (check.metric.counts_failures or check.workload.suite):
            yield from ((outcome.candidate, outcome.missing) for outcome in block.outcomes)
