"""Which functions answer for the growth between two call graphs.

Time grows in the functions that spend it, and those have seldom changed: `deepcopy` is as fast as ever, and something
new calls it. So growth is handed up the graph. What comes from being called more often goes to the caller that makes
more calls. What comes from slower calls stays, unless the function's code cannot be the cause.
"""

from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from bisector.model.profile import Function, Graph, Symbol

SLOWER_BY = 0.15
"""A function's own time for one call may differ by this share between two processes, however steady it is in each."""
SCATTERS = 2
"""And by this many times what repeating the profile showed."""
STEADY_SHARE = 0.3
"""Unchanged functions show the machine's speed if they take this much of the time. Less would be at the mercy of the
caches that the slow code empties."""
MOST_HANDINGS = 200
"""Growth that goes round a recursion shrinks with each turn. What is left after these stays where it is."""
NEGLIGIBLE = 1e-5
"""Of all growth. Less is not handed on."""


@dataclass(frozen=True)
class Attribution:
    old: Graph
    new: Graph

    @cached_property
    def machine_factor(self) -> float:
        """How much slower the machine was for the second profile, by the functions that did the very same."""
        pairs = [(self.old[symbol], item) for symbol, item in self.new.items() if symbol in self.old]
        steady = [
            (item.own / was.own, was.own)
            for was, item in pairs
            if item.code in ("same", "outside") and item.calls == was.calls and was.own > 0 and item.path
        ]
        weight = sum(own for _, own in steady)
        if weight < STEADY_SHARE * sum(item.own for item in self.old.values()) or not steady:
            return 1.0
        steady.sort()
        halfway = bisect_left(list(accumulate(own for _, own in steady)), weight / 2)
        factor, own = steady[halfway]
        return max(factor, 1.0) if own < weight / 2 else 1.0  # one function alone may be the cause

    def may_answer(self, symbol: Symbol) -> bool:
        """Unchanged code that did not run before is not the cause. Whatever now calls it is."""
        code = self.new[symbol].code
        return code in ("new", "changed", "unread") or (code in ("same", "native") and symbol in self.old)

    @cached_property
    def _leads_to_an_answer(self) -> set[Symbol]:
        callees = defaultdict(list)
        for symbol, item in self.new.items():
            for caller in item.callers:
                callees[caller.symbol].append(symbol)
        found = list(filter(self.may_answer, self.new))
        known = set(found)
        for symbol in found:
            unseen = [callee for callee in callees[symbol] if callee not in known]
            known.update(unseen)
            found += unseen
        return known

    def _own_growth(self, item: Function) -> tuple[float, float]:
        """From more calls, and from slower ones."""
        was = self.old.get(item.symbol)
        if was is None or not was.calls:
            return 0.0, item.own if item.own > SCATTERS * item.scatter else 0.0
        before = was.own * self.machine_factor
        growth = max(item.own - before, 0.0)
        from_count = min(max(item.calls / was.calls - 1, 0.0) * before, growth)
        noise = SLOWER_BY * (before + from_count) + SCATTERS * (was.scatter + item.scatter)
        return from_count, growth - from_count if growth - from_count > noise else 0.0

    def _callers(self, symbol: Symbol, by_count: bool) -> list[tuple[Symbol, float, float]]:
        """Each with its share of the growth, and the part of that which is only due to being called more itself."""
        was = {caller.symbol: caller for caller in self.old[symbol].callers} if symbol in self.old else {}
        found = []
        for caller in self.new[symbol].callers:
            if caller.symbol not in self._leads_to_an_answer:
                continue
            calls, total = (was[caller.symbol].calls, was[caller.symbol].total) if caller.symbol in was else (0.0, 0.0)
            weight = caller.calls - calls if by_count else caller.total - total
            earlier = self.old.get(caller.symbol)
            rise = self.new[caller.symbol].calls / earlier.calls - 1 if earlier and earlier.calls else 0.0
            if weight > 0:
                passed_on = min(max((calls if by_count else total) * rise / weight, 0.0), 1.0)
                found.append((caller.symbol, weight, passed_on))
        whole = sum(weight for _, weight, _ in found)
        return [(caller, weight / whole, passed_on) for caller, weight, passed_on in found]

    @cached_property
    def amounts(self) -> dict[Symbol, float]:
        moving: dict[tuple[Symbol, bool], float] = {}
        for symbol, item in self.new.items():
            moving[symbol, True], moving[symbol, False] = self._own_growth(item)
        least, charged = NEGLIGIBLE * sum(moving.values()), defaultdict[Symbol, float](float)
        ways_up = {key: self._callers(*key) if key[1] or not self.may_answer(key[0]) else [] for key in moving}
        for _ in range(MOST_HANDINGS):
            handed = defaultdict[tuple[Symbol, bool], float](float)
            for (symbol, by_count), amount in moving.items():
                if amount <= least or not ways_up[symbol, by_count]:
                    charged[symbol] += amount
                    continue
                for caller, share, passed_on in ways_up[symbol, by_count]:
                    handed[caller, True] += amount * share * passed_on
                    handed[caller, False] += amount * share * (1 - passed_on)
            moving = handed
        for (symbol, _), amount in moving.items():
            charged[symbol] += amount
        return {symbol: min(amount, self._room(symbol)) for symbol, amount in charged.items() if amount > 0}

    def _room(self, symbol: Symbol) -> float:
        """A new function may only have taken an old one's place, so it answers for no more than its callers grew."""
        waiting, seen, room = [symbol], {symbol}, 0.0
        for one in waiting:
            item = self.new[one]
            callers = [caller.symbol for caller in item.callers if caller.symbol in self.new]
            if one in self.old or not callers:
                room += max(item.total - (self.old[one].total if one in self.old else 0.0), 0.0)
                continue
            waiting += [caller for caller in callers if caller not in seen]
            seen.update(callers)
        return room or (0.0 if seen & self.old.keys() else self.new[symbol].total)
