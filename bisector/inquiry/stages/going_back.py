"""With no good version: go back from the bad one, in growing strides, until a version is faster."""

from collections.abc import Iterator, Mapping

from bisector.inquiry.proof.sides import are_same
from bisector.inquiry.stages import steps
from bisector.inquiry.wants import GiveUp, ListCandidates, Want
from bisector.model.record import Record
from bisector.model.stage import CANDIDATES

FAILURES_IN_A_ROW = 2
"""One version that does not run may be a broken one. After two, the workload is taken to be too new for them."""


def next_distance(runs: Mapping[int, bool], furthest: int) -> int | None:
    """`runs` tells, for each distance that was no faster, whether it could be measured. None when nothing is left.

    Where the workload stops running, the oldest version that still runs it is looked for by halving.
    """
    reached = max((distance for distance, ran in runs.items() if ran), default=0)
    failed = sorted(distance for distance in runs if distance > reached)
    if len(failed) < FAILURES_IN_A_ROW and max(runs) < furthest:
        return min(2 * max(runs), furthest)
    return (reached + failed[0]) // 2 if failed and failed[0] - reached > 1 else None


def _further(record: Record) -> ListCandidates | None:
    """At last it comes back to the oldest version that ran, which is then the good end of the report."""
    measured = record.of_followed_check()
    untested = measured.untested.keys() - (() if measured.check.metric.is_a_number else record.built.keys())
    strides = [(listed.stride, listed.candidates[0].id) for listed in record.strides if listed.stride]
    runs = {stride.distance: name not in untested for stride, name in strides}
    now = strides[-1][0]
    distance = next_distance(runs, now.furthest) or max((one for one in runs if runs[one]), default=now.distance)
    return ListCandidates(back=distance, bad=record.ends()[1]) if distance != now.distance else None


def instead_of(want: Want | None, record: Record) -> Want | None:
    """A good end that cannot be measured ends no such run."""
    is_of_the_good_end = isinstance(want, GiveUp) and want.candidate == record.ends()[0]
    return (_further(record) if is_of_the_good_end and record.question.goes_back else None) or want


def wants(record: Record) -> Iterator[Want | None]:
    """Until the ends differ. The proof of a pass is only for the last stride."""
    if not record.question.goes_back or record.sitting.out_of_time:
        return
    measured = record.of_followed_check()
    if measured.interim.ends_differ and not measured.is_decided(CANDIDATES) and not _seems_faster(record):
        return
    if are_same(record) or _seems_faster(record):
        yield _further(record)
    yield instead_of(steps.to_the_answer(measured), record)
    verdict = measured.known(CANDIDATES)
    if verdict and verdict.answer != "regression" and not (verdict.is_open and measured.interim.ends_differ):
        yield _further(record)


def _seems_faster(record: Record) -> bool:
    """The bad version is the faster one. Where that came from is not what the user asked."""
    return record.of_followed_check().interim.ends_ratio < 1
