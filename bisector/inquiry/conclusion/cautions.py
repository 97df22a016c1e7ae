"""Warnings that follow from what was measured, for every command."""

from collections.abc import Iterator, Sequence
from statistics import median

from bisector.inquiry.conclusion.returned import results_differ
from bisector.model.candidate import Candidate
from bisector.model.measurement import Outcome
from bisector.model.record import CheckRecord, Record
from bisector.model.result import Notice
from bisector.words import counted, listed, times

IMPORTS_TO_JUDGE = 3
"""On each side. Imports are timed once a process, and the first may read from a cold disk."""
SLOWER_IMPORT = 1.5
"""Imports are not paired as calls are, so only a large ratio can be believed."""
NOTICEABLE_IMPORT = 0.05
"""Seconds. Nobody minds an import that grew by less."""


def about_pair(measured: CheckRecord, before: Candidate, after: Candidate) -> Iterator[Notice]:
    old, new = measured.completed(before.id), measured.completed(after.id)
    returned_before = [outcome.returned for outcome in old if outcome.returned]
    returned_after = [outcome.returned for outcome in new if outcome.returned]
    if results_differ(returned_before, returned_after):
        yield Notice(
            "result-changed",
            f"The workload returns a different value with {after.id} than with {before.id}, so they may not be doing "
            "the same work.",
        )
    if measured.check.metric.takes_turns and (factor := _slower_import(old, new)):
        yield Notice(
            "import-time",
            f"Importing {after.id} took about {times(factor)} as long as {before.id}, which this metric leaves out. "
            "Try --metric import.",
        )
    built = measured.record.built
    pythons = [built[candidate.id].environment.python for candidate in (before, after) if candidate.id in built]
    if len(set(pythons)) > 1 and before.version != after.version:
        yield Notice(
            "python-changed",
            f"No Python runs both {before.id} and {after.id}, so the change from {pythons[0]} to {pythons[1]} is part "
            "of what was measured.",
        )


def _import_seconds(outcomes: Sequence[Outcome]) -> list[float]:
    return [outcome.imported.wall - outcome.imported.queued for outcome in outcomes if outcome.imported]


def _slower_import(old: Sequence[Outcome], new: Sequence[Outcome]) -> float | None:
    before, after = _import_seconds(old), _import_seconds(new)
    if min(len(before), len(after)) < IMPORTS_TO_JUDGE:
        return None
    usual = median(before)
    if min(after) > max(SLOWER_IMPORT * usual, usual + NOTICEABLE_IMPORT):
        return median(after) / usual
    return None


def about_run(record: Record) -> Iterator[Notice]:
    yield from record.notices
    for stage, reason in record.sitting.abandoned.items():
        if stage.kind == "latest":
            yield Notice("latest", f"The latest release was not measured. {reason}")
        else:
            yield Notice("bisect", f"The upgrade could not be bisected. {reason}")
    yield from _about_devices(record)
    yield from _about_dependencies(record)
    outcomes = (outcome for block in record.blocks for outcome in block.outcomes)
    crashed = {outcome.candidate for outcome in outcomes if outcome.status == "crashed"}
    if flaky := sorted(crashed - {failure.candidate for failure in record.failures}):
        yield Notice("flaky", f"{listed(flaky)} crashed in some processes, which were left out. See logs/.")


def _devices(record: Record) -> dict[str, str]:
    """What each candidate's framework said that it used."""
    outcomes = (outcome for block in record.blocks for outcome in block.outcomes)
    return {outcome.candidate: outcome.device for outcome in outcomes if outcome.device}


def device_used(record: Record) -> str:
    used = set(_devices(record).values())
    used |= {series.device for tried in record.experiments.values() for series in tried.series if series.device}
    if accelerators := used - {"cpu"}:
        return min(accelerators)
    return "cpu" if used or record.blocks else record.start.device


def _about_devices(record: Record) -> Iterator[Notice]:
    devices = _devices(record)
    on_cpu = [name for name, device in devices.items() if device == "cpu"]
    elsewhere = [name for name, device in devices.items() if device != "cpu"]
    if on_cpu and elsewhere:
        yield Notice(
            "cpu-fallback",
            f"{listed(on_cpu)} ran on the CPU, and {listed(elsewhere)} did not. A ratio between those compares two "
            "devices: find out why the accelerator was not used.",
        )
    cards = [block.machine.gpu for block in record.blocks if block.machine.gpu]
    if throttled := [card for card in cards if card.throttled]:
        why = listed(sorted({reason for card in throttled for reason in card.throttled}))
        yield Notice("gpu-throttled", f"The GPU was throttled ({why}) around {counted(len(throttled), 'block')}.")
    if shared := [card for card in cards if card.other_users]:
        yield Notice("gpu-shared", f"Other processes were using the GPU around {counted(len(shared), 'block')}.")


def _about_dependencies(record: Record) -> Iterator[Notice]:
    sides = [record.side(name) for name in record.built]
    for side in sides:
        for note in side.environment.notes:
            yield Notice("dependencies", f"{side.candidate.id} {note}")
    releases = [side for side in sides if side.candidate.source.published and side.candidate.source.installs_package]
    if any(len(side.environment.installed) > 1 and not side.candidate.dependencies_of for side in releases):
        yield Notice(
            "no-upload-times",
            "The index gives no upload times, so each release has today's dependencies, not those of its own day.",
        )
