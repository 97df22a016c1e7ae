"""A small script that may show the step without the user's code or data."""

from dataclasses import dataclass
from typing import Literal

from bisector.model.evidence import Ratio
from bisector.model.metrics import Metric
from bisector.model.metrics.call_time import CallTime
from bisector.model.metrics.import_time import ImportTime
from bisector.model.metrics.memory import Memory
from bisector.model.metrics.warmup import Warmup
from bisector.model.question import Check, Workload

NAME = "repro.py"
FUNCTION = "workload"
"""What the script times. bisector itself takes a function of that name, so the script can be bisected as it is."""
ScriptKind = Literal["time", "first call", "memory", "import"]
METRICS: dict[ScriptKind, Metric] = {
    "time": CallTime(),
    "first call": Warmup(),
    "memory": Memory(),
    "import": ImportTime(),
}


@dataclass(frozen=True)
class Script:
    code: str
    call: str
    """In the maintainer's words, such as `DataFrame.mask`."""
    kind: ScriptKind
    modules: tuple[str, ...]
    """The packages' that it imports."""
    draft: int = 0
    """Scripts of one draft differ only in their size, and the largest comes first."""
    manner: str = "alone"
    """What else it does, for a list of what was tried."""

    @property
    def metric(self) -> Metric:
        return METRICS[self.kind]

    def as_a_check(self, real: Check, folder: str = "") -> Check:
        """It runs in that folder, which has none of the user's files."""
        function = None if self.kind == "import" else FUNCTION
        workload = Workload(NAME, f"{folder}/{NAME}", NAME, self.code, function, folder, imports=self.modules)
        return Check(workload, self.metric, real.threshold, NAME, real.number)


@dataclass(frozen=True)
class Reproducer:
    file: str
    """Its name in the run folder."""
    ratio: Ratio
    """Its own, across the largest step."""
    own_code: bool = False
    """Whether it holds any of the user's code or data. bisector offers none that does."""
