"""The reason: what differs between the profiles of a step's two sides, the largest difference first."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice, takewhile
from statistics import median

from bisector.inquiry.explain.compiled import compilation
from bisector.inquiry.explain.growth import SCATTERS, SLOWER_BY, Attribution
from bisector.inquiry.explain.trials import Trials
from bisector.model.evidence import Ratio
from bisector.model.findings import FoundStep
from bisector.model.measurement import Outcome
from bisector.model.metrics.duration import Duration
from bisector.model.metrics.memory import Memory
from bisector.model.metrics.printed import Printed
from bisector.model.profile import TOP_LEVEL, WAITING, Calls, Cause, Function, Graph, Profile, Symbol
from bisector.model.question import Check
from bisector.model.record import CheckRecord

MOST_CAUSES = 10
MOST_OF_A_KIND = 5
LEAST_SHARE = 0.05
"""Of the step. A smaller entry is no part of the explanation."""
FAIR_SHARE, FAIR_SHARE_TOGETHER = 0.25, 0.5
"""Of the step, that the first entry must explain, or else those of its kind. Otherwise the reason lies elsewhere."""
NOISE_IN_A_PROFILE = 0.02
"""An entry must have grown by this share of the whole profile."""
OF_A_DOORWAY, OF_NATIVE_CODE = 0.5, 0.75
"""Weights in the ranking, where several kinds show one growth. A function that has changed says most. One that has not
is often only the way into an operator or a native function."""
WAITS_FOR_A_THREAD = re.compile(r"PyThread_acquire_lock|sem_\w*wait|pthread_cond_|pthread_mutex_|futex")
"""Such a native function only shows that the work is elsewhere."""
CHAIN = 6
"""Callers that an entry names."""
DEVIATIONS = 3
"""By which a native function's count of samples must have grown. Such counts scatter by their square root."""
MOST_OF_THE_GROWTH = 0.5
"""A callee is named when it holds this much of an entry's growth."""
DIGITS = 4


def explanation(measured: CheckRecord, pair: FoundStep) -> tuple[Cause, ...]:
    old, new = measured.profile(pair.before.id), measured.profile(pair.after.id)
    added = _added(measured.check, measured.completed(pair.after.id), pair.step.ratio)
    return causes(old, new, added) if old and new else ()


def explanation_of_a_script(trials: Trials) -> tuple[Cause, ...]:
    old, new = (trials.so_far.script_profiles.get((trials.script or 0, name)) for name in trials.pair.ids)
    good, slow = map(trials.value_of, (trials.good, trials.slow))
    return causes(old, new, max(slow - good, 0.0)) if old and new else ()


def _added(check: Check, of_the_slow: Sequence[Outcome], ratio: Ratio | None) -> float:
    """The step in seconds or bytes. Zero where the metric is not of the same work as a profile is."""
    metric = check.metric
    is_comparable = isinstance(metric, Duration | Memory) and not (isinstance(metric, Printed) or check.workload.server)
    values = [median(found) for outcome in of_the_slow if (found := metric.values(outcome, without_waits=True))]
    return median(values) * (1 - 1 / ratio.estimate) if is_comparable and values and ratio else 0.0


def causes(old: Profile, new: Profile, added: float = 0.0) -> tuple[Cause, ...]:
    """None unless they explain a fair share of what was `added`, or of what the profile grew by if that is more.

    A kind of which the good side has nothing is left out, since every entry would look new.
    """
    found = [*_operators(old, new), *_native(old, new)]
    if not old.note:
        found += _allocations(old.allocations, new.allocations)
    if old.call_graph:
        found += _imports(*graphs(old, new)) if new.modules else _functions(*graphs(old, new))
    found = _with_shares(found, old, new, added)
    found.sort(key=lambda cause: -(cause.share or 0.0) * _weight(cause))
    kinds, shares, kept = Counter[str](), defaultdict[str, float](float), []
    for cause in (cause for cause in found if (cause.share or 0.0) >= LEAST_SHARE):
        kinds[cause.kind] += 1
        if kinds[cause.kind] <= MOST_OF_A_KIND:
            kept.append(replace(cause, growth=float(f"{cause.growth:.{DIGITS}g}")))
            shares[cause.kind] += cause.share or 0.0
    if not kept or ((kept[0].share or 0.0) < FAIR_SHARE and shares[kept[0].kind] < FAIR_SHARE_TOGETHER):
        return ()
    return _with_what_was_compiled(kept[0], old, new), *kept[1:MOST_CAUSES]


