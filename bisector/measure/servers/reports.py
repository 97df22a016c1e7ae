"""What the usual load clients print: their rate, their latencies, and how many of their requests failed."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from statistics import fmean

from bisector.measure.printed import COLOURS, read_figures
from bisector.model.printed import Figure
from bisector.probe.protocol import ClientRun

NUMBER = r"(\d+(?:\.\d+)?)"
SECONDS = {"us": 1e-6, "ms": 1e-3, "s": 1.0, "m": 60.0}
ERRORS = re.compile(
    r"(?:^|[\s,;|])(?:errors|failures|failed(?: requests)?)\s*[:=]\s*(\d+)\b(?![.%])"
    r"|\b(\d+) (?:errors|failures|failed)\b",
    re.IGNORECASE | re.MULTILINE,
)
"""In the words of any other client."""


@dataclass(frozen=True)
class Report:
    figures: tuple[Figure, ...]
    """The rate comes last."""
    failed: int = 0
    requests: int | None = None
    """None unless the client is one of the usual ones."""


def _last(pattern: str, text: str) -> tuple[str, ...]:
    """The groups of its last match. Some clients print a table every few seconds, and the whole run's at the end."""
    found = list(re.finditer(pattern, text, re.MULTILINE))
    return found[-1].groups() if found else ()


def _count(pattern: str, text: str) -> int:
    return sum(map(int, _last(pattern, text)))


def _figure(label: str, digits: str, scale: float, is_rate: bool = False) -> Figure:
    """A number that was rounded down to zero is taken as half of its last digit."""
    last_digit = float(f"1e{Decimal(digits).as_tuple().exponent}")
    number = max(float(digits), last_digit / 2)
    value = float(f"{1 / number if is_rate else number * scale:.5g}")
    return Figure(label, label, (value,), is_rate, rounding=round(last_digit / number / 2, 4), is_own=True)


def _figures(text: str, rate: str, unit: str, **latencies: str) -> tuple[Figure, ...]:
    """Each is a pattern for a number. A latency's may have its own unit as a second group."""

    def found() -> Iterator[Figure]:
        for name, pattern in latencies.items():
            if groups := _last(pattern, text):
                yield _figure(name.replace("_", " "), groups[0], SECONDS[groups[1] if groups[1:] else unit])
        if groups := _last(rate, text):
            yield _figure("requests per second", groups[0], 1.0, is_rate=True)

    return tuple(found())


def _locust(text: str) -> Report | None:
    totals = _last(r"^\s*Aggregated\s+(\d+)\s+(\d+)\(", text)
    row = r"^\s*Aggregated\s+\d+\s+\d+\([\d.]+%\)\s*\|"
    rate, mean, tail = (
        rf"{row}[^|]*\|\s*{NUMBER}",
        rf"{row}\s*{NUMBER}",
        r"^\s*Aggregated(?:\s+\d+){5}\s+(\d+)(?:\s+\d+){6}",
    )
    figures = _figures(text, rate, "ms", mean_latency=mean, p95_latency=tail)
    return Report(figures, int(totals[1]), int(totals[0])) if totals else None


def _wrk(text: str) -> Report | None:
    if not (answered := _last(r"^\s*(\d+) requests in [\d.]+\w+, .* read", text)):
        return None
    mean, tail = rf"^\s*Latency\s+{NUMBER}(us|ms|s|m)\s", rf"^\s*99(?:\.000)?%\s+{NUMBER}(us|ms|s|m)\b"
    figures = _figures(text, rf"^Requests/sec:\s+{NUMBER}", "", mean_latency=mean, p99_latency=tail)
    lost = _count(r"Socket errors: connect (\d+), read \d+, write (\d+), timeout \d+", text)
    return Report(figures, lost + _count(r"Non-2xx or 3xx responses: (\d+)", text), int(answered[0]) + lost)


