"""A pass is made only from proof. Blocks that show no slowdown are one part of it, and four more are needed.

| File | Shows that |
| --- | --- |
| `ran.py` | The work ran, with the candidate's code, in the timed span |
| `amount.py` | Both sides did the same amount of it |
| `caches.py` | No cache stood in for it |
| `rest.py` | Nothing else that was seen is clearly worse |

Each yields its doubts, and may ask for another way to measure: a mend, which lasts, or a detour, which does not.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bisector.inquiry.proof.passing import amount, caches, detours, ran, rest, so_far
from bisector.inquiry.proof.passing.evidence import Evidence
from bisector.inquiry.stages.blocks import wanted_block
from bisector.inquiry.wants import Note, Want, Witness
from bisector.model.doubts import Doubt, Unjudged, Unwitnessed
from bisector.model.events import Decided
from bisector.model.evidence import Answer, Verdict
from bisector.model.measurement import MemoryNeed
from bisector.model.record import CheckRecord

PROOFS = (ran.doubts, amount.doubts, caches.doubts, rest.doubts)
MENDS = (caches.mend, ran.mend)
MOST_TURNS = 3
"""Of the witness, for a workload that fails under it. It may only be flaky."""


@dataclass(frozen=True)
class Standing:
    """What a check's blocks may be called, given the proof."""

    answer: Answer
    doubt: Doubt | None = None
    """Why that is no pass."""


def standing(measured: CheckRecord, verdict: Verdict) -> Standing:
    """The only way from a verdict of the blocks to a pass."""
    if not so_far.needs_proof(measured, verdict):
        return Standing(verdict.answer)
    if evidence := Evidence.of(measured):
        if barring := _barring(evidence):
            return Standing("inconclusive", barring[0])
        if not (_another_witness(evidence, barring) or detours.is_on_one(measured) or next(_detours(evidence), None)):
            return Standing(verdict.answer)
    was_cut_short = measured.record.sitting.out_of_time and (not verdict.is_open or detours.is_on_one(measured))
    if was_cut_short and Unjudged.kind not in measured.record.question.accept:
        seen = f"{measured.check.workload.name} showed no slowdown, and the time ran out before the rest of the proof"
        return Standing("inconclusive", Unjudged(seen))
    return Standing("inconclusive")


def _barring(evidence: Evidence) -> list[Doubt]:
    """The doubts that bar a pass."""
    found: list[Doubt]
    if failed := next((one for one in evidence.account.testimonies if one.failure), None):
        found = [Unwitnessed(f"{evidence.name} could not be watched with {failed.candidate} ({failed.failure})")]
    else:
        found = [doubt for proof in PROOFS for doubt in proof(evidence)]
    return [doubt for doubt in found if not (doubt.allows_a_pass or evidence.accepts(doubt.kind))]


def _detours(evidence: Evidence) -> Iterator[detours.Detour]:
    found = (*rest.detours(evidence), *caches.detours(evidence)) if evidence.is_whole else ()
    return (detour for detour in found if not detours.was_taken(evidence.measured, detour))


def next_want(measured: CheckRecord, is_early: bool = True) -> Want | None:
    """`is_early` lets it begin before the blocks have their verdict, so that a mend loses few of them."""
    verdict = so_far.verdict(measured)
    if measured.record.sitting.out_of_time:
        return None
    if detours.is_on_one(measured):
        is_settled = not so_far.needs_proof(measured, verdict) or measured.interim.verdict is not None
        ending = None if is_settled else detours.ending(measured, verdict)
        return Note(ending) if ending else None
    if not so_far.may_pass(measured, verdict):
        return None
    if verdict is None and not (is_early and so_far.is_time_to_watch(measured)):
        return None
    evidence = Evidence.of(measured)
    if evidence is None:
        return Witness((measured.check,), measured.record.ends(), _together(measured))
    barring = _barring(evidence)
    if want := _another_witness(evidence, barring):
        return want
    is_level = so_far.shows_nothing(measured) and not measured.record.question.scan
    if evidence.is_whole and (is_level or (verdict and not verdict.is_open)):
        for mend in MENDS:
            if planned := mend(evidence):
                return Note(planned)
    if barring:
        is_pointless = verdict is None and is_level  # further blocks could neither pass nor fail it
        return (
            Note(Decided(so_far.stage(measured), measured.check.number, Verdict("inconclusive")))
            if is_pointless
            else None
        )
    detour = next(_detours(evidence), None) if verdict else None
    return Note(detour.begun(measured)) if detour else None


def of_a_suite(passed: Sequence[CheckRecord]) -> Want | None:
    """Benchmarks that have passed their screening share the witness's processes too."""
    unseen = [measured for measured in passed if not measured.accounts]
    if len(unseen) < 2 or unseen[0].record.sitting.out_of_time:
        return None
    checks = tuple(measured.check for measured in unseen)
    return Witness(checks, unseen[0].record.ends(), MemoryNeed(2 * max(one.memory for one in unseen[0].ran)))


def _another_witness(evidence: Evidence, barring: Sequence[Doubt]) -> Witness | None:
    measured, ends = evidence.measured, evidence.measured.record.ends()
    again = Witness((measured.check,), ends)
    if not evidence.is_whole:
        return again if len(measured.accounts) < MOST_TURNS else None
    if key := amount.to_slow(evidence):
        return Witness((measured.check,), ends[:1], slowed=key)
    mended = ran.MENDED + caches.MENDED if any(mend(evidence) for mend in MENDS) else ()
    is_in_doubt = amount.is_unclear(evidence) or any(doubt.kind not in mended for doubt in barring)
    return again if is_in_doubt and not evidence.account.is_alone else None


def _together(measured: CheckRecord) -> MemoryNeed | None:
    wanted = wanted_block(measured, measured.record.ends())
    have_taken_turns = any(block.interleaved for block in measured.blocks[-1:])
    is_a_script_on_the_cpu = not measured.check.has_calls and measured.record.start.device == "cpu"
    may = wanted.together and not measured.contacts and (have_taken_turns or is_a_script_on_the_cpu)
    return wanted.memory if may else None