def _with_shares(found: Sequence[Cause], old: Profile, new: Profile, added: float) -> list[Cause]:
    """A profiler slows Python down, so a function's growth is held against the profile's own."""
    before, after = (sum(item.own for item in side.allocations or side.call_graph) for side in (old, new))
    shared = []
    for cause in found:
        of_its_kind = sum(other.growth for other in found if other.kind == cause.kind)
        is_slowed = cause.kind in ("function", "import") or not added
        whole = max(added, of_its_kind, after - before if is_slowed else 0.0)
        shared.append(replace(cause, share=round(cause.growth / whole, 2)))
    return shared


def _with_what_was_compiled(cause: Cause, old: Profile, new: Profile) -> Cause:
    """Where the time goes to compiled code. Waiting for that says less than the program's name."""
    is_a_doorway = cause.symbol == WAITING or (cause.kind == "function" and not cause.file)
    found = compilation(old, new, cause) if is_a_doorway or cause.kind not in ("function", "import") else None
    if found and is_a_doorway:
        return Cause(
            "program", found.program, cause.before, cause.after, cause.growth, share=cause.share, compilation=found
        )
    return replace(cause, compilation=found)


def _weight(cause: Cause) -> float:
    if cause.kind == "function":
        return 1.0 if cause.code in ("new", "changed") else OF_A_DOORWAY
    return OF_NATIVE_CODE if cause.kind in ("native", "operator", "kernel", "program") else 1.0


def graphs(old: Profile, new: Profile) -> tuple[Graph, Graph]:
    """A function that has only moved to another file goes by its new symbol in both."""
    before, after = ({item.symbol: item for item in side.call_graph} for side in (old, new))
    gone = _by_name(item for symbol, item in before.items() if symbol not in after)
    come = _by_name(item for symbol, item in after.items() if symbol not in before)
    moved = {symbol: come[name] for name, symbol in gone.items() if name in come}

    def as_now(item: Function) -> Function:
        callers = tuple(replace(caller, symbol=moved.get(caller.symbol, caller.symbol)) for caller in item.callers)
        return replace(item, symbol=moved.get(item.symbol, item.symbol), callers=callers)

    return {item.symbol: item for item in map(as_now, before.values())}, after


def _by_name(functions: Iterable[Function]) -> dict[str, Symbol]:
    """Only those whose name no other bears."""
    movable = [
        item.symbol for item in functions if item.path and not item.symbol.is_anonymous and item.code != "outside"
    ]
    counts = Counter(symbol.name for symbol in movable)
    return {symbol.name: symbol for symbol in movable if counts[symbol.name] == 1}


def _floor(functions: Iterable[Function]) -> float:
    return NOISE_IN_A_PROFILE * sum(item.own for item in functions)


def _functions(old: Graph, new: Graph) -> Iterator[Cause]:
    for symbol, growth in Attribution(old, new).amounts.items():
        item = new[symbol]
        if growth > _floor(new.values()) and item.code != "ours":
            cause = _cause(item, growth, old, new)
            is_of_a_module = symbol.name == TOP_LEVEL and item.path
            yield replace(cause, kind="import", name=_module_of(item.path), symbol=None) if is_of_a_module else cause


def _module_of(file: str) -> str:
    return file.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def _cause(item: Function, growth: float, old: Graph, new: Graph) -> Cause:
    was = old.get(item.symbol)
    return Cause(
        kind="function",
        name=item.symbol.label,
        symbol=item.symbol,
        before=was.total if was else 0.0,
        after=item.total,
        growth=growth,
        calls_before=was.calls if was else 0,
        calls_after=item.calls,
        callers=tuple(
            _calls(caller, callee, caller, old, new) for caller, callee in islice(_chain(item, old, new), CHAIN)
        ),
        callee=_callee(item, growth, old, new),
        code=_code_of(item),
        file=item.path or None,
        line_before=(was.line or None) if was and item.path and was.path == item.path else None,
        line_after=(item.line or None) if item.path else None,
    )


def _code_of(item: Function) -> str | None:
    if item.code == "outside" and item.line and item.symbol != WAITING:
        return "same"
    return item.code if item.code in ("new", "changed", "same") else None


