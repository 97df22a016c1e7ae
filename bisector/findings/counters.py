"""What the frameworks' own counters show."""

from statistics import fmean

from bisector.model.measurement import Series
from bisector.model.result import Finding
from bisector.words import counted, times

SETTLING = 3
"""Calls in which compiling is expected."""
IN_A_SCRIPT = 10
"""How often one line of a plain script must compile, or read from the device."""


def _line(series: Series, kind: str) -> str:
    return f" Most come from {series.lines[kind]}" if kind in series.lines else ""


def _without(total: float, part: float) -> float:
    """How much longer a call is for that part. The two clocks agree to about 1%, so this stops at 100."""
    return round(total / max(total - part, total / 100), 2)


def recompilation(series: Series) -> Finding | None:
    if len(series.finished) == 1:
        calls = [0] * (series.repeats.get("compile", 0) >= IN_A_SCRIPT)
    else:
        calls = [i for i, count in enumerate(series.compiles) if i >= SETTLING and count > 0]
        calls = calls if len(calls) >= SETTLING else []
    if not calls:
        return None
    factor = _without(sum(series.finished[i] for i in calls), sum(series.compile_seconds[i] for i in calls))
    count = counted(round(sum(series.compiles[i] for i in calls)), "compilation")
    where = (
        "in the script"
        if len(series.finished) == 1
        else f"in {len(calls)} of the {len(series.finished) - SETTLING} calls after warm-up"
    )
    return Finding(
        "recompilation",
        factor,
        f"There were {count} {where}, which made those {times(factor)} slower.{_line(series, 'compile')}",
        "Keep shapes and Python-side arguments the same from call to call (pad, or pass them as arrays), and "
        "create each compiled function once.",
    )


def host_sync(series: Series) -> Finding | None:
    """One read at the end of a call is how a result is fetched, so it takes more than that."""
    start = min(SETTLING, len(series.finished) - 1)
    reads, total, part = fmean(series.syncs[start:]), sum(series.finished[start:]), sum(series.sync_seconds[start:])
    enough = series.repeats.get("sync", 0) >= IN_A_SCRIPT if len(series.finished) == 1 else reads >= 2
    if not enough or part < total / 10:
        return None
    return Finding(
        "host-sync",
        _without(total, part),
        f"Each call reads from the device about {reads:.0f} times, and spends {min(part / total, 1):.0%} of its "
        f"time stopped in those reads.{_line(series, 'sync')}",
        "Keep values on the device: avoid item(), float() and `if tensor` inside the step, and read once at its end.",
    )


def cpu_fallback(series: Series, has_gpu: bool) -> Finding | None:
    if series.device != "cpu" or not (has_gpu or series.asked_for_gpu):
        return None
    why = "The machine has a GPU" if has_gpu else "The workload asks for a GPU"
    return Finding(
        "cpu-fallback",
        None,
        f"{why}, but the framework ran it on the CPU. With no GPU run to compare, there is no factor.",
        "Check that the GPU build is installed, that it suits the driver (`bisector doctor`), and that the data is "
        "placed on the GPU.",
    )
