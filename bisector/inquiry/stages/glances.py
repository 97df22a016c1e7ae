"""How a glance is taken, and what those on record have shown."""

import math
from collections.abc import Sequence
from statistics import median

from bisector.model.evidence import Reading
from bisector.model.measurement import Outcome, Yardstick
from bisector.model.metrics.call_time import CallTime
from bisector.model.record import CheckRecord
from bisector.stats.blocks import reading

STILL_FAST = 1 / 4
"""The share of the step, in log terms, up to which a process is plainly on its fast side."""
TOO_LONG, TOO_LONG_SHARE = 2.0, 1 / 2
"""A run is cut once it has taken this many times the fast side's, and that share of the step."""
LEAST_BEFORE_A_CUT = 2.0
"""Seconds beyond the fast side's. A new environment's first process has bytecode to write."""
WORTH_A_CUT = 1.0
"""Seconds that it must be likely to save. A whole run tells more."""


def readings(measured: CheckRecord, ids: Sequence[str]) -> tuple[Reading, ...]:
    on_the_axis = (glance for glance in measured.glances if glance.candidate in ids)
    return tuple(reading(glance, measured.check.metric, ids.index(glance.candidate)) for glance in on_the_axis)


def known_runs(measured: CheckRecord, candidate: str) -> list[Outcome]:
    runs = (*measured.outcomes, *measured.glances)
    return [outcome for outcome in runs if outcome.candidate == candidate and outcome.status == "ok"]


def yardstick(measured: CheckRecord, fast: str, size: float) -> Yardstick:
    """For a glance that is held against `fast`, where a slow candidate is worse by the log ratio `size`."""
    metric, runs = measured.check.metric, known_runs(measured, fast)
    levels = [level for run in runs if (level := reading(run, metric, 0).level) is not None]
    if not levels:
        return Yardstick(-math.inf)
    return Yardstick(
        fast_up_to=median(levels) + STILL_FAST * size,
        cut_after=_cut_after(measured, runs, math.exp(median(levels)), size),
        bears_company=all(map(metric.may_share_a_core, runs)),
    )


def _cut_after(measured: CheckRecord, runs: Sequence[Outcome], usual: float, size: float) -> float:
    """Never where the workload reaches beyond its own files: cut in the middle, it could leave those half-written."""
    is_contained = not measured.contacts and all(run.witnessed.view != "copy" for run in runs)
    if type(measured.check.metric) is not CallTime or not is_contained or measured.check.workload.server:
        return 0.0
    warming_up = [span.wall - span.queued for run in runs for span in run.warmup[1:]]
    longest = max(usual, *warming_up, *(run.cold or 0.0 for run in runs))
    cut = max(longest * max(TOO_LONG, math.exp(TOO_LONG_SHARE * size)), longest + LEAST_BEFORE_A_CUT)
    return cut if usual * math.exp(size) > cut + WORTH_A_CUT else 0.0