def _edge(graph: Graph, caller: Symbol, callee: Symbol) -> tuple[float, float]:
    """The calls and the seconds."""
    callers = graph[callee].callers if callee in graph else ()
    return next(((one.calls, one.total) for one in callers if one.symbol == caller), (0.0, 0.0))


def _growth(old: Graph, new: Graph, caller: Symbol, callee: Symbol) -> float:
    return _edge(new, caller, callee)[1] - _edge(old, caller, callee)[1]


def _calls(caller: Symbol, callee: Symbol, shown: Symbol, old: Graph, new: Graph) -> Calls:
    return Calls(shown.label, _edge(old, caller, callee)[0], _edge(new, caller, callee)[0])


def _chain(item: Function, old: Graph, new: Graph) -> Iterator[tuple[Symbol, Symbol]]:
    """Each caller with its callee, upwards through those whose calls grew most. Functions in C only pass calls on."""
    seen, callee = {item.symbol}, item.symbol
    while callers := [one.symbol for one in new[callee].callers if one.symbol in new and one.symbol not in seen]:
        caller = max(callers, key=lambda one: _growth(old, new, one, callee))
        if new[caller].code != "ours" and not (caller.is_built_in or caller.is_frozen):
            yield caller, callee
        seen.add(caller)
        callee = caller


def _callee(item: Function, growth: float, old: Graph, new: Graph) -> Calls | None:
    callee = max(new, key=lambda one: _growth(old, new, item.symbol, one))
    holds_most = _growth(old, new, item.symbol, callee) >= MOST_OF_THE_GROWTH * growth
    return _calls(item.symbol, callee, callee, old, new) if holds_most and new[callee].code != "ours" else None


def _has_grown(before: float, after: float, scatter: float) -> bool:
    return after - before > SLOWER_BY * before + SCATTERS * scatter


def _imports(old: Graph, new: Graph) -> Iterator[Cause]:
    """A module that is new answers for all the new ones that it brings in."""
    charged = defaultdict[Symbol, float](float)
    for module, item in new.items():
        if (was := old.get(module)) is None:
            importers = (importer for importer, _ in _chain(item, old, new))
            *_, outermost = module, *takewhile(lambda importer: importer not in old, importers)
            charged[outermost] += item.own
        elif _has_grown(was.own, item.own, was.scatter + item.scatter):
            charged[module] += item.own - was.own
    for module, growth in charged.items():
        if growth > _floor(new.values()):
            cause = _cause(new[module], growth, old, new)
            yield replace(cause, kind="import", calls_before=None, calls_after=None, callee=None, symbol=None)


def _operators(old: Profile, new: Profile) -> Iterator[Cause]:
    before = {(item.kind, item.name): item for item in old.operators}
    for item in new.operators:
        was = before.get((item.kind, item.name)) or replace(item, calls=0, total=0.0, scatter=0.0)
        whole = sum(other.total for other in new.operators if other.kind == item.kind)
        growth = item.total - was.total
        counts = any(kind == item.kind for kind, _ in before) and growth > NOISE_IN_A_PROFILE * whole
        if counts and _has_grown(was.total, item.total, was.scatter + item.scatter):
            yield Cause(item.kind, item.name, was.total, item.total, growth, was.calls, item.calls)


def _native(old: Profile, new: Profile) -> Iterator[Cause]:
    if not old.native_sample:
        return
    earlier = {item.symbol: item.own for item in old.native}
    for item in new.native:
        before, after = earlier.get(item.symbol, 0.0), item.own
        deviation = math.sqrt(before * old.native_sample + after * new.native_sample)
        has_grown = after - before > max(DEVIATIONS * deviation, SLOWER_BY * before)
        if has_grown and not WAITS_FOR_A_THREAD.search(item.symbol.name):
            yield Cause("native", item.symbol.label, before, after, after - before, symbol=item.symbol)


def _allocations(old: Sequence[Function], new: Sequence[Function]) -> Iterator[Cause]:
    before = {item.symbol: item for item in old}
    for item in new:
        was = before.get(item.symbol) or replace(item, own=0.0, line=0)
        if item.own - was.own > _floor(new):
            cause = Cause("allocation", item.symbol.label, was.own, item.own, item.own - was.own, symbol=item.symbol)
            yield replace(cause, file=item.path or None, line_before=was.line or None, line_after=item.line or None)
