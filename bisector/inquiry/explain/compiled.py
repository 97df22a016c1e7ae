"""How the programs that two releases of JAX compile differ. That tells whose doing a slower program is."""

import re

from bisector.model.profile import Calls, Cause, Compilation, Compiled, Profile

MOST_OPERATIONS = 4
NOT_A_NAME = re.compile(r"^jit|[\W_]")
"""XLA's file has `jit_step` for what JAX calls `jit(step)`."""


def compilation(old: Profile, new: Profile, cause: Cause) -> Compilation | None:
    """Of the program that the cause names, or else of the largest that both sides have."""
    before = {_plain(one.name): one for one in old.compiled}
    pairs = [(before[_plain(one.name)], one) for one in new.compiled if _plain(one.name) in before]
    named = [pair for pair in pairs if cause.kind == "program" and _plain(cause.name) == _plain(pair[1].name)]
    return next((_compared(*pair) for pair in named or pairs), None)


def _plain(name: str) -> str:
    return NOT_A_NAME.sub("", name)


def _compared(old: Compiled, new: Compiled) -> Compilation:
    if old.given != new.given and old.optimised != new.optimised:
        return Compilation(new.name, "given", _changes(old.given, new.given))
    changes = _changes(old.optimised, new.optimised)
    return Compilation(new.name, "optimised" if changes else "neither", changes)


def _changes(old: dict[str, int], new: dict[str, int]) -> tuple[Calls, ...]:
    both = (Calls(name, old.get(name, 0), new.get(name, 0)) for name in sorted(old | new))
    changed = sorted((one for one in both if one.before != one.after), key=lambda one: -abs(one.after - one.before))
    return tuple(changed[:MOST_OPERATIONS])
