"""What the frameworks' own counters show."""

from statistics import fmean

from bisector.model.measurement import Series
from bisector.model.result import Finding
from bisector.words import counted, times

SETTLING = 3
"""Calls in which compiling is expected."""
IN_A_SCRIPT = 10
"""How often one line of a plain script must compile, or read from the device, before it is taken for a loop."""
RECOMPILING_CALLS = 3
"""Later calls that must compile. One or two may be a last, shorter batch or a first evaluation."""
LEAST_READS = 2
"""In each call. One read at its end is how a result is fetched."""
LEAST_READING_SHARE = 0.1
"""Of a call's time. Reads that take less are not worth a rewrite."""
LARGEST_FACTOR = 100
"""The framework's clock and ours agree to about 1%, so a larger factor cannot be told."""


def _line(series: Series, kind: str) -> str:
    return f" Most come from {series.lines[kind]}" if kind in series.lines else ""


def _without(total: float, part: float) -> float:
    """How much longer a call is for that part."""
    return round(total / max(total - part, total / LARGEST_FACTOR), 2)


def _is_script(series: Series) -> bool:
    return len(series.finished) == 1


def _recompiling_calls(series: Series) -> list[int]:
    """Their positions in the series, or none when they are too few to matter."""
    if _is_script(series):
        return [0] if series.repeats.get("compile", 0) >= IN_A_SCRIPT else []
    calls = [call for call, count in enumerate(series.compiles) if call >= SETTLING and count > 0]
    return calls if len(calls) >= RECOMPILING_CALLS else []


def recompilation(series: Series) -> Finding | None:
    calls = _recompiling_calls(series)
    if not calls:
        return None
    factor = _without(sum(series.finished[i] for i in calls), sum(series.compile_seconds[i] for i in calls))
    count = counted(round(sum(series.compiles[i] for i in calls)), "compilation")
    if _is_script(series):
        where = "in the script"
    else:
        where = f"in {len(calls)} of the {len(series.finished) - SETTLING} calls after warm-up"
    return Finding(
        "recompilation",
        factor,
        f"There were {count} {where}, which made those {times(factor)} slower.{_line(series, 'compile')}",
        "Keep shapes and Python-side arguments the same from call to call (pad, or pass them as arrays), and "
        "create each compiled function once.",
    )


def host_sync(series: Series) -> Finding | None:
    start = min(SETTLING, len(series.finished) - 1)
    reads = fmean(series.syncs[start:])
    total, part = sum(series.finished[start:]), sum(series.sync_seconds[start:])
    often = series.repeats.get("sync", 0) >= IN_A_SCRIPT if _is_script(series) else reads >= LEAST_READS
    if not often or part < LEAST_READING_SHARE * total:
        return None
    return Finding(
        "host-sync",
        _without(total, part),
        f"Each call reads from the device about {reads:.0f} times, and spends {min(part / total, 1):.0%} of its "
        f"time stopped in those reads.{_line(series, 'sync')}",
        "Keep values on the device: avoid item(), float() and `if tensor` inside the step, and read once at its end.",
    )


def cpu_fallback(series: Series, has_gpu: bool, cause: str) -> Finding | None:
    if series.device != "cpu" or not (has_gpu or series.asked_for_gpu):
        return None
    why = "The machine has a GPU" if has_gpu else "The workload asks for a GPU"
    because = f", because {cause}" if cause else ""
    return Finding(
        "cpu-fallback",
        None,
        f"{why}, but the framework ran it on the CPU{because}. With no GPU run to compare, there is no factor.",
        "Check that the GPU build is installed, that it suits the driver (`bisector doctor`), and that the data is "
        "placed on the GPU.",
    )
