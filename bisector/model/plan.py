"""How a check is measured. It changes as a run learns about the workload, while what the user asked does not."""

from dataclasses import dataclass
from typing import Literal

from bisector.model.job import Job, Loop
from bisector.model.metrics import Metric
from bisector.model.metrics.import_time import ImportTime
from bisector.model.metrics.printed import Printed
from bisector.model.metrics.steps import Steps
from bisector.model.metrics.warmup import Warmup
from bisector.model.optional_lines import OptionalLines
from bisector.model.printed import Choice

THREAD_COUNTS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS")
"""The variables by which OpenMP and the BLAS libraries are told how many threads to use."""


@dataclass(frozen=True)
class Conditions:
    """What it takes for the timed span to hold the work. The witness's testimony holds only for the same."""

    hidden: tuple[str, ...] = ()
    """Caches among the user's files, which no process gets to see."""
    runs_plans: bool = False
    """A lazy plan that a call returns is run."""
    waits_for_all: bool = False
    """The span ends only when every thread and child has come to rest."""
    left_out: tuple[OptionalLines, ...] = ()
    """Lines of a session that failed with some version, and that no version runs."""


@dataclass(frozen=True)
class Plan:
    conditions: Conditions = Conditions()
    is_chosen: bool = False
    """Of a run's several checks, this is the one that is bisected."""
    figure: Choice | None = None
    """A script is judged on this figure that it prints, and not on its whole time."""
    first_call: bool = False
    """The first call is judged in place of the later ones."""
    imports: bool = False
    """A script's import is judged in place of the rest of it."""
    caches: Literal["as found", "cold", "warm"] = "as found"
    """`cold` empties the compile caches too. `warm` gives each process the files that its side's first run wrote."""
    long: bool = False
    """Every block is a long one."""
    exit_status: int = 0
    """The one that both ends share, and that is therefore no crash."""
    one_core: bool = False
    """The two scripts of a block run at the same time, on the same core."""
    threads: Literal["its own", "one", "its own again"] = "its own"
    """How many BLAS and OpenMP may use."""
    lead: tuple[str, str] | None = None
    """The ids on both sides of the step that one thread has shown. It only guides the search."""
    job: Job | None = None
    """The script is judged by its steps."""
    passed_over: tuple[Loop, ...] = ()
    """Loops that were taken for a job's, and end soon enough to be waited for."""
    beyond: float = 0.0
    """Seconds by which those should be over. The script runs on to its end, or to a later long loop."""

    def metric_in_place_of(self, asked: Metric) -> Metric:
        if self.figure:
            return Printed(self.figure)
        if self.imports:
            return ImportTime()
        if self.first_call:
            return Warmup()
        return Steps() if self.job and asked.takes_turns else asked

    @property
    def hidden(self) -> tuple[str, ...]:
        return self.conditions.hidden

    def runs_it_like(self, other: "Plan") -> bool:
        """Whether their processes do the same, whatever is then read from them."""
        own, others = ((one.conditions, one.caches, one.imports, one.job and one.job.loop) for one in (self, other))
        return own == others

    @property
    def variables(self) -> dict[str, str]:
        """Those that the workload is given, unless the user has set one of them."""
        return dict.fromkeys(THREAD_COUNTS, "1") if self.threads == "one" else {}


USUAL_PLAN = Plan()
"""Every check starts with it."""
