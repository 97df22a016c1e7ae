"""Failed requests are never speed. A candidate that fails more of them than the ends do is stepped around."""

import math
from collections.abc import Sequence

from bisector.model.doubts import Errors
from bisector.model.events import Failed
from bisector.model.measurement import Outcome
from bisector.model.record import CheckRecord

MOST = 0.5
"""A share of the requests. It is too many even if every version fails them."""
LEAST_EXCESS, FEWEST, DEVIATIONS = 0.01, 3, 3
"""Beyond the share that the better end fails: a further share, a count, and a margin for chance."""


def _counts(outcomes: Sequence[Outcome], candidate: str) -> tuple[int, int]:
    own = [outcome for outcome in outcomes if outcome.candidate == candidate]
    return sum(outcome.failed_requests for outcome in own), sum(outcome.requests for outcome in own)


def failing(measured: CheckRecord) -> Failed | None:
    if not measured.check.workload.server or Errors.kind in measured.record.question.accept:
        return None
    outcomes = [outcome for outcome in (*measured.outcomes, *measured.glances) if outcome.requests]
    of_the_ends = {end.id: _counts(outcomes, end.id) for end in measured.record.ends()}
    shares = {name: failed / made for name, (failed, made) in of_the_ends.items() if made}
    for name in dict.fromkeys(one.candidate for one in outcomes if shares and one.candidate not in measured.untested):
        (failed, made), better = _counts(outcomes, name), min(shares, key=shares.__getitem__)
        usual = shares[better]
        chance = DEVIATIONS * math.sqrt(usual * (1 - usual) * (1 / made + 1 / of_the_ends[better][1]))
        if failed >= MOST * made:
            reason = f"{failed:,} of {made:,} requests failed (give --accept errors if they are meant to)"
        elif failed >= FEWEST and failed / made > usual + max(LEAST_EXCESS, chance):
            reason = f"{failed / made:.0%} of its requests failed, and {usual:.0%} with {better}"
        else:
            continue
        return Failed(name, reason, measured.check.number)
    return None