def _hey(text: str) -> Report | None:
    _, heading, end = text.rpartition("Status code distribution:")
    if not heading:
        return None
    answers, _, errors = end.partition("Error distribution:")
    statuses = [(int(status), int(count)) for status, count in re.findall(r"\[(\d+)\]\s+(\d+) responses", answers)]
    lost = sum(map(int, re.findall(r"^\s*\[(\d+)\]", errors, re.MULTILINE)))
    mean, tail = rf"^\s*Average:\s+{NUMBER} secs", rf"^\s*95%+ in {NUMBER} secs"
    figures = _figures(text, rf"^\s*Requests/sec:\s+{NUMBER}", "s", mean_latency=mean, p95_latency=tail)
    failed = sum(count for status, count in statuses if status >= 400)
    return Report(figures, lost + failed, lost + sum(count for _, count in statuses))


def _ab(text: str) -> Report | None:
    """It also calls a request failed whose answer is of another length than the first, which is no failure."""
    if not (complete := _last(r"^Complete requests:\s+(\d+)", text)):
        return None
    mean, tail = rf"^Time per request:\s+{NUMBER} \[ms\] \(mean\)", r"^\s*95%\s+(\d+)"
    figures = _figures(text, rf"^Requests per second:\s+{NUMBER}", "ms", mean_latency=mean, p95_latency=tail)
    lost = _count(r"\(Connect: (\d+), Receive: (\d+), Length: \d+, Exceptions: (\d+)\)", text)
    return Report(figures, lost + _count(r"^Non-2xx responses:\s+(\d+)", text), int(complete[0]))


def _vllm(text: str) -> Report | None:
    """SGLang's benchmark prints the same table."""
    if not (successful := _last(r"^Successful requests:\s+(\d+)", text)):
        return None
    figures = _figures(
        text,
        rf"^Request throughput \(req/s\):\s+{NUMBER}",
        "ms",
        mean_time_to_first_token=rf"^Mean TTFT \(ms\):\s+{NUMBER}",
        mean_time_per_output_token=rf"^Mean TPOT \(ms\):\s+{NUMBER}",
        mean_latency=rf"^Mean E2E(?:L| Latency) \(ms\):\s+{NUMBER}",
        p99_time_to_first_token=rf"^P99 TTFT \(ms\):\s+{NUMBER}",
    )
    failed = _count(r"^Failed requests:\s+(\d+)", text)
    return Report(figures, failed, int(successful[0]) + failed)


CLIENTS: dict[Callable[[str], Report | None], str] = {
    _locust: r"Starting Locust",
    _wrk: r"^Running \w+ test @",
    _hey: r"^Summary:",
    _ab: r"^Server Software:",
    _vllm: r"Benchmark Result =",
}
"""Each with what begins one of its reports. A script may run one client for each endpoint."""


def _known_reports(text: str) -> list[Report]:
    parts = ((client, part) for client, start in CLIENTS.items() for part in re.split(start, text, flags=re.MULTILINE))
    return list(filter(None, (client(part) for client, part in parts)))


def _together(reports: Sequence[Report]) -> Report:
    figures = (
        replace(figure, key=f"{figure.key} {number}", label=f"{figure.label} ({number} of {len(reports)})")
        for number, report in enumerate(reports, 1)
        for figure in report.figures
    )
    return Report(tuple(figures), sum(one.failed for one in reports), sum(one.requests or 0 for one in reports))


def read_report(run: ClientRun) -> Report:
    """Any other client's figures are read as a script's are. A line that it prints many times gives their mean."""
    text = COLOURS.sub("", run.text).replace("\r\n", "\n")
    if reports := _known_reports(text):
        return _together(reports) if reports[1:] else reports[0]
    figures = read_figures(run.text, run.readings.readings if run.readings else ())
    errors = [int(one or other) for one, other in ERRORS.findall(text)]
    return Report(tuple(replace(one, values=(fmean(one.values),), cases=()) for one in figures), max(errors, default=0))


def over_the_runs(reports: Sequence[Report]) -> tuple[Figure, ...]:
    """Those figures that every run has, each with one value for each run."""
    by_key = [{figure.key: figure for figure in report.figures} for report in reports]
    return tuple(
        replace(figure, values=tuple(run[figure.key].values[0] for run in by_key), is_repeated=True)
        for figure in (reports[0].figures if reports else ())
        if all(figure.key in run for run in by_key)
    )
