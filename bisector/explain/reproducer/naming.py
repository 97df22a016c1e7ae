"""What a script's call is called in a title, and its variables in the script."""

import re
import sys

from bisector.explain.reproducer.notes import Notes
from bisector.explain.reproducer.private import Unwritable, Words
from bisector.probe.protocol.recording import Call, Callback, Object, Public

OF_ARRAYS = "x", "y", "z", "u", "v", "w"
OF_TABLES = {"DataFrame": "df", "Series": "s"}


def call_name(notes: Notes, call: Call, words: Words) -> str:
    """As a maintainer would say it, such as `DataFrame.mask`."""
    owner = next((value for value in call.operands if isinstance(value, Object | Public)), None)
    if owner is None:
        raise Unwritable("an object that cannot be made again")
    maker = notes.calls[owner.made.call] if isinstance(owner, Object) and owner.made else None
    name = words.kind(owner) if isinstance(owner, Object) else ".".join(filter(None, words.public(owner)))
    if call.operation == "call" and maker and maker.operation != "getattr" and _callbacks_of(maker):
        return f"{_wrapped_name(notes, maker, words)} under {call_name(notes, maker, words)}"
    if maker and call.operation == "call" and maker.operation == "getattr":
        return call_name(notes, maker, words)
    if maker and _says_nothing(name):
        name = call_name(notes, maker, words)
        if call.operation not in ("getattr", "setattr"):
            return name
        name += "(...)" * (maker.operation == "call" and not name.endswith(")"))
    is_standard = isinstance(owner, Public) and owner.module in sys.stdlib_module_names
    if call.operation == "call" and is_standard and isinstance(call.operands[1], Object):
        return f"{name.removeprefix('builtins.')}({words.kind(call.operands[1])})"
    if call.operation in ("getattr", "setattr"):
        attribute = words.attribute(call.operands[1])
        return f"A method of {name}" if attribute in words.replaced.values() else f"{name}.{attribute}"
    method = "iter" if call.operation == "iterate" else call.operation.rstrip("_")
    return name if call.operation == "call" else f"{name}.__{method}__"


def _says_nothing(kind: str) -> bool:
    """Such as the type of `DataFrame.loc`."""
    return kind == "object" or kind.startswith("_")


def _callbacks_of(call: Call) -> list[str]:
    return [value.function for value in call.operands if isinstance(value, Callback)]


def _wrapped_name(notes: Notes, wrapping: Call, words: Words) -> str:
    """A function of the user's goes by its first call that takes another function, such as a compiled loop."""
    inner = (call for call in notes.calls.values() if call.inside in _callbacks_of(wrapping) and _callbacks_of(call))
    return next((call_name(notes, call, words) for call in inner), "A function")


def names_for(value: Object, call: Call, words: Words) -> tuple[str, ...]:
    """For the variable that holds that call's result, the best first."""
    kind = words.kind(value) if value.made and not value.made.path else "object"
    if kind in OF_TABLES:
        return (OF_TABLES[kind],)
    if kind.endswith("Tracer") or (value.like is not None and not _says_nothing(kind)):
        return OF_ARRAYS
    if len(call.operands) == 2 and _callbacks_of(call) and (_says_nothing(kind) or "function" in kind.lower()):
        return ("wrapped",)
    return ("result" if _says_nothing(kind) else re.sub(r"(?<=[a-z])(?=[A-Z])", "_", kind).lower(),)
