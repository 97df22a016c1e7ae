"""The second proof: both sides did the same amount of work.

Counts that differ may come of chance, of a clock, or of the version. One more run tells, in which the line in question
is made to take twice as long: a run that a clock ends then gets less done.
"""

import math
from collections.abc import Iterator
from statistics import median, quantiles

from bisector.inquiry.proof.passing import so_far
from bisector.inquiry.proof.passing.evidence import Evidence
from bisector.inquiry.same_result import NOTHING
from bisector.model.doubts import CutByAClock, Doubt, Errors, LessWork
from bisector.model.metrics.printed import Printed
from bisector.model.testimony import Tally, Testimony

CUT = 0.75
"""At half the speed, a run of fixed length gets under this share of its work done."""
RESPONDS = 1.3
"""And a figure that speaks of that work moves by this much."""
IN_STEP = 1.15
"""When a clock ends a run, the counts of most functions fall by the same factor, within this."""
FEWEST_TO_SPREAD = 4
FEWEST_COUNTED = 5
HALF = 0.5
BETWEEN_PYTHONS = 3
"""Two versions of Python may step through a line two or three times as often as each other."""


def _pairs(evidence: Evidence) -> Iterator[tuple[Tally, Tally]]:
    """Each line that uses a package, on the good end and on the bad."""
    good, bad = evidence.good, evidence.bad
    before, after = ({line.key: line for line in seen.lines} for seen in (good, bad))
    pythons = {evidence.measured.record.built[seen.candidate].environment.minor for seen in (good, bad)}
    for key in sorted((before.keys() | after.keys()) - {*good.uncounted, *bad.uncounted}):
        old, new = before.get(key, Tally(key, 0)), after.get(key, Tally(key, 0))
        may_be_python = len(pythons) > 1 and max(old.runs, new.runs) <= BETWEEN_PYTHONS * min(old.runs, new.runs)
        if (old.uses_a_package or new.uses_a_package) and not (may_be_python and old.raised == new.raised):
            yield old, new


def _changed_files(evidence: Evidence) -> tuple[str, ...]:
    """Those of the user's that ran, and that the two ends have otherwise. Each is the start of its lines' keys."""
    one, other = (
        evidence.measured.record.built[seen.candidate].environment.code for seen in (evidence.good, evidence.bad)
    )
    if not (one and other):
        return ()
    ran = {line.key.rpartition(":")[0] + ":" for seen in (evidence.good, evidence.bad) for line in seen.lines}
    return tuple(ran.intersection(_start_of_keys(f"{one.folder}/{path}") for path in one.files_unlike(other)))


def _start_of_keys(path: str) -> str:
    """The witness names a line by its file's folder and name."""
    return "/".join(path.split("/")[-2:]) + ":"


def _comparable_pairs(evidence: Evidence) -> list[tuple[Tally, Tally]]:
    """Other code of the user's may well make other calls. Only the workload's own lines must then run alike."""
    changed, workload = _changed_files(evidence), _start_of_keys(evidence.measured.check.workload.path)
    pairs = _pairs(evidence)
    return [pair for pair in pairs if not changed or (pair[0].key.startswith(workload) and workload not in changed)]


def _uneven(evidence: Evidence) -> str:
    """The key of a line, or else of a function, that the ends reached a different number of times."""
    lines = [old for old, new in _pairs(evidence) if old.runs > 1 and new.runs and old.completed != new.completed]
    lines = [old for old in lines if old.runs != evidence.bad.tally(old.key).runs]
    if sum(line.seconds for line in lines) > evidence.threshold * evidence.good.seconds:
        return max(lines, key=lambda line: line.seconds).key
    after = {function.key: function.runs for function in evidence.bad.functions}
    shared = [function for function in evidence.good.functions if function.key in after]
    ratios = [after[function.key] / function.runs for function in shared]
    if not ratios or median(ratios) > 1 / (1 + evidence.threshold):
        return ""
    low, _, high = quantiles(ratios) if len(ratios) >= FEWEST_TO_SPREAD else (1, 1, 1)
    return shared[0].key if high < IN_STEP * low else ""


