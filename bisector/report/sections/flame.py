"""A differential flame graph, as nested bars that a page shows with no script.

A profile has only each function's callers, and no whole stacks. So where a function is called from several places,
what it calls is shared among them in proportion.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from bisector.model.profile import Graph, Symbol
from bisector.words import duration_text

NARROWEST = 0.01
"""Of the whole width. A narrower bar could not be pointed at."""
DEEPEST = 60
WHOLE = Symbol("(the whole call)")


@dataclass(frozen=True)
class Flame:
    name: str
    width: float
    """As a share of its caller's."""
    newness: float
    """The share of its time that it did not take before. Below zero where it got faster."""
    figures: str
    callees: tuple["Flame", ...]


def _edges(graph: Graph) -> dict[Symbol, dict[Symbol, float]]:
    """By caller and callee. What no function in the graph called hangs under WHOLE."""
    edges: defaultdict[Symbol, dict[Symbol, float]] = defaultdict(dict)
    for symbol, item in graph.items():
        callers = [caller for caller in item.callers if caller.symbol in graph]
        for caller in callers:
            edges[caller.symbol][symbol] = caller.total
        if not callers:
            edges[WHOLE][symbol] = item.total
    return edges


def flames(old: Graph, new: Graph) -> tuple[Flame, ...]:
    before, after = _edges(old), _edges(new)
    whole = sum(after[WHOLE].values())

    def under(
        path: tuple[Symbol, ...], was: float, now: float
    ) -> Iterator[tuple[Symbol, float, float, tuple[Symbol, ...]]]:
        """Each callee with its seconds along this path. Our own frames give way to what they call."""
        caller = path[-1]
        callees = {symbol: seconds for symbol, seconds in after[caller].items() if symbol not in path}
        old_total = old[caller].total if caller in old else sum(before[caller].values())
        new_total = max(new[caller].total if caller in new else 0.0, sum(callees.values()))
        for symbol, seconds in sorted(callees.items(), key=lambda item: -item[1]):
            then = before[caller].get(symbol, 0.0) * was / old_total if old_total else 0.0
            share = seconds * now / new_total if new_total else 0.0
            if share < NARROWEST * whole or not share or len(path) > DEEPEST:
                continue
            if new[symbol].code == "ours" or symbol.is_of_the_import_system:
                yield from under((*path, symbol), then, share)
            else:
                yield symbol, then, share, (*path, symbol)

    def flame(symbol: Symbol, was: float, now: float, path: tuple[Symbol, ...], of: float) -> Flame:
        figures = f"{symbol.label}: {duration_text(was) if was else 'none'} → {duration_text(now)}"
        callees = tuple(flame(*callee, of=now) for callee in under(path, was, now))
        return Flame(symbol.label, now / of, (now - was) / max(now, was), figures, callees)

    return (flame(WHOLE, sum(before[WHOLE].values()), whole, (WHOLE,), whole),) if whole else ()
