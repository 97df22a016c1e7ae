"""The gate: each workload on the baseline against the candidate, and with `--bisect` the culprit of each failure."""

from collections.abc import Iterator

from bisector.inquiry.blocks import search_or_give_up
from bisector.inquiry.stages import wants_of_bisection
from bisector.inquiry.wants import ListCandidates, Want
from bisector.model.evidence import Policy
from bisector.model.record import CheckRecord, Record
from bisector.model.stage import CANDIDATES, ENDS


def wants(record: Record) -> Iterator[Want | None]:
    checks = record.of_each_check()
    for measured in checks:
        yield search_or_give_up(measured, ENDS, Policy(measured.check.threshold, "compare", checks=len(checks)))

    failed = [measured for measured in checks if _has_failed(measured)]
    if not record.question.bisect or not failed or CANDIDATES in record.sitting.abandoned:
        return
    if CANDIDATES not in record.listings:
        yield ListCandidates(optional=True)
        return
    for measured in failed:
        yield from wants_of_bisection(measured)


def _has_failed(measured: CheckRecord) -> bool:
    verdict = measured.verdict(ENDS)
    return verdict is not None and verdict.answer == "regression"
