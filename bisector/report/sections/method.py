"""The report's section on the machine, and on how the versions were compared."""

from collections.abc import Iterable, Iterator
from statistics import median

from bisector.model.findings import Findings, Sides
from bisector.model.metrics.result import tolerance_text
from bisector.model.record import CheckRecord
from bisector.model.result import RunResult
from bisector.report.sections.part import MOST_ITEMS, Part
from bisector.report.sentences.machine import cost_text, machine_text
from bisector.words import counted, duration_text, percent, times


def machine_and_method(findings: Findings, also: Iterable[Part] = (), is_public: bool = False) -> Iterator[Part]:
    """Folded away. A public one says nothing of the user's workload."""
    yield Part("fold", "Machine and method")
    yield from _machine_and_method(findings)
    if isinstance(findings.result, RunResult) and not is_public:
        yield from _method_of_bisection(findings.followed.measured, findings.result, findings.compared)
    yield from also
    yield Part("end")


def _machine_and_method(findings: Findings) -> Iterator[Part]:
    record, result = findings.record, findings.result
    machines = [block.machine for block in record.blocks] or [record.start.machine]
    for text in list(dict.fromkeys(map(machine_text, machines)))[:MOST_ITEMS]:
        yield Part("item", text)
    load = median(machine.load for machine in machines)
    yield Part(
        "item", f"Load average {load:.1f} on those cores. {cost_text(result)}, with bisector {record.start.bisector}."
    )
    if supplied := {name for built in record.built.values() for name in built.environment.from_base}:
        yield Part("item", f"An existing environment supplied {counted(len(supplied), 'package')}.")
    if record.blocks and any(check.metric.is_a_number for check in record.checks):
        how = "taking turns" if any(block.interleaved for block in record.blocks) else "one after the other"
        yield Part(
            "item",
            f"Versions are compared in pairs of fresh processes, {how}. A machine's speed drifts, so only each pair's "
            "ratio is kept, and the times shown are one version's time multiplied by the ratios.",
        )
    of_scripts = (measured for measured in record.of_each_check() if measured.plan.one_core)
    if any(block.interleaved for measured in of_scripts for block in measured.blocks):
        yield Part(
            "item",
            "The machine's speed was unsteady, so scripts that could ran at once on one core, each timed by its share.",
        )


def _method_of_bisection(measured: CheckRecord, result: RunResult, sides: Sides | None) -> Iterator[Part]:
    if not measured.check.metric.is_a_number:
        yield Part("item", _method_without_numbers(measured))
        return
    statistic = "mean" if result.statistic == "mean" else "typical call"
    statistic = "time for the same steps of the job" if measured.check.metric.adds_up else statistic
    rule = (
        f"A step of {percent(measured.check.threshold)} or more in the {statistic} counts once fresh pairs confirm "
        "it; only those give its interval."
    )
    if result.detectable:
        rule += f" This run could have seen a ratio of {times(result.detectable)}."
    yield Part("item", rule)
    if measured.glances:
        yield Part("item", "Releases in between were placed by one run each. Those runs only guided the search.")
    if not (sides and measured.check.workload.function and measured.check.metric.takes_turns):
        return
    for side in (sides.before, sides.after):
        name = side.candidate.id
        if first_calls := [outcome.warmup[0].wall for outcome in measured.completed(name) if outcome.warmup]:
            yield Part(
                "item", f"Warm-up is left out: the first call of {name} took {duration_text(median(first_calls))}."
            )


def _method_without_numbers(measured: CheckRecord) -> str:
    metric = measured.check.metric
    if metric.counts_failures:
        return (
            "A process fails by an exception, a signal, an exit status or the time-out of "
            f"{measured.record.question.timeout:g} s. A step counts once repeated processes confirm both of its sides."
        )
    return (
        f"Each result is compared with that of {measured.record.ends()[0].id}, number by number, within "
        f"{tolerance_text(metric)}. A step counts once repeated pairs confirm each of its sides."
    )
