"""A record in; what the run wants next, or its conclusion, out.

Nothing here touches a file, a process or a clock, and nothing is kept between calls. So resuming a run is only
asking again, and any course of a run can be tested with a table of costs.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from bisector.inquiry import failures, gate, missing, proof, run, suites
from bisector.inquiry.conclusion.diagnose import conclude_diagnosis
from bisector.inquiry.conclusion.gate import conclude_gate
from bisector.inquiry.conclusion.run import conclude_run
from bisector.inquiry.diagnose import experiments
from bisector.inquiry.wants import ListCandidates, ListEnds, Note, Want
from bisector.model.events import Finished
from bisector.model.record import Record


@dataclass(frozen=True)
class Command:
    first_want: ListCandidates | ListEnds
    wants: Callable[[Record], Iterator[Want | None]]
    """For each later stage in turn: what it wants, or None when it is done or has nothing to go on."""
    conclude: Callable[[Record], Finished]


COMMANDS = {
    "run": Command(ListCandidates(), run.wants, conclude_run),
    "gate": Command(ListEnds(), gate.wants, conclude_gate),
    "diagnose": Command(ListEnds(), experiments.wants, conclude_diagnosis),
}


def next_want(record: Record) -> Want | Finished:
    command = COMMANDS[record.question.command]
    if command.first_want.stage not in record.listings:
        return command.first_want
    if (want := suites.discovery(record)) and not record.sitting.out_of_time:
        return want
    if not_run := suites.lasting_failures(record):
        return not_run
    if (lacking := missing.next_want(record)) and not record.sitting.out_of_time:
        return lacking
    if failure := failures.next_failure(record):
        return Note(failure)
    if unmet := proof.next_want(record):
        return unmet
    for want in command.wants(record):
        if want and record.sitting.out_of_time:
            want = want.when_out_of_time()
        if want:
            return missing.in_the_way_of(want, record) or want
    return command.conclude(record)


def is_settled(record: Record) -> bool:
    """Whether the run has ended, and resuming it could add nothing."""
    if not record.finished or not record.is_complete:
        return False
    if record.finished.diagnose:
        return record.finished.diagnose.complete
    return not any(record.verdicts[decided].is_open for decided in record.sitting.decided)
