"""What it takes to run a suite's benchmark where other workloads have a function."""

from collections.abc import Sequence
from dataclasses import dataclass

from bisector.measure.session import Session, Setting, Subject
from bisector.measure.starting import session
from bisector.measure.view.lessons import started_again_as_needed
from bisector.model.question import Workload
from bisector.model.suite import Benchmark
from bisector.probe.protocol import Called, Finish, Loaded, Reuse, TryReuse


def share_one_set_up(sessions: Sequence[Session], firsts: Sequence[Called | None]) -> None:
    """A benchmark is set up anew for each call, unless every side shows that this makes no difference to the call."""
    if not all(first and first.may_reuse for first in firsts):
        return
    replies = [opened.ask(TryReuse()) for opened in sessions]
    if all(reply and reply.is_the_same for reply in replies):
        for opened in sessions:
            opened.ask(Reuse())


@dataclass(frozen=True)
class Found:
    benchmarks: tuple[Benchmark, ...]
    failure: str
    output: str


@dataclass(frozen=True)
class DiscoveryTask:
    """Imports the suite in one candidate's environment, and lists its benchmarks."""

    subject: Subject
    workload: Workload
    setting: Setting

    @started_again_as_needed
    def __call__(self) -> Found:
        assert self.workload.suite
        with session(self.subject, self.setting, self.workload) as opened:
            opened.load(self.workload, files_of_the_suite=self.workload.suite.files)
            loaded = opened.receive(Loaded)
            opened.ask(Finish())
        if loaded is None:
            assert opened.failure
            return Found((), opened.failure.reason, opened.log)
        return Found(tuple(Benchmark(**found._asdict()) for found in loaded.benchmarks), "", opened.log)
