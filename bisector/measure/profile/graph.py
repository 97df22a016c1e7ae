"""From the probe's rounds of a profile to the functions that go on record."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from bisector.measure.profile.names import Named, Names
from bisector.model.profile import Caller, Function, Symbol
from bisector.probe.protocol import Allocation, Place, Round
from bisector.words import base_name

MOST_FUNCTIONS = 300
LEAST_SHARE = 0.001
"""Of the whole call. Smaller functions explain no step, and would only make the journal long."""
LARGEST_SCATTER = 0.25
"""Of a function's time. A round that took longer still was disturbed, and says nothing about the quickest."""
ONE_STALL = 0.00025
"""Seconds. In a profile of a single call, any function may have met a page fault or lost its core."""
MOST_ALLOCATIONS = 100
DIGITS = 4


@dataclass
class _Tally:
    """One function in one round."""

    calls: float = 0.0
    own: float = 0.0
    total: float = 0.0
    calls_from: defaultdict[Symbol, float] = field(default_factory=lambda: defaultdict(float))
    total_from: defaultdict[Symbol, float] = field(default_factory=lambda: defaultdict(float))


def functions_from(
    rounds: Sequence[Round], name: Callable[..., Named], also_kept: Collection[Symbol]
) -> tuple[Function, ...]:
    """Each has the figures of its quickest round, since noise only adds time. `name` takes a place."""
    named = {place: name(*place) for place in _worth_keeping(rounds[-1], also_kept)}
    tallies = [_tallies(reply, named) for reply in rounds]
    functions = {}
    for (_, line, _), one in named.items():
        seen = [tally.get(one.symbol, _Tally()) for tally in tallies]
        best = min((tally for tally in seen if tally.calls), key=lambda tally: tally.total)
        owns = [tally.own for tally in seen if tally.calls]
        callers = (Caller(by, _short(calls), _short(best.total_from[by])) for by, calls in best.calls_from.items())
        figures = map(_short, (best.calls, min(owns), best.total, _scatter(owns, rounds[-1].calls)))
        calls, own, total, scatter = figures
        functions[one.symbol] = Function(
            one.symbol, calls, own, total, scatter, tuple(callers), one.code, one.path, line
        )
    return tuple(functions.values())


def _scatter(owns: Sequence[float], calls: int) -> float:
    """The quickest round is the one that counts, so what matters is how near the next one came to it."""
    least, second, *_ = sorted([*owns, max(owns)])
    return max(min(second - least, LARGEST_SCATTER * least), ONE_STALL if calls == 1 else 0.0)


def _worth_keeping(reply: Round, also_kept: Collection[Symbol]) -> list[Place]:
    """A caller takes as long as what it calls, so those that are kept hang together."""
    totals: defaultdict[Place, float] = defaultdict(float)
    for place, _, _, total, _ in reply.graph:
        totals[place] += total
    least = LEAST_SHARE * sum(own for _, _, own, _, _ in reply.graph)
    largest_first = sorted(totals, key=lambda place: -totals[place])
    large = {place for place in largest_first[:MOST_FUNCTIONS] if totals[place] >= least}
    wanted = set(map(_as_profiled, also_kept))
    return [place for place in largest_first if place in large or _as_if_named(place) in wanted]


def _as_profiled(symbol: Symbol) -> tuple[str, str]:
    """The profiler knows a function's own name, and not its class."""
    return (symbol.name.rpartition(".")[2], base_name(symbol.file)) if symbol.file else (symbol.name, "")


def _as_if_named(place: Place) -> tuple[str, str]:
    """Finding the real name means parsing its file, which is too slow for the thousands that are not kept."""
    path, _, name = place
    return name, base_name(path)


def _tallies(reply: Round, named: dict[Place, Named]) -> dict[Symbol, _Tally]:
    found: defaultdict[Symbol, _Tally] = defaultdict(_Tally)
    for place, calls, own, total, callees in reply.graph:
        if not (one := named.get(place)):
            continue
        tally = found[one.symbol]
        tally.calls += calls / reply.calls
        tally.own += own / reply.calls
        tally.total += total / reply.calls
        for callee, count, seconds in callees:
            called = named.get(callee)
            if called and called.symbol != one.symbol:
                found[called.symbol].calls_from[one.symbol] += count / reply.calls
                found[called.symbol].total_from[one.symbol] += seconds / reply.calls
            elif called and callee != place:  # two places bear one name, and the outer one's time holds the inner's
                tally.total -= seconds / reply.calls
    return found


def _short(value: float) -> float:
    return float(f"{value:.{DIGITS}g}") if value < 10**DIGITS else round(value)


def allocations_from(rows: Sequence[Allocation], names: Names) -> tuple[Function, ...]:
    """Each is put down to the innermost function of a package that moved, since that asked for it."""
    sizes: Counter[Named] = Counter()
    lines: dict[Named, int] = {}
    for size, frames in rows:
        path, line = next((frame for frame in frames if names.has_moved(frame[0])), frames[0])
        named = names.of_line(path, line)
        sizes[named] += size
        lines.setdefault(named, line)
    largest = ((one, size) for one, size in sizes.most_common(MOST_ALLOCATIONS) if one.code != "ours")
    return tuple(Function(one.symbol, 1, size, size, path=one.path, line=lines[one]) for one, size in largest)