def to_slow(evidence: Evidence) -> str:
    is_wanted = evidence.measured.check.metric.is_a_number and not evidence.accepts(CutByAClock.kind)
    is_wanted = is_wanted and not (evidence.measured.check.workload.server or evidence.measured.plan.job)
    return _uneven(evidence) if is_wanted and evidence.slowed is None else ""


def is_unclear(evidence: Evidence) -> bool:
    """Counts that were taken while the two ends shared the machine cannot be held against the slowed run's."""
    return evidence.slowed is not None and not _is_judged_by_its_pace(evidence)


def _is_judged_by_its_pace(evidence: Evidence) -> bool:
    """Whether a figure that it prints got worse when the work was slowed."""
    assert evidence.slowed
    plain, [slowed] = evidence.good, evidence.slowed.testimonies
    metric = evidence.measured.check.asked_metric
    if plain.printed and slowed.printed:
        return metric.log_ratio(plain.printed, slowed.printed) > math.log(RESPONDS)
    before = {figure.key: median(figure.values) for figure in plain.figures}
    return any(median(figure.values) > RESPONDS * before.get(figure.key, math.inf) for figure in slowed.figures)


def doubts(evidence: Evidence) -> Iterator[Doubt]:
    if not evidence.measured.check.metric.is_a_number:
        return
    name, good, bad = evidence.name, evidence.good, evidence.bad
    if evidence.measured.check.workload.server:
        yield from _of_a_server(evidence)
        return
    if evidence.measured.plan.job:
        yield from _of_a_job(evidence)
        return
    may_differ_by = 1.0
    if evidence.slowed and not evidence.slowed.testimonies[0].failure:
        key, [slowed] = evidence.slowed.slowed, evidence.slowed.testimonies
        plain = good.tally(key)
        if _is_judged_by_its_pace(evidence) and slowed.tally(key).runs != plain.runs:
            may_differ_by = math.inf
        elif slowed.tally(key).runs < CUT * plain.runs:
            counts = f"{plain.runs:,} times with {good.candidate} and {bad.tally(key).runs:,} with {bad.candidate}"
            yield CutByAClock(f"{name} runs until a clock stops it, and reached {plain.where or key} {counts}")
            may_differ_by = math.inf
        elif slowed.tally(key).runs != plain.runs:  # by chance, which the blocks average out
            may_differ_by = 1 / HALF
    yield from _failures(evidence)
    yield from _fewer_runs(evidence, math.inf if evidence.accepts(CutByAClock.kind) else may_differ_by)
    if so_far.seems_better(evidence.measured):
        yield from _quick_and_empty_handed(evidence)
    elif may_differ_by == 1:
        yield from _says_that_it_did_less(evidence)


def _of_a_job(evidence: Evidence) -> Iterator[Doubt]:
    """Both made the same steps, and no clock cuts those. A loader may have worked ahead, or chance taken a branch."""
    good, bad = evidence.good.candidate, evidence.bad.candidate
    yield from _failures(evidence)
    yield from _fewer_runs(evidence, 1 / HALF, FEWEST_COUNTED)
    before, after = (max((one.rounds for one in evidence.measured.completed(end)), default=()) for end in (good, bad))
    for old, new in zip(before, after, strict=False):
        if min(old, new) and max(old, new) > (1 + evidence.threshold) * min(old, new):
            yield LessWork(f"A loop of {evidence.name} has {old:,} rounds with {good}, and {new:,} with {bad}")


def _of_a_server(evidence: Evidence) -> Iterator[Doubt]:
    """Its client sets the amount of work, and the counter has seen how many requests that makes."""
    measured, good, bad = evidence.measured, evidence.good.candidate, evidence.bad.candidate
    before, after = ([one.requests_in_a_run for one in measured.completed(name)] for name in (good, bad))
    has_a_figure = isinstance(measured.check.metric, Printed) or measured.check.metric.pattern
    yield from _failures(evidence)
    if measured.check.workload.function or not (before and after):  # a function's warm-up goes by the clock
        return
    if len({*before, *after}) == 1:
        yield from _fewer_runs(evidence, 1.0)
    elif not has_a_figure and median(before) > (1 + evidence.threshold) * median(after):
        counts = f"{median(before):,.0f} requests with {good}, and {median(after):,.0f} with {bad}"
        yield CutByAClock(f"{evidence.name} takes as long with both, and makes {counts}")


