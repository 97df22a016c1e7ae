"""The machine, and what a run took of it."""

from collections import Counter

from bisector.model.measurement import Machine
from bisector.model.result import Result
from bisector.words import counted, duration_text, size_text


def machine_text(machine: Machine) -> str:
    kinds = Counter(card.name for card in machine.cards)
    card = "".join(f", {count} × {name}" if count > 1 else f", {name}" for name, count in kinds.items())
    if machine.gpu:
        card += f" (driver {machine.gpu.driver})"
    return f"{machine.cpu}, {counted(machine.cores, 'core')}, {size_text(machine.memory)}, {machine.system}{card}"


def cost_text(result: Result) -> str:
    cost = result.cost
    environments = f"{counted(cost.environments, 'environment')} ({cost.built} built)"
    answer = f" (the answer after {duration_text(cost.seconds_to_answer)})" if cost.seconds_to_answer else ""
    return f"{environments}, {counted(cost.processes, 'process')}, {duration_text(cost.seconds)}{answer}"
