"""What can be compared. A new metric is a file here, and a line in METRICS."""

from bisector.errors import InputError
from bisector.model.metrics.base import Metric
from bisector.model.metrics.call_time import CallTime
from bisector.model.metrics.compiles import Compiles
from bisector.model.metrics.gpu_memory import GpuMemory
from bisector.model.metrics.import_time import ImportTime
from bisector.model.metrics.memory import Memory
from bisector.model.metrics.output import Output
from bisector.model.metrics.warmup import Warmup
from bisector.words import listed

__all__ = ["DEFAULT_METRIC", "METRICS", "Metric", "metric_choices", "metric_named"]

METRICS: list[type[Metric]] = [
    CallTime,
    ImportTime,
    Warmup,
    Memory,
    GpuMemory,
    Compiles,
    Output,
]
DEFAULT_METRIC = CallTime()


def metric_choices() -> str:
    forms = [f"{metric.keyword}:{metric.argument}" if metric.argument else metric.keyword for metric in METRICS]
    return listed(forms, most=len(forms))


def metric_named(name: str, higher_is_better: bool = False) -> Metric:
    """`name` is what `--metric` takes."""
    keyword, colon, argument = name.partition(":")
    for metric in METRICS:
        has_its_form = bool(argument) if metric.argument else not colon
        if metric.keyword == keyword and has_its_form:
            return metric.from_options(argument, higher_is_better)
    raise InputError(f"There is no metric {name}. Choose from {metric_choices()}.")
