"""A differential flame graph, as nested bars that a page shows with no script.

A profile has only each function's callers, and no whole stacks. So where a function is called from several places,
what it calls is shared among them in proportion.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from bisector.model.profile import Graph
from bisector.words import duration_text

NARROWEST = 0.01
"""Of the whole width. A narrower bar could not be pointed at."""
DEEPEST = 60
WHOLE = "(the whole call)"


@dataclass(frozen=True)
class Flame:
    name: str
    width: float
    """As a share of its caller's."""
    newness: float
    """The share of its time that it did not take before. Below zero where it got faster."""
    figures: str
    callees: tuple["Flame", ...]


def _edges(graph: Graph) -> dict[str, dict[str, float]]:
    """By caller and callee. What no function in the graph called hangs under WHOLE."""
    edges: defaultdict[str, dict[str, float]] = defaultdict(dict)
    for name, item in graph.items():
        callers = [caller for caller in item.callers if caller.name in graph]
        for caller in callers:
            edges[caller.name][name] = caller.total
        if not callers:
            edges[WHOLE][name] = item.total
    return edges


def flames(old: Graph, new: Graph) -> tuple[Flame, ...]:
    before, after = _edges(old), _edges(new)
    whole = sum(after[WHOLE].values())

    def under(path: tuple[str, ...], was: float, now: float) -> Iterator[tuple[str, float, float, tuple[str, ...]]]:
        """Each callee with its seconds along this path. Our own frames give way to what they call."""
        caller = path[-1]
        callees = {name: seconds for name, seconds in after[caller].items() if name not in path}
        old_total = old[caller].total if caller in old else sum(before[caller].values())
        new_total = max(new[caller].total if caller in new else 0.0, sum(callees.values()))
        for name, seconds in sorted(callees.items(), key=lambda item: -item[1]):
            then = before[caller].get(name, 0.0) * was / old_total if old_total else 0.0
            share = seconds * now / new_total if new_total else 0.0
            if share < NARROWEST * whole or not share or len(path) > DEEPEST:
                continue
            if new[name].code == "ours" or "<frozen importlib" in name:
                yield from under((*path, name), then, share)
            else:
                yield name, then, share, (*path, name)

    def flame(name: str, was: float, now: float, path: tuple[str, ...], of: float) -> Flame:
        figures = f"{name}: {duration_text(was) if was else 'none'} → {duration_text(now)}"
        callees = tuple(flame(*callee, of=now) for callee in under(path, was, now))
        return Flame(name, now / of, (now - was) / max(now, was), figures, callees)

    return (flame(WHOLE, sum(before[WHOLE].values()), whole, (WHOLE,), whole),) if whole else ()