def _share_that_failed(seen: Testimony) -> float:
    return seen.bad_answers / max(seen.good_answers + seen.bad_answers, 1)


def _failures(evidence: Evidence) -> Iterator[Doubt]:
    name, good, bad = evidence.name, evidence.good, evidence.bad
    if _share_that_failed(bad) > _share_that_failed(good) + evidence.threshold:
        shares = f"{_share_that_failed(bad):.0%} of the requests of {name} failed, and {_share_that_failed(good):.0%}"
        yield Errors(f"With {bad.candidate}, {shares} with {good.candidate}")
    before = {entry.key: entry for entry in good.entries}
    entries = [(before.get(entry.key, Tally(entry.key, 0)), entry) for entry in bad.entries]
    for pairs in (_comparable_pairs(evidence), entries):
        failing = [(old, new) for old, new in pairs if new.raised > old.raised and new.completed < old.completed]
        lost = _seconds_lost(failing)
        fallback = sum(new.seconds for old, new in pairs if not old.runs)  # which is timed like the rest
        if lost > evidence.threshold * good.seconds and fallback < HALF * lost:
            old, new = max(failing, key=lambda pair: pair[0].seconds)
            counts = (
                f"{new.raised:,} of {new.runs:,} times with {bad.candidate}, and {old.raised:,} with {good.candidate}"
            )
            yield Errors(f"In {name}, {new.where or new.key} raised an error {counts}")


def _seconds_lost(pairs: list[tuple[Tally, Tally]]) -> float:
    return sum(old.seconds * (1 - new.completed / old.completed) for old, new in pairs)


def _fewer_runs(evidence: Evidence, may_differ_by: float, fewest: int = 0) -> Iterator[Doubt]:
    """A line that only the bad end ran, and as often, is the same work in that version's words."""
    good, bad, pairs = evidence.good, evidence.bad, _comparable_pairs(evidence)
    fewer = [
        (old, new) for old, new in pairs if new.completed < old.completed / may_differ_by and new.raised <= old.raised
    ]
    has_another_way = any(new.completed and not old.runs for old, new in pairs)
    fewer = [(old, new) for old, new in fewer if old.runs >= fewest and (new.runs or not has_another_way)]
    if _seconds_lost(fewer) > evidence.threshold * good.seconds:
        old, new = max(fewer, key=lambda pair: pair[0].seconds)
        counts = f"{old.completed:,} times with {good.candidate}, and {new.completed:,} with {bad.candidate}"
        yield LessWork(f"In {evidence.name}, {old.where or old.key} ran {counts}")


def _says_that_it_did_less(evidence: Evidence) -> Iterator[Doubt]:
    """For a loop that the witness cannot see, as in native code. A printed rate would be judged in its place."""
    good, bad = evidence.good, evidence.bad
    if bad.printed or any(figure.is_rate for figure in bad.figures) or evidence.accepts(CutByAClock.kind):
        return
    for word, before in good.counts.items():
        after = bad.counts.get(word, before)
        if before >= FEWEST_COUNTED and after < CUT * before and before > (1 + evidence.threshold) * after:
            counts = f"{word} {before:,} with {good.candidate}, and {after:,} with {bad.candidate}"
            yield CutByAClock(f"{evidence.name} takes as long with both, and says that it came to {counts}")


def _quick_and_empty_handed(evidence: Evidence) -> Iterator[Doubt]:
    """What goes wrong inside a package shows only in what comes out."""
    good, bad = evidence.good, evidence.bad
    is_quicker = f"{evidence.name} is quicker with {bad.candidate}, but"
    if bad.tracebacks > good.tracebacks:
        yield Errors(f"{is_quicker} prints a traceback")
    if bad.files_written < HALF * good.files_written:
        yield LessWork(f"{is_quicker} writes {bad.files_written} of the {good.files_written} files")
    before, after = ({one.returned for one in evidence.measured.completed(seen.candidate)} for seen in (good, bad))
    if after == {NOTHING} and before and before.isdisjoint((NOTHING, None)):
        yield LessWork(f"{is_quicker} returns None")
