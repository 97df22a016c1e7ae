"""The reason: what differs between the profiles of a step's two sides, the largest difference first."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

from bisector.inquiry.explain.growth import SCATTERS, SLOWER_BY, Charges
from bisector.model.findings import FoundStep
from bisector.model.profile import TOP_LEVEL, WAITING, Calls, Cause, Function, Graph, Profile
from bisector.model.record import CheckRecord

MOST_CAUSES = 10
MOST_OF_A_KIND = 5
LEAST_SHARE = 0.05
"""Of the largest entry's growth. A smaller one is no part of the explanation."""
NOISE_IN_A_PROFILE = 0.02
"""Nor is one that grew by less than this share of the whole."""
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
    return causes(old, new) if old and new else ()


def causes(old: Profile, new: Profile) -> tuple[Cause, ...]:
    """A kind of which the good side has nothing is left out, since every entry would look new."""
    found = [*_operators(old, new), *_native(old, new)]
    if not old.note:
        found += _allocations(old.allocations, new.allocations)
    if old.call_graph:
        found += _imports(*graphs(old, new)) if new.modules else _functions(*graphs(old, new))
    found.sort(key=lambda cause: -cause.growth * _weight(cause))
    kinds, kept = Counter[str](), []
    for cause in found:
        kinds[cause.kind] += 1
        if kinds[cause.kind] <= MOST_OF_A_KIND and cause.growth >= LEAST_SHARE * found[0].growth:
            kept.append(replace(cause, growth=float(f"{cause.growth:.{DIGITS}g}")))
    return tuple(kept[:MOST_CAUSES])


def _weight(cause: Cause) -> float:
    if cause.kind == "function":
        return 1.0 if cause.code in ("new", "changed") else OF_A_DOORWAY
    return OF_NATIVE_CODE if cause.kind in ("native", "operator", "kernel") else 1.0


def graphs(old: Profile, new: Profile) -> tuple[Graph, Graph]:
    """By name. A function that has only moved to another file goes by its new name in both."""
    before, after = ({item.name: item for item in side.call_graph} for side in (old, new))
    gone = _by_bare_name(item for name, item in before.items() if name not in after)
    come = _by_bare_name(item for name, item in after.items() if name not in before)
    renamed = {item.name: come[bare].name for bare, item in gone.items() if bare in come}

    def as_now(item: Function) -> Function:
        callers = tuple(replace(caller, name=renamed.get(caller.name, caller.name)) for caller in item.callers)
        return replace(item, name=renamed.get(item.name, item.name), callers=callers)

    return {item.name: item for item in map(as_now, before.values())}, after


def _by_bare_name(functions: Iterable[Function]) -> dict[str, Function]:
    """Only those whose name no other bears."""
    movable = [item for item in functions if item.file and not item.name.startswith("<") and item.code != "outside"]
    counts = Counter(item.bare_name for item in movable)
    return {item.bare_name: item for item in movable if counts[item.bare_name] == 1}


def _floor(functions: Iterable[Function]) -> float:
    return NOISE_IN_A_PROFILE * sum(item.own for item in functions)


def _functions(old: Graph, new: Graph) -> Iterator[Cause]:
    for name, growth in Charges(old, new).amounts.items():
        item = new[name]
        if growth > _floor(new.values()) and item.code != "ours":
            cause = _cause(item, growth, old, new)
            is_of_a_module = item.name.startswith(TOP_LEVEL) and item.file
            yield replace(cause, kind="import", name=_module_of(item.file)) if is_of_a_module else cause


def _module_of(file: str) -> str:
    return file.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def _cause(item: Function, growth: float, old: Graph, new: Graph) -> Cause:
    was = old.get(item.name)
    return Cause(
        kind="function",
        name=item.name,
        before=was.total if was else 0.0,
        after=item.total,
        growth=growth,
        calls_before=was.calls if was else 0,
        calls_after=item.calls,
        callers=tuple(_chain(item, old, new)),
        callee=_callee(item, growth, old, new),
        code=_code_of(item),
        file=item.file or None,
        line_before=(was.line or None) if was and item.file and was.file == item.file else None,
        line_after=(item.line or None) if item.file else None,
    )


def _code_of(item: Function) -> str | None:
    if item.code == "outside" and item.line and item.name != WAITING:
        return "same"
    return item.code if item.code in ("new", "changed", "same") else None


def _edge(graph: Graph, caller: str, callee: str) -> tuple[float, float]:
    """The calls and the seconds."""
    callers = graph[callee].callers if callee in graph else ()
    return next(((one.calls, one.total) for one in callers if one.name == caller), (0.0, 0.0))


def _growth(old: Graph, new: Graph, caller: str, callee: str) -> float:
    return _edge(new, caller, callee)[1] - _edge(old, caller, callee)[1]


def _chain(item: Function, old: Graph, new: Graph, most: int = CHAIN) -> Iterator[Calls]:
    """Upwards, each time through the caller whose calls grew most. Functions in C only pass calls on."""
    seen, name, shown = {item.name}, item.name, 0
    while shown < most:
        callers = [caller.name for caller in new[name].callers if caller.name in new and caller.name not in seen]
        if not callers:
            return
        callee, name = name, max(callers, key=lambda caller: _growth(old, new, caller, name))
        seen.add(name)
        if new[name].code != "ours" and not name.startswith(("<built-in", "<method")) and "<frozen" not in name:
            shown += 1
            yield Calls(name, _edge(old, name, callee)[0], _edge(new, name, callee)[0])


def _callee(item: Function, growth: float, old: Graph, new: Graph) -> Calls | None:
    name = max(new, key=lambda callee: _growth(old, new, item.name, callee))
    calls = Calls(name, _edge(old, item.name, name)[0], _edge(new, item.name, name)[0])
    holds_most = _growth(old, new, item.name, name) >= MOST_OF_THE_GROWTH * growth
    return calls if holds_most and new[name].code != "ours" else None


def _has_grown(before: float, after: float, scatter: float) -> bool:
    return after - before > SLOWER_BY * before + SCATTERS * scatter


def _imports(old: Graph, new: Graph) -> Iterator[Cause]:
    """A module that is new answers for all the new ones that it brings in."""
    charged = defaultdict[str, float](float)
    for name, item in new.items():
        if (was := old.get(name)) is None:
            new_importers = takewhile(lambda importer: importer.name not in old, _chain(item, old, new, most=len(new)))
            charged[[name, *(importer.name for importer in new_importers)][-1]] += item.own
        elif _has_grown(was.own, item.own, was.scatter + item.scatter):
            charged[name] += item.own - was.own
    for name, growth in charged.items():
        if growth > _floor(new.values()):
            cause = _cause(new[name], growth, old, new)
            yield replace(cause, kind="import", calls_before=None, calls_after=None, callee=None)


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
    if not (old.native_sample or (old.python and not old.note)):
        return
    for name, after in new.native.items():
        before = old.native.get(name, 0.0)
        deviation = math.sqrt(before * old.native_sample + after * new.native_sample)
        if after - before > max(DEVIATIONS * deviation, SLOWER_BY * before) and not WAITS_FOR_A_THREAD.search(name):
            yield Cause("native", name, before, after, after - before)


def _allocations(old: Sequence[Function], new: Sequence[Function]) -> Iterator[Cause]:
    before = {item.name: item for item in old}
    for item in new:
        was = before.get(item.name) or replace(item, own=0.0, line=0)
        if item.own - was.own > _floor(new):
            cause = Cause("allocation", item.name, was.own, item.own, item.own - was.own, file=item.file or None)
            yield replace(cause, line_before=was.line or None, line_after=item.line or None)
