"""A suite: find its benchmarks, and screen them in shared processes. Only the suspects get processes of their own."""

import math
from collections.abc import Iterator, Mapping, Sequence
from statistics import median
from typing import Literal

from bisector.inquiry import proof
from bisector.inquiry.proof.work import has_late_or_rare_calls
from bisector.inquiry.stages.blocks import LONG_BLOCK_SECONDS, are_too_slow_for_a_long_block
from bisector.inquiry.wants import Discover, GiveUp, Note, Refuse, Screen, Want
from bisector.model.events import Failed, NotRun, Passed, Screened, ScreeningEnded, Suspect
from bisector.model.evidence import Verdict
from bisector.model.measurement import Block, Effort
from bisector.model.metrics.tracked import PeakMemory, Tracked
from bisector.model.record import CheckRecord, Record
from bisector.model.stage import ENDS
from bisector.search.compare import OBVIOUS
from bisector.search.screen import MOST_LOOKS, Looks, sift, suite_noise, without_luck
from bisector.stats.blocks import observations
from bisector.words import listed

FEWEST_TO_SCREEN = 2
"""One benchmark shares its processes with nothing."""
HINTS_OF_RARE_CALLS = 2


def discovery(record: Record) -> Want | None:
    ends = tuple(dict.fromkeys(record.ends()))
    for check in record.question.checks:
        if check.workload.suite and check.number not in record.benchmarks:
            untested = CheckRecord(record, check).untested
            broken = next((end for end in ends if end.id in untested), None)
            return GiveUp(broken, untested[broken.id]) if broken else Discover(check, ends)
    if record.question.command == "diagnose" and len(record.checks) > 1:
        names = [check.workload.name for check in record.checks]
        return Refuse(f"diagnose looks into one benchmark. Give --workload one of these: {listed(names)}.")
    return None


def lasting_failures(record: Record) -> Note | None:
    """A benchmark that is skipped, or is not there, needs no second try."""
    known = {(failure.check, failure.candidate) for failure in record.failures}
    failures = {
        (block.check, outcome.candidate): Failed(outcome.candidate, outcome.reason, block.check)
        for block in (record.blocks if record.benchmarks else ())
        for outcome in block.outcomes
        if outcome.not_run and (block.check, outcome.candidate) not in known
    }
    return Note(NotRun(tuple(failures.values()))) if failures else None


def was_skipped(measured: CheckRecord) -> bool:
    """Its author skips it on the good end, and nothing else kept it from running. So it holds up no gate."""
    good, bad = (end.id for end in measured.record.ends())
    outcomes = [outcome for block in (*measured.looks, *measured.all_blocks) for outcome in block.outcomes]
    skipping = {outcome.candidate for outcome in outcomes if outcome.not_run == "skipped"}
    failing = {outcome.candidate for outcome in outcomes if outcome.status != "ok"}
    return good in skipping and bad not in failing - skipping


def screening(record: Record) -> Iterator[Want | None]:
    """Until each benchmark that can share a process has passed, is a suspect, or cannot be measured."""
    for suite in record.benchmarks:
        benchmarks = (CheckRecord(record, check) for check in record.checks_of_suite(suite))
        sharing = [measured for measured in benchmarks if _can_share(measured)]
        waiting = list(filter(_is_waiting, sharing))
        if waiting and len(sharing) >= FEWEST_TO_SCREEN:
            yield _screening_ended(waiting, sharing) or _next_screen(waiting)


def _can_share(measured: CheckRecord) -> bool:
    if measured.record.question.shared:  # two processes that are alive together would meet there
        return False
    return measured.check.metric.takes_turns or isinstance(measured.check.metric, Tracked)


def _is_waiting(measured: CheckRecord) -> bool:
    if measured.is_decided(ENDS) or measured.check.number in measured.record.suspects:
        return False
    return not any(end.id in measured.untested for end in measured.record.ends())


def _pairs_of_processes(record: Record) -> dict[int, int]:
    """For each look's number, that of the pair of processes which took it."""
    screens = [event for _, event in record.history if isinstance(event, Screened)]
    return {look.number: pair for pair, screen in enumerate(screens) for look in screen.blocks}


