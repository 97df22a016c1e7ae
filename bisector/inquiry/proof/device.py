"""Both sides ran on the same kind of device, and none fell back from the GPU that it was built for."""

from bisector.model.events import Failed
from bisector.model.measurement import CPU_ONLY_BUILD, Outcome
from bisector.model.record import CheckRecord

ALL_ON_THE_CPU = "--device cpu compares them all on the CPU"
UNSEEN_CHILDREN = 2
"""Processes of a candidate with no child seen on a card, before that counts. One child may have been too brief."""


def on_another_device(measured: CheckRecord) -> Failed | None:
    """A candidate that is to be stepped around. The ends set the device, and an accelerator wins over the CPU."""
    outcomes = [outcome for outcome in measured.outcomes if outcome.status == "ok"]
    ends = {candidate.id for candidate in measured.record.ends()}
    at_the_ends = {outcome.device for outcome in outcomes if outcome.candidate in ends and outcome.device}
    wanted = min(at_the_ends - {"cpu"} or at_the_ends, default=None)
    for outcome in outcomes:
        if outcome.candidate not in measured.untested and (reason := _reason(measured, outcome, wanted)):
            return Failed(outcome.candidate, reason, measured.check.number)
    return _timed_out_on_the_cpu(measured, "gpu" if measured.record.question.device == "gpu" else wanted)


def _timed_out_on_the_cpu(measured: CheckRecord, wanted: str | None) -> Failed | None:
    """Such a time-out is no sign of a slow version, unless the ends run on the CPU too."""
    if measured.check.metric.counts_failures:
        return None  # it may hang before it gets to the GPU
    for outcome in measured.outcomes:
        if outcome.status != "timeout" or outcome.device != "cpu" or outcome.candidate in measured.untested:
            continue
        if outcome.fell_back and wanted != "cpu":
            return Failed(outcome.candidate, outcome.reason, measured.check.number)
        if wanted == "gpu":
            reason = f"{outcome.reason}, and had not used the GPU; a longer --timeout may show why"
            return Failed(outcome.candidate, reason, measured.check.number)
    return None


def _reason(measured: CheckRecord, outcome: Outcome, wanted: str | None) -> str:
    if measured.check.metric.ends_at_import:
        return ""  # no device has had any work yet
    because = f", because {outcome.fell_back}" if outcome.fell_back else ""
    if measured.record.question.device == "gpu" and outcome.device != "gpu":
        return f"it ran on the CPU, not on the GPU that --device gpu asks for{because}"
    device = outcome.device or ("cpu" if wanted == "gpu" and _never_touched_a_card(measured, outcome) else None)
    if wanted and device and device != wanted:
        return f"it ran on the {device.upper()}{because}, and another version on the {wanted.upper()}; {ALL_ON_THE_CPU}"
    if outcome.fell_back and not _was_meant_for_the_cpu(measured, outcome):
        return f"it fell back on the CPU{because}; {ALL_ON_THE_CPU}"
    return ""


def _never_touched_a_card(measured: CheckRecord, outcome: Outcome) -> bool:
    """For a process with no framework to ask."""
    completed = measured.completed(outcome.candidate)
    has_had_its_chance = len(completed) >= UNSEEN_CHILDREN or not measured.check.workload.indirect
    return has_had_its_chance and not any(one.device for one in completed)


def _was_meant_for_the_cpu(measured: CheckRecord, outcome: Outcome) -> bool:
    """The user has brought a CPU build, as in an image or a base environment, and we have installed no other."""
    built = measured.record.built.get(outcome.candidate)
    return outcome.fell_back == CPU_ONLY_BUILD and not (built and built.environment.gpu_builds)
