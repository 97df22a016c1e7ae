"""Numbers and users' text, fit for print."""

import re
from collections.abc import Sequence

from bisector.model.evidence import Ratio
from bisector.model.question import Metric

ESCAPES = re.compile(
    r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: str) -> str:
    """Without anything that a terminal, an XML parser or a CI runner would act on."""
    text = ESCAPES.sub("", text).replace("##[", "## [")
    return re.sub(r"^(\s*)::", r"\1: :", text, flags=re.M)


def size_text(size: float) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size >= scale:
            return f"{size / scale:.{1 if size < 10 * scale else 0}f} {unit}"
    return f"{size:.0f} B"


def duration_text(seconds: float) -> str:
    if seconds >= 120:
        return f"{seconds / 60:.0f} min"
    unit, scale = next((pair for pair in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)) if seconds >= pair[1]), ("ns", 1e-9))
    return f"{float(f'{seconds / scale:.3g}'):g} {unit}"


def value_text(value: float | None, metric: Metric) -> str:
    if value is None:
        return ""
    if metric.kind in ("time", "import", "warmup"):
        return duration_text(value)
    return size_text(value) if "memory" in metric.kind else f"{value:.6g}"


def times(factor: float) -> str:
    return f"{factor:.{3 if abs(factor - 1) < 0.2 else 2 if factor < 10 else 1 if factor < 100 else 0}f}×"


def interval_text(ratio: Ratio) -> str:
    if ratio.high is None:
        return "a lower bound: it timed out"
    return f"{times(ratio.low)[:-1]} to {times(ratio.high)[:-1]}"


def ratio_text(ratio: Ratio) -> str:
    return f"{times(ratio.estimate)} ({interval_text(ratio)})"


def worse(metric: Metric, better: bool = False) -> str:
    words = {
        "time": ("slower", "faster"),
        "import": ("slower to import", "faster to import"),
        "warmup": ("slower on its first call", "faster on its first call"),
        "memory": ("higher in peak memory", "lower in peak memory"),
        "gpu-memory": ("higher in GPU memory", "lower in GPU memory"),
        "compiles": ("higher in compilations", "lower in compilations"),
    }
    return words.get(metric.kind, ("worse", "better"))[better]


def change_text(ratio: Ratio, metric: Metric) -> str:
    """Such as "7.70× slower (95% interval 7.31 to 8.12)"."""
    better = ratio.estimate < 1
    if better:
        ratio = Ratio(1 / ratio.estimate, 1 / (ratio.high or 1), 1 / ratio.low if ratio.low else None)
    if ratio.high is None:
        return f"at least {times(ratio.estimate)} {worse(metric, better)} (cut short by the time-out)"
    return f"{times(ratio.estimate)} {worse(metric, better)} (95% interval {interval_text(ratio)})"


def percent(share: float) -> str:
    return f"{share * 100:.3g}%"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" + ("" if count == 1 else "es" if noun.endswith("s") else "s")


def listed(names: Sequence[str], most: int = 8) -> str:
    shown = [*names[:most], f"{len(names) - most} more"] if len(names) > most else list(names)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def base_name(path: str) -> str:
    return path.rstrip("/").rpartition("/")[2]
