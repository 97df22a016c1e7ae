"""The gate's result as one short comment on a pull request.

The result may come from a stranger's code. So each text of it is set as code, where GitHub sees no markup, link or
mention, and the comment's length does not depend on it.
"""

import contextlib
import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from bisector.errors import InputError
from bisector.model.evidence import Answer, Ratio
from bisector.model.metrics import metric_in_a_result
from bisector.model.result import Accepted
from bisector.words import counted, listed, printable, times

MOST_SHOWN = 10
LONGEST_TEXT = 100
"""Characters of a name or a reason."""
MOST_WARNINGS = 3
WORD_JOINER = "\u2060"
"""After an `@`, for programs that look for their name in a comment's source."""
VERDICTS = {
    "regression": "worse",
    "untested": "not measured",
    "inconclusive": "undecided",
    "improvement": "better",
    "known": "known",
    "no_regression": "within the threshold",
    "skipped": "skipped",
}
"""The worst first, each as the comment says it."""
ONLY_COUNTED = ("no_regression", "skipped")
NO_RESULT = "### bisector: no result\n\nThe gate ended before it had one."
Verdict = Answer | Literal["untested", "skipped"]


@dataclass(frozen=True)
class Entry:
    """What the comment shows of one workload or benchmark."""

    name: str
    verdict: Verdict
    ratio: Ratio | None = None
    metric: str = ""
    reason: str = ""
    cause: str = ""
    job: str = ""
    """Where there are the results of several."""
    values: str = ""
    """Of the two sides."""
    accepted: Accepted | None = None
    in_part: bool = False
    """Its cause leaves much of the change unexplained."""

    @property
    def kind(self) -> str:
        """Its key in VERDICTS."""
        return "known" if self.accepted and self.verdict == "no_regression" else self.verdict

    @property
    def is_wrong(self) -> bool:
        return self.verdict in ("regression", "untested", "inconclusive")


def as_text(text: str) -> str:
    """A code span of one line. A long text loses its middle, since names tend to differ at their ends."""
    text = " ".join(printable(text).split()) or "?"
    if len(text) > LONGEST_TEXT:
        text = f"{text[: LONGEST_TEXT // 2]}…{text[-LONGEST_TEXT // 2 + 1 :]}"
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text.replace('@', '@' + WORD_JOINER)} {fence}"


def _badness(entry: Entry) -> tuple[int, float]:
    """A failure with no ratio is a crash or another result, which is worse than any slowdown."""
    size = entry.ratio.estimate if entry.ratio else math.inf
    return list(VERDICTS).index(entry.kind), size if entry.verdict == "improvement" else -size


def _change(entry: Entry) -> str:
    if entry.ratio is None:
        return ""
    with contextlib.suppress(InputError):
        if ":" not in entry.metric:  # what follows a colon is a pattern, which is not to be compiled
            return metric_in_a_result(entry.metric).change_text(entry.ratio)
    return f"a ratio of {entry.ratio.text()}"


def _line(entry: Entry) -> str:
    job = f" in {as_text(entry.job)}" if entry.job else ""
    facts = [
        _change(entry),
        entry.values and as_text(entry.values),
        f"{times(entry.accepted.factor)} is known: {as_text(entry.accepted.reason)}" if entry.accepted else "",
        entry.reason and as_text(entry.reason),
        entry.cause and f"caused{' in part' * entry.in_part} by {as_text(entry.cause)}",
    ]
    said = ", ".join(filter(None, facts))
    return f"- **{VERDICTS[entry.kind].capitalize()}** {as_text(entry.name)}{job}{': ' if said else ''}{said}"


def comment(entries: Sequence[Entry], warnings: Sequence[str] = (), has_failed_elsewhere: bool = False) -> str:
    counts = Counter(entry.kind for entry in entries)
    if counts["regression"]:
        verdict = "fail"
    else:
        verdict = "cannot tell" if counts["untested"] or counts["inconclusive"] else "pass"
    tally = listed([f"{counts[name]} {words}" for name, words in VERDICTS.items() if counts[name]])
    parts = [f"### bisector: {verdict}", f"Of {counted(len(entries), 'benchmark')}: {tally}."]
    shown = (entry for entry in entries if entry.kind not in ONLY_COUNTED)
    if notable := sorted(shown, key=_badness):
        lines = list(map(_line, notable[:MOST_SHOWN]))
        if len(notable) > MOST_SHOWN:
            lines.append(f"- and {len(notable) - MOST_SHOWN} more, in the run's report")
        parts.append("\n".join(lines))
    if warnings:
        parts.append(f"The run's report has warnings: {listed(list(map(as_text, warnings)), MOST_WARNINGS)}.")
    if has_failed_elsewhere and verdict == "pass":
        parts.append("The workflow failed all the same, so a result may be missing here.")
    return "\n\n".join(parts)
