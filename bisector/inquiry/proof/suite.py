"""The warnings about a suite. Hundreds of benchmarks may share one, so it is given once."""

from collections import defaultdict
from collections.abc import Iterator

from bisector.inquiry.proof import code, work
from bisector.model.record import CheckRecord, Record
from bisector.model.result import Notice
from bisector.model.stage import ENDS
from bisector.words import counted, listed, times

MOST_NAMED = 5


def notices(record: Record) -> Iterator[Notice]:
    benchmarks = [measured for measured in record.of_each_check() if measured.check.workload.suite]
    if record.chosen is not None:
        yield from _about_the_choice(record, benchmarks)
        benchmarks = [measured for measured in benchmarks if measured.check.number == record.chosen]
    by_kind = defaultdict(list)
    for measured in benchmarks:
        own = (*code.notices(measured), *work.notices(measured)) if measured.ran else ()
        for notice in dict.fromkeys((*own, *_about_its_name(measured))):
            by_kind[notice.kind].append(notice)
    if len(by_kind.get("no-work", ())) < len(benchmarks):
        by_kind.pop("no-work", None)  # most suites time some very quick operations, on purpose
    for kind, found in by_kind.items():
        first, *others = dict.fromkeys(found)
        more = f" The like holds for {counted(len(others), 'more benchmark')}." if others else ""
        yield Notice(kind, first.message + more)


def _about_its_name(measured: CheckRecord) -> Iterator[Notice]:
    suite = measured.check.workload.suite
    if suite and suite.benchmark and suite.benchmark.other_name:
        yield Notice(
            "renamed-benchmark",
            f"{suite.benchmark.name} was compared with {suite.benchmark.other_name} of the later version, as the same "
            "case. If they differ, give the benchmark plain parameters, such as names.",
        )


def _about_the_choice(record: Record, benchmarks: list[CheckRecord]) -> Iterator[Notice]:
    """`run` follows one benchmark, and says nothing else of the others."""
    others = [measured for measured in benchmarks if measured.check.number != record.chosen]
    ratios = {item.check.name: ratio for item in others if (ratio := _seeming_slowdown(item))}
    if ratios:
        worst_first = [f"{name} ({times(ratios[name])})" for name in sorted(ratios, key=lambda name: -ratios[name])]
        yield Notice(
            "other-benchmarks",
            f"{listed(worst_first, MOST_NAMED)} seemed worse too, which was not confirmed. Name one in --workload to "
            "follow it, or use `bisector gate --bisect` for all.",
        )
    ends = {end.id for end in record.ends()}
    if untested := [item.check.name for item in others if ends & set(item.untested)]:
        yield Notice("untested-benchmarks", f"{listed(untested, MOST_NAMED)} did not run on both ends.")


def _seeming_slowdown(measured: CheckRecord) -> float | None:
    ratio = measured.record.suspects.get(measured.check.number)
    is_unjudged = measured.verdict(ENDS) is None
    return ratio if ratio and is_unjudged and ratio > 1 + measured.check.threshold else None
