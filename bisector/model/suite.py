"""A suite of benchmarks, as a project keeps it for asv or pytest-benchmark."""

import re
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Benchmark:
    """One function or test of a suite, with one combination of its parameters."""

    name: str
    """As its own tool writes it, counted from the suite's root."""
    key: str
    """What the probe knows it by, since a name loses any secret in it."""
    file: str
    kind: Literal["time", "timeraw", "peakmem", "mem", "track", "file"] = "time"
    """A `file` could not be imported, and stands for whatever benchmarks it holds."""
    unit: str = ""
    other_name: str = ""
    """What the later end calls it, if a parameter prints otherwise there, or has another number."""


@dataclass(frozen=True)
class Suite:
    kind: str
    """The tool that it was written for."""
    root: str = ""
    """The folder from which its files and its benchmarks' names are counted."""
    shown_root: str = ""
    """The same, from the user's current folder."""
    files: tuple[str, ...] = ()
    """Those that hold the benchmarks."""
    part: str = ""
    """What the user gave after `::`."""
    options: tuple[str, ...] = ()
    """For the tool, from the project's settings."""
    project: str = ""
    """The package that its settings say it is about."""
    benchmark: Benchmark | None = None
    """In the workload of one benchmark."""

    def selects(self, name: str) -> bool:
        """A part names a benchmark, or the function, class or module that it belongs to."""
        if not self.part:
            return True
        if self.kind == "asv":
            path, bracket, parameters = self.part.partition("(")
            part = re.escape(path.replace("::", ".") + bracket + parameters)
            return re.match(rf"([^(]*\.)?{part}($|[.(])", name) is not None
        return re.match(rf"([^\[]*::)?{re.escape(self.part)}($|::|\[)", name) is not None

    def address_of(self, benchmark: Benchmark) -> str:
        """What to give `--workload` for this benchmark alone."""
        if self.kind == "asv":
            return f"{self.shown_root}/{benchmark.file}::{benchmark.name}".removeprefix("./")
        return f"{self.shown_root}/{benchmark.name}".removeprefix("./")

    def title_of(self, benchmark: Benchmark) -> str:
        return benchmark.name if self.kind == "asv" else self.address_of(benchmark)
