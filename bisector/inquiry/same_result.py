"""Whether two sides give the same result. A part that varies between processes of one side is no difference.

There are two kinds of evidence. Every timed process leaves a digest, which costs nothing and can only show a change.
A block of its own compares whole results, printed lines too, and can also show that nothing has changed.
"""

import re
from collections.abc import Callable, Sequence
from statistics import fmean

from bisector.model.comparison import Compared, Difference
from bisector.model.metrics import Metric
from bisector.model.metrics.printed import Printed

Part = float | str
Digest = Sequence[Part]
"""What the probe keeps of one process's returned value: numbers, and words for types and shapes."""

NOTHING, SOMETHING = ("nothing",), ("a value",)
"""The probe's digests of None, and of a value whose contents it does not compare."""

ROUNDING = 1e-4
"""Of a number's size. Adding float32 values in another order moves their sum by about this much."""
NEGLIGIBLE = 1e-6
"""For numbers near zero, where a share of their size means nothing."""
FAR_OUTSIDE = 30
"""Times the scatter within a side. Two or three processes show the scatter of random results only roughly."""


def digests_differ(before: Sequence[Digest], after: Sequence[Digest]) -> bool:
    """Whether some part differs between the sides by more than rounding, and far more than within them."""
    if len(before) < 2 or len(after) < 2:
        return False  # a result may be random, which one process cannot show
    seen = set(map(tuple, (*before, *after)))
    if SOMETHING in seen and NOTHING not in seen:
        return False
    lengths_before, lengths_after = set(map(len, before)), set(map(len, after))
    if len(lengths_before) > 1 or len(lengths_after) > 1:
        return False
    if lengths_before != lengths_after:
        return True
    parts = zip(zip(*before, strict=True), zip(*after, strict=True), strict=True)
    return any(_part_differs(old, new) for old, new in parts)


def _part_differs(old: Sequence[Part], new: Sequence[Part]) -> bool:
    """Each side has the part once for each of its processes."""
    old_numbers = [part for part in old if not isinstance(part, str)]
    new_numbers = [part for part in new if not isinstance(part, str)]
    if len(old_numbers) < len(old) or len(new_numbers) < len(new):
        each_is_steady = len(set(old)) == len(set(new)) == 1
        return each_is_steady and old[0] != new[0]
    scatter = max(max(numbers) - min(numbers) for numbers in (old_numbers, new_numbers))
    size = max(map(abs, old_numbers + new_numbers))
    return abs(fmean(old_numbers) - fmean(new_numbers)) > FAR_OUTSIDE * scatter + ROUNDING * size + NEGLIGIBLE


def same_result(
    metric: Metric, compared: Compared | None, against_itself: Callable[[], Compared | None]
) -> bool | None:
    """None where that cannot be told: nothing steady is returned or printed, or what differs may be a timing.

    Comparing one side with itself takes another block, so that is asked for only once something differs.
    """
    if compared is None or not compared.parts:
        return None
    differing = {item.part for item in compared.differences if not _is_only_the_metric(metric.pattern, item)}
    of_the_metric = len(compared.differences) - len(differing)
    judged_timings = int(isinstance(metric, Printed) or bool(metric.pattern and not of_the_metric))
    timings = {item.part for item in compared.timings}
    if differing or len(timings) > judged_timings:
        with_itself = against_itself()
        if with_itself is None or with_itself.more:
            return None
        random = {item.part for item in (*with_itself.differences, *with_itself.timings)}
        may_be_the_metric = isinstance(metric, Printed) and not metric.choice.has_unit and len(differing) == 1
        if differing - random:
            return None if may_be_the_metric else False
        if len(timings - random) > (0 if timings & random else judged_timings):
            return None
    has_steady_parts = compared.parts > len(compared.differences)
    return True if has_steady_parts and not (compared.unread or compared.more) else None


def _is_only_the_metric(pattern: str, difference: Difference) -> bool:
    """The number that is being judged differs, of course. The rest of its line must not."""
    own, other = (re.sub(pattern, "", line.strip("'\"")) for line in (difference.own, difference.other))
    return bool(pattern) and own == other
