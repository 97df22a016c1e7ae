"""Where a process did its work, from its own answers, its children and its log."""

from collections.abc import Sequence
from dataclasses import replace

from bisector.measure.gpu import causes
from bisector.measure.gpu.visible import Given
from bisector.model.measurement import Outcome
from bisector.probe.protocol import Context, Facts, TimedOut


def _cards_used(contexts: Sequence[Context], given: Given) -> tuple[str, ...]:
    """Empty unless every one is known."""
    by_digits = {uuid.partition("-")[2].replace("-", ""): uuid for uuid in given.uuids}
    by_number: dict[int | None, str] = dict(enumerate(given.uuids))
    used = [by_digits.get(context.uuid) or by_number.get(context.number, "") for context in contexts]
    return tuple(used) if all(used) else ()


def with_device(outcome: Outcome, facts: Facts, log: str, given: Given | None) -> Outcome:
    """For a process that was meant to have a GPU."""
    cards = facts.frameworks.cards
    assert cards
    if facts.children == "context":
        return replace(outcome, device="gpu")
    if outcome.device not in ("cpu", None):
        return replace(outcome, cards=_cards_used(cards.contexts, given) if given else ())
    if cards.chose_the_cpu:
        return outcome
    if cause := causes.of_falling_back(cards.refusals, log, cards.built_for, given.cuda if given else ""):
        return replace(outcome, device="cpu", fell_back=cause)
    if facts.children == "started":
        return replace(outcome, device="gpu")
    # A child has loaded the driver, and may have worked on the card between two looks.
    return replace(outcome, device=None) if facts.children == "driver" else outcome


def timed_out_with_device(outcome: Outcome, timed_out: TimedOut, log: str) -> Outcome:
    """A process that has timed out answers no questions, so only its log and the memory maps are left.

    A context does not prove work on the card, since some frameworks make one and then fall back.
    """
    if outcome.phase == "import":
        return outcome
    if cause := causes.of_falling_back({}, log, "", ""):
        return replace(outcome, device="cpu", fell_back=cause, reason=f"{outcome.reason} on the CPU, because {cause}")
    if outcome.phase == "call" and not timed_out.has_context:
        return replace(outcome, device="cpu")
    return outcome
