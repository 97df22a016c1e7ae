"""Warnings that follow from what was measured."""

from collections.abc import Iterator, Sequence
from statistics import fmean, median

from bisector.model.events import Record
from bisector.model.measurement import Outcome
from bisector.model.result import Notice
from bisector.words import counted, listed, times

ROUNDING = 1e-4
Digest = Sequence[float | str]


def finished(record: Record, check: int, candidate: str) -> list[Outcome]:
    blocks = (block for block in record.blocks if block.check == check)
    return [o for block in blocks for o in block.outcomes if o.candidate == candidate and o.status == "ok"]


def results_differ(before: Sequence[Digest], after: Sequence[Digest]) -> bool:
    """Whether some part differs between the sides by more than rounding, and far more than within them."""
    if min(len(before), len(after)) < 2:
        return False
    lengths = [{len(digest) for digest in side} for side in (before, after)]
    if len(lengths[0]) > 1 or len(lengths[1]) > 1:
        return False
    for old, new in zip(zip(*before, strict=True), zip(*after, strict=True), strict=False):
        a, b = ([part for part in parts if not isinstance(part, str)] for parts in (old, new))
        if len(a) + len(b) < len(old) + len(new):
            if len(set(old)) == len(set(new)) == 1 and old[0] != new[0]:
                return True
            continue
        scatter = max(max(a) - min(a), max(b) - min(b))
        if abs(fmean(a) - fmean(b)) > 30 * scatter + ROUNDING * max(map(abs, a + b)) + 1e-6:
            return True
    return lengths[0] != lengths[1]


def devices(record: Record) -> dict[str, str]:
    outcomes = (outcome for block in record.blocks for outcome in block.outcomes)
    return {outcome.candidate: outcome.device for outcome in outcomes if outcome.device}


def device_used(record: Record) -> str:
    used = set(devices(record).values())
    used |= {series.device for tried in record.experiments.values() for series in tried.series if series.device}
    return max(used, key=lambda name: name != "cpu", default=record.start.device if not record.blocks else "cpu")


def about_pair(record: Record, check: int, before: str, after: str) -> Iterator[Notice]:
    old, new = finished(record, check, before), finished(record, check, after)
    if results_differ(*([o.returned for o in side if o.returned] for side in (old, new))):
        yield Notice(
            "result-changed",
            f"The workload returns a different value with {after} than with {before}, so they may not be doing "
            "the same work.",
        )
    imports = [[o.imported.wall - o.imported.queued for o in side if o.imported] for side in (old, new)]
    if record.question.checks[check].metric.kind == "time" and all(len(side) > 2 for side in imports):
        slow, fast = min(imports[1]), median(imports[0])
        if slow > 1.5 * fast and slow - fast > 0.05:
            yield Notice(
                "import-time",
                f"Importing {after} took about {times(median(imports[1]) / fast)} as long as {before}, which this "
                "metric leaves out. Try --metric import.",
            )
    pythons = [record.built[name].environment.python for name in (before, after) if name in record.built]
    if len(set(pythons)) > 1 and record.candidates[before].version != record.candidates[after].version:
        yield Notice(
            "python-changed",
            f"No Python runs both {before} and {after}, so the change from {pythons[0]} to {pythons[1]} is part of "
            "what was measured.",
        )


def about_run(record: Record) -> Iterator[Notice]:
    yield from record.notices
    used = devices(record)
    on_cpu = [name for name, device in used.items() if device == "cpu"]
    if on_cpu and len(on_cpu) < len(used):
        yield Notice(
            "cpu-fallback",
            f"{listed(on_cpu)} ran on the CPU, and {listed([n for n in used if n not in on_cpu])} did not. A ratio "
            "between those compares two devices: find out why the accelerator was not used.",
        )
    cards = [block.machine.gpu for block in record.blocks if block.machine.gpu]
    if throttled := [card for card in cards if card.throttled]:
        why = listed(sorted({reason for card in throttled for reason in card.throttled}))
        yield Notice("gpu-throttled", f"The GPU was throttled ({why}) around {counted(len(throttled), 'block')}.")
    if shared := sum(card.other_users > 0 for card in cards):
        yield Notice("gpu-shared", f"Other processes were using the GPU around {counted(shared, 'block')}.")
    for name, built in record.built.items():
        notes = (note for note in built.environment.notes if not note.startswith("built from source"))
        yield from (Notice("dependencies", f"{name} {note}") for note in notes)
    undated = [
        name
        for name, built in record.built.items()
        if (candidate := record.candidates[name]).kind == "release"
        and not candidate.dependencies_of
        and len(built.environment.installed) > 1
    ]
    if undated:
        yield Notice(
            "no-upload-times",
            "The index gives no upload times, so each release has today's dependencies, not those of its own day.",
        )
    crashed = {o.candidate for block in record.blocks for o in block.outcomes if o.status == "crashed"}
    if flaky := sorted(crashed - {failure.candidate for failure in record.failures}):
        yield Notice("flaky", f"{listed(flaky)} crashed in some processes, which were left out. See logs/.")
