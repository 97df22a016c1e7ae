"""One run of a candidate in which the calls into the packages are noted. Never part of a timed block."""

from dataclasses import dataclass, replace
from pathlib import Path

from bisector.measure.servers.served import Served, session_for
from bisector.measure.session import Session, Setting, Subject
from bisector.measure.view.lessons import started_again_as_needed
from bisector.model.question import Check, Workload
from bisector.probe.protocol import FirstCall, Loaded, Recording, Sample, Watch, recording, wire

SECONDS_OF_CALLS, MOST_CALLS = 0.5, 20
"""A function is called again for this long, so that one stall does not pass for growth."""


@dataclass(frozen=True)
class Recorded:
    notes: tuple[object, ...]
    failure: str
    """Why the run ended early. What was noted until then holds."""


@dataclass(frozen=True)
class RecordingTask:
    subject: Subject
    check: Check
    setting: Setting
    """A job or a long script runs until the time-out."""
    recording: Recording

    @started_again_as_needed
    def __call__(self) -> Recorded:
        check = replace(self.check, plan=replace(self.check.plan, job=None))
        with session_for(check, self.subject, self.setting, cold=check.starts_cold) as opened:
            folder = Path(opened.view.need.scratch, recording.FOLDER)
            folder.mkdir(exist_ok=True)
            opened.load(_as_python_compiles_it(check.workload), Watch(recording=self.recording))
            opened.receive(Loaded)
            _run(opened, check, folder / recording.IN_A_ROUND)
            path = folder / recording.NOTES
            whole_lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
            is_a_job_stopped = self.check.plan.job and opened.failure and opened.failure.status == "timeout"
            failure = opened.failure.reason if opened.failure and not is_a_job_stopped else ""
        return Recorded(tuple(map(wire.decode, whole_lines)), failure)


def _as_python_compiles_it(workload: Workload) -> Workload:
    """pytest would compile its test files itself, out of the recorder's reach."""
    suite = workload.suite
    if suite is None or suite.kind != "pytest":
        return workload
    return replace(workload, suite=replace(suite, options=(*suite.options, "--assert=plain")))


def _run(opened: Session, check: Check, in_a_round: Path) -> None:
    """The round is what the metric measures."""
    if isinstance(opened, Served):
        opened.start()
        opened.under_load()
        in_a_round.touch()
        opened.under_load()
    elif check.has_calls and check.metric.takes_turns:
        first = opened.ask(FirstCall())
        in_a_round.touch()
        if first:
            opened.ask(Sample(int(min(max(SECONDS_OF_CALLS / first.span.wall, 1), MOST_CALLS))))
    else:
        in_a_round.touch()
        opened.ask(FirstCall())
