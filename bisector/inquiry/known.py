"""Which accepted slowdowns lie between a gate's two sides. One that the baseline has already excuses nothing more."""

import contextlib
import math
from collections.abc import Iterator
from dataclasses import replace

from packaging.version import InvalidVersion, Version

from bisector.inquiry.stages.moves import contents
from bisector.model.candidate import Side
from bisector.model.evidence import Observation, Ratio, Verdict
from bisector.model.known import Known
from bisector.model.record import CheckRecord, Record
from bisector.model.result import Accepted, Notice
from bisector.words import listed

MOST_NAMED = 5


def _has_it(side: Side, known: Known) -> bool:
    with contextlib.suppress(KeyError, InvalidVersion):
        return Version(contents(side)[known.package].version) >= Version(known.version)
    return False


def _is_for(known: Known, measured: CheckRecord) -> bool:
    return known.workload == measured.check.name and measured.check.metric.is_a_number


def is_excused(measured: CheckRecord, before: Side, after: Side, ratio: Ratio) -> bool:
    """Whether that step is a known release's, and no larger than was accepted."""
    entries = (known for known in measured.record.question.known if known.package and _is_for(known, measured))
    allowed = math.prod(known.factor for known in entries if _has_it(after, known) and not _has_it(before, known))
    return allowed > 1 and ratio.estimate <= allowed * (1 + measured.check.threshold)


def accepted(measured: CheckRecord) -> Accepted | None:
    ends = measured.record.built_ends()
    found = [
        known
        for known in measured.record.question.known
        if ends and _is_for(known, measured)
        if (_has_it(ends[1], known) and not _has_it(ends[0], known) if known.package else known.is_new)
    ]
    factor = math.prod(known.factor for known in found)
    return Accepted(round(factor, 6), "; ".join(known.reason for known in found)) if found else None


def beyond(seen: Observation, allowed: Accepted) -> Observation:
    """What a block of the two ends shows on top of that."""
    size = math.log(allowed.factor)
    least = math.copysign(max(abs(seen.least) - size, 0.0), seen.least) if seen.typical > size else 0.0
    return replace(seen, typical=seen.typical - size, mean=seen.mean - size, least=least)


def in_full(verdict: Verdict, allowed: Accepted) -> Verdict:
    """A verdict on what lies beyond the accepted slowdown, with the whole ratio again."""
    if verdict.ends is None:
        return verdict
    ends, factor = verdict.ends, allowed.factor
    whole = Ratio(ends.estimate * factor, ends.low * factor, ends.high and ends.high * factor)
    return replace(verdict, ends=whole, answer="no_regression" if verdict.answer == "improvement" else verdict.answer)


def notices(record: Record) -> Iterator[Notice]:
    """For a gate that fails, the entries that its user may have counted on."""
    names = [check.name for check in record.checks]
    for known in record.question.known:
        if known.workload not in names:
            why = f"the gate has no such workload, only {listed(names, MOST_NAMED)}"
        elif not known.package and known.is_new is None:
            why = "it names no release under `since`, and the baseline is no commit"
        else:
            continue
        yield Notice("known-unused", f"The known slowdown of {known.workload} was not counted: {why}.")
