"""What it takes to run a suite's benchmark where other workloads have a function."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bisector.measure.session import Reply, Session, Setting, Subject
from bisector.measure.starting import session
from bisector.measure.view.lessons import started_again_as_needed
from bisector.model.measurement import Outcome
from bisector.model.question import Workload
from bisector.model.suite import Benchmark
from bisector.probe.runners.suites.benchmark import SKIPPED


def suite_job(workload: Workload, files: Sequence[str] | None = None) -> Reply:
    """What `load` needs besides. With `files`, it loads those and opens no benchmark."""
    suite = workload.suite
    if suite is None:
        return {}
    job = {"kind": suite.kind, "root": suite.root, "options": suite.options, "files": files, "key": ""}
    if files is None:
        assert suite.benchmark
        job |= {"files": [suite.benchmark.file], "key": suite.benchmark.key}
    return {"suite": job}


def share_one_set_up(sessions: Sequence[Session], firsts: Sequence[Reply | None]) -> None:
    """A benchmark is set up anew for each call, unless every side shows that this makes no difference to the call.

    `firsts` are the replies to `first`.
    """
    if not all(first and first.get("may_reuse") for first in firsts):
        return
    replies = [opened.ask("can_reuse") for opened in sessions]
    if all(reply and reply["can_reuse"] for reply in replies):
        for opened in sessions:
            opened.ask("reuse")


def failure_of(opened: Session, workload: Workload) -> Outcome:
    assert opened.failure
    is_skipped = workload.suite is not None and opened.failure.reason.startswith(SKIPPED)
    return replace(opened.failure, not_run="skipped") if is_skipped else opened.failure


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
            opened.load(self.workload, **suite_job(self.workload, self.workload.suite.files))
            loaded = opened.receive()
            opened.ask("finish")
        if loaded is None:
            return Found((), failure_of(opened, self.workload).reason, opened.log)
        return Found(tuple(Benchmark(**facts) for facts in loaded["benchmarks"]), "", opened.log)