def _looks(measured: CheckRecord, pair_of: Mapping[int, int]) -> Looks:
    metric, ends = measured.check.metric, [end.id for end in measured.record.ends()]
    return {pair_of[look.number]: seen for look in measured.looks for seen in observations([look], metric, ends)}


def _is_sound(look: Block, record: Record) -> bool:
    """Whatever is wrong with a look, the benchmark's own blocks will meet it again, and deal with it."""
    if any(outcome.status != "ok" or outcome.fell_back for outcome in look.outcomes):
        return False
    if any(outcome.witnessed.runs_once for outcome in look.outcomes):
        return False  # only a process of its own has a true first call
    devices = {outcome.device for outcome in look.outcomes}
    return devices == {"gpu"} or (len({device or "cpu" for device in devices}) == 1 and record.question.device != "gpu")


def _screening_ended(waiting: Sequence[CheckRecord], sharing: Sequence[CheckRecord]) -> Note | None:
    """Once a round is complete, so that each benchmark is judged by the noise of them all."""
    record = waiting[0].record
    unsound = [item for item in waiting if not all(_is_sound(look, record) for look in item.looks)]
    if unsound:
        return Note(ScreeningEnded((), tuple(Suspect(measured.check.number) for measured in unsound)))
    if len({len(measured.looks) for measured in waiting}) > 1:
        return None
    pair_of = _pairs_of_processes(record)
    taken = {measured.check.number: _looks(measured, pair_of) for measured in sharing}
    of_times = without_luck(
        {item.check.number: taken[item.check.number] for item in sharing if item.check.metric.takes_turns}
    )
    timed = suite_noise(of_times.values())
    passed, suspects = [], []
    for measured in waiting:
        number = measured.check.number
        as_taken = list(taken[number].values())
        # Figures have nothing in common: one is a count, and the next a time.
        looks, noise = (of_times[number], timed) if number in of_times else (as_taken, suite_noise([as_taken]))
        answer = sift(looks, as_taken, measured.check.threshold, noise, len(sharing))
        rare_calls = _about_rare_calls(measured)
        if isinstance(answer, Verdict) and rare_calls == "unseen" and len(looks) < MOST_LOOKS:
            continue
        if isinstance(answer, Verdict) and rare_calls == "none" and not proof.why_no_verdict(measured):
            passed.append(Passed(number, answer))
        elif answer != "again":
            size = math.exp(median(look.typical for look in looks))
            suspects.append(Suspect(number, round(size, 3)))
    return Note(ScreeningEnded(tuple(passed), tuple(suspects))) if passed or suspects else None


def _next_screen(waiting: Sequence[CheckRecord]) -> Screen:
    """Of the benchmarks that the present round has not reached."""
    record = waiting[0].record
    rounds_done = min(len(measured.looks) for measured in waiting)
    checks = [measured.check for measured in waiting if len(measured.looks) == rounds_done]
    checks.sort(key=lambda check: not isinstance(check.metric, PeakMemory))  # before others have used any memory
    longer = [(one.check.number, _longer_look(one)) for one in waiting if one.check in checks and _is_due(one)]
    return Screen(tuple(checks), record.ends(), rounds_done, tuple(longer))


def _about_rare_calls(measured: CheckRecord) -> Literal["unseen", "none", "slow"]:
    """What its long looks have shown. One that hints at slow calls may have met a stall, so another follows."""
    if not measured.check.metric.takes_turns:
        return "none"
    hints = [has_late_or_rare_calls(measured, look) for look in measured.looks if look.long]
    if hints and not hints[-1]:
        return "none"
    return "slow" if len(hints) >= HINTS_OF_RARE_CALLS else "unseen"


def _is_due(measured: CheckRecord) -> bool:
    """For a long look. One that seems plainly slower will get processes of its own in any case."""
    ends = [end.id for end in measured.record.ends()]
    last = observations(measured.looks[-1:], measured.check.metric, ends)
    return bool(last) and last[0].typical < OBVIOUS and _about_rare_calls(measured) == "unseen"


def _longer_look(measured: CheckRecord) -> Effort:
    """As many calls as it would make alone, before it could pass."""
    if are_too_slow_for_a_long_block(measured.looks[-1].outcomes, LONG_BLOCK_SECONDS):
        return Effort(thorough=True)
    return Effort(brief=True, long_seconds=LONG_BLOCK_SECONDS)
