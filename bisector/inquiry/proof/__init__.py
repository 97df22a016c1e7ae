"""The four conditions of any verdict, for every command.

The sides differ as asked. Each ran its candidate's code. They ran on the same kind of device. The timed span held the
work, and the same work after a resume.

Where one fails, it is mended and a warning says so, or there is no verdict and the cause is named. A pass needs more,
which is in `passing/`.
"""

from collections.abc import Callable, Iterator

from bisector.inquiry import jobs, printed
from bisector.inquiry.proof import (
    busy_machine,
    code,
    device,
    exit_status,
    left_out,
    requests,
    resumed,
    sides,
    single_run,
    suite,
    work,
)
from bisector.inquiry.wants import Note, Refuse, Want
from bisector.model.events import Event
from bisector.model.record import CheckRecord, Record
from bisector.model.result import Notice

CORRECTIONS: tuple[Callable[[CheckRecord], Event | None], ...] = (
    device.on_another_device,
    exit_status.next_plan,
    requests.failing,
    jobs.next_plan,
)
BETTER_PLANS: tuple[Callable[[CheckRecord], Event | None], ...] = (
    left_out.next_plan,
    work.with_its_result_awaited,
    single_run.next_plan,
    work.next_plan,
    printed.next_choice,
    busy_machine.next_plan,
)
"""These wait while a check is on a detour."""


def next_want(record: Record) -> Want | None:
    """What has to happen before any stage goes on."""
    if reason := sides.refusal(record):
        return Refuse(reason)
    everything = record.of_each_check()
    checks = [measured for measured in everything if not measured.has_passed_screening]
    for measured in checks:
        for correction in CORRECTIONS + (() if measured.check.number in record.detours else BETTER_PLANS):
            if event := correction(measured):
                return Note(event)
    reasons = list(map(why_no_verdict, checks))
    return Refuse(reasons[0]) if len(checks) == len(everything) and all(reasons) else None


def why_no_verdict(measured: CheckRecord) -> str:
    """Empty while nothing speaks against one. It concerns this check alone, so a gate's others go on."""
    return code.refusal(measured) or work.refusal(measured) or resumed.refusal(measured)


def notices(record: Record) -> Iterator[Notice]:
    yield from sides.notices(record)
    yield from suite.notices(record)
    for measured in record.of_each_check():
        if measured.check.number in record.detours:
            yield from filter(None, [record.detours[measured.check.number].notice])
        if not measured.check.workload.suite:
            yield from code.notices(measured)
            yield from work.notices(measured)
        yield from busy_machine.notices(measured)
