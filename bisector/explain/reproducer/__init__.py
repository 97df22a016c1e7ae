"""Drafts of `repro.py`, from what both sides of a step were seen to call. The inquiry then measures them."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from bisector.explain.reproducer.naming import call_name
from bisector.explain.reproducer.notes import Grown, Notes, grown_calls
from bisector.explain.reproducer.page import MOST_LINES, importing
from bisector.explain.reproducer.private import Unwritable, Vocabulary, Words
from bisector.explain.reproducer.writer import Manner, scripts_for
from bisector.model.reproducer import Script, ScriptKind

MOST_CALLS, MOST_DRAFTS = 3, 8
MANNERS = (
    Manner("alone"),
    Manner("with the calls that made its arguments", depth=2),
    Manner("with a longer run of calls", depth=6),
    Manner("with its function left empty", empty_callbacks=True),
)
SHRINK_BY = (1, 4, 16, 64, 256)
NO_SCRIPT_FITS = (SyntaxError, LookupError, ValueError, RecursionError)
"""A program can pass values that no code here foresees. That must not cost the run its answer."""
LONG_CALL = 3.0
"""Seconds. A longer call is first tried on less data."""


@dataclass
class Drafts:
    scripts: list[Script] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)
    """Why a call that grew got no script."""

    @property
    def count(self) -> int:
        return self.scripts[-1].draft + 1 if self.scripts else 0

    def add(self, sizes: Sequence[Script]) -> None:
        if sizes and self.count < MOST_DRAFTS and all(script.code != sizes[0].code for script in self.scripts):
            self.scripts += [replace(script, draft=self.count) for script in sizes]


def drafts_of_an_import(modules: Sequence[str]) -> Drafts:
    drafts = Drafts()
    for module in modules:
        drafts.add([Script(importing(module), f"import {module}", "import", (module,))])
    return drafts


def drafts_of_calls(old: Notes, new: Notes, kind: ScriptKind, repeats: bool, vocabulary: Vocabulary) -> Drafts:
    """The likeliest first. With `repeats`, a call that was made only once is part of a job's start-up."""
    drafts, later = Drafts(), []
    versioned, grown = old.versioned & new.versioned, grown_calls(old, new, kind == "memory", repeats)
    for one in grown[:MOST_CALLS]:
        written, why_not = False, ""
        for manner, its_kind in _ways_to_write(one, kind):
            try:
                sizes = scripts_for(new, one.call, manner, its_kind, vocabulary, versioned, SHRINK_BY)
            except Unwritable as error:
                why_not = why_not or f"it needs {error}"
                continue
            except NO_SCRIPT_FITS:
                why_not = why_not or "its arguments could not be written down"
                continue
            if len(sizes[0].code.splitlines()) > MOST_LINES:
                why_not = why_not or f"it takes more than {MOST_LINES} lines"
                continue
            quick = [script for script, by in zip(sizes, SHRINK_BY, strict=True) if one.seconds / by < LONG_CALL]
            drafts.add(list(dict.fromkeys(quick or sizes[-1:])))
            later.append(sizes[:1])
            written = True
        if not written:
            name = f"the call in {one.call.site.rsplit(' ', 2)[0]}"
            with contextlib.suppress(Unwritable, *NO_SCRIPT_FITS):
                name = call_name(new, one.call, Words(vocabulary, new.labels))
            drafts.refused.append(f"{name} grew, but {why_not}")
    for sizes in later:
        drafts.add(sizes)
    if not grown:
        drafts.refused.append("no one call into the package grew" if new.spent else "no call into the package was seen")
    return drafts


def _ways_to_write(grown: Grown, kind: ScriptKind) -> Iterator[tuple[Manner, ScriptKind]]:
    """A call that a script makes only once may be slow only the first time."""
    for manner in MANNERS:
        yield manner, kind
        if kind == "time" and grown.times == 1 and manner == MANNERS[0]:
            yield replace(manner, words="as a first call"), "first call"
