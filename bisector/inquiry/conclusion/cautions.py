"""Warnings that follow from what was measured, for every command."""

from collections.abc import Iterator

from bisector.inquiry import proof
from bisector.inquiry.behaviour import judge_of
from bisector.inquiry.same_result import digests_differ
from bisector.inquiry.worse import SET_UP, growth, other_changes
from bisector.model.candidate import Candidate
from bisector.model.doubts import ResultChanged
from bisector.model.measurement import Block
from bisector.model.question import PYTHON
from bisector.model.record import CheckRecord, Record
from bisector.model.result import Notice
from bisector.words import counted, listed, times

ABANDONED = {
    "latest": ("latest", "The latest release was not measured."),
    "reproducer": ("reproducer", "The search for a small script was given up."),
    "way-back": ("way-back", "The search for a way back was given up."),
    "commit": ("commit", "The search for the commit was given up."),
}


def about_pair(measured: CheckRecord, before: Candidate, after: Candidate) -> Iterator[Notice]:
    old, new = measured.completed(before.id), measured.completed(after.id)
    returned_before = [outcome.returned for outcome in old if outcome.returned]
    returned_after = [outcome.returned for outcome in new if outcome.returned]
    if measured.check.metric.is_a_number and digests_differ(returned_before, returned_after):
        differs = f"The workload returns a different value with {after.id} than with {before.id}"
        yield ResultChanged(f"{differs}, so they may not be doing the same work").notice
    if not measured.check.metric.is_a_number:
        yield from judge_of(measured).notices(before.id, after.id)
    for factor in (change.factor for change in other_changes(measured, before, after) if change.metric == "import"):
        yield Notice(
            "import-time",
            f"Importing {after.id} took about {times(factor)} as long as {before.id}, which this metric leaves out. "
            "Try --metric import.",
        )
    if slower := growth(SET_UP, measured, before, after):
        yield Notice(
            "set-up-time",
            f"The set-up took about {times(slower)} as long with {after.id} as with {before.id}, and is not timed. "
            "To time it, move it into the function.",
        )
    built = measured.record.built
    pythons = [built[candidate.id].environment.python for candidate in (before, after) if candidate.id in built]
    if len(set(pythons)) > 1 and before.version != after.version and after.package != PYTHON:
        yield Notice(
            "python-changed",
            f"{before.id} and {after.id} run on different Pythons, so the change from {pythons[0]} to {pythons[1]} is "
            "part of what was measured.",
        )
    builds = [built[candidate.id].environment.gpu_builds for candidate in (before, after) if candidate.id in built]
    for name in builds[0] if builds and before.version.partition("+")[0] != after.version.partition("+")[0] else ():
        if builds[-1].get(name, builds[0][name]) != builds[0][name]:
            yield Notice(
                "cuda-changed",
                f"{name} is built for {builds[0][name]} in {before.id} and for {builds[-1][name]} in {after.id}, so "
                "that change is part of what was measured.",
            )


def about_run(record: Record) -> Iterator[Notice]:
    if record.sitting.interrupted:
        yield Notice("interrupted", "The run was interrupted. This is what it had confirmed by then.")
    yield from record.notices
    yield from proof.notices(record)
    for stage, reason in record.sitting.abandoned.items():
        kind, text = ABANDONED.get(stage.kind, ("bisect", "The upgrade could not be bisected."))
        yield Notice(kind, f"{text} {reason}")
    yield from _about_devices(record)
    yield from _about_dependencies(record)
    crashed = {name for block in record.unmended_blocks for name in _crashed_in(block, record)}
    if flaky := sorted(crashed - {failure.candidate for failure in record.failures}):
        yield Notice("flaky", f"{listed(flaky)} crashed in some processes, which were left out. See logs/.")


def _crashed_in(block: Block, record: Record) -> Iterator[str]:
    check = record.check_of(block.check)
    then = record.check_of(block.check, block.number).plan
    if then.caches != check.plan.caches:  # on a detour that has ended
        return
    if then.conditions.left_out != check.plan.conditions.left_out:  # at a line that has its own warning
        return
    # What crashes in a suite's shared process gets processes of its own, which tell whether it does so every time.
    if block.shared or check.metric.counts_failures:
        return
    for outcome in block.outcomes:
        has_proved_normal = outcome.exit_status and outcome.exit_status == check.plan.exit_status
        if outcome.status == "crashed" and not has_proved_normal:
            yield outcome.candidate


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
            f"{listed(on_cpu)} ran on the CPU, and {listed(elsewhere)} did not. Two devices are never "
            "compared: find out why the accelerator was not used.",
        )
    yield from _about_cards(record)


def _about_cards(record: Record) -> Iterator[Notice]:
    used = [block.cards_used for block in record.blocks]
    if throttled := [cards for cards in used if any(card.throttled for card in cards)]:
        why = listed(sorted({reason for cards in throttled for card in cards for reason in card.throttled}))
        yield Notice("gpu-throttled", f"The GPU was throttled ({why}) around {counted(len(throttled), 'comparison')}.")
    if shared := [cards for cards in used if any(card.other_users for card in cards)]:
        found = f"Other processes were using the GPU around {counted(len(shared), 'comparison')}."
        yield Notice("gpu-shared", f"{found} CUDA_VISIBLE_DEVICES chooses another card.")


def _about_dependencies(record: Record) -> Iterator[Notice]:
    for distribution in dict.fromkeys(added.distribution for added in record.provided):
        alike = [added for added in record.provided if added.distribution == distribution]
        first = alike[0]
        where = "on all sides" if first.for_all else f"for {listed([added.candidate for added in alike])}"
        why = f"a package of {first.candidate} needs `{first.module}` and does not require it"
        yield Notice("also-installed", f"{distribution} was also installed {where}, since {why}.")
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
