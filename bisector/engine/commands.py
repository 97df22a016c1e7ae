"""Starts, resumes and reports on a run."""

import contextlib
import errno
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from bisector import journal
from bisector.engine import folder as files
from bisector.engine.backend import builder_for, for_machine, look_at_machine, open_workshop
from bisector.engine.bisection import bisect
from bisector.engine.diagnosis import diagnosis
from bisector.engine.gate import gate
from bisector.engine.listener import Listener
from bisector.engine.listing import Lister, Plan, check_disk, plan
from bisector.engine.run import Run
from bisector.errors import CannotMeasure, InputError
from bisector.journal import Journal
from bisector.measure.machine import describe_machine
from bisector.model.candidate import Candidate
from bisector.model.events import Finished, Record, Resumed, Started
from bisector.model.measurement import Machine
from bisector.model.question import Question, Sources
from bisector.model.result import FORMAT
from bisector.privacy import restore
from bisector.provision.sources import with_credentials
from bisector.report.text import log, stamped
from bisector.report.trail import GATE, MAIN
from bisector.text import read_text
from bisector.version import VERSION
from bisector.words import listed
from bisector.workload.read import fingerprint

COMMANDS: dict[str, Callable[[Run], Finished]] = {"run": bisect, "gate": gate, "diagnose": diagnosis}


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S UTC")


@contextlib.contextmanager
def machine_faults() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        where = f" ({error.filename})" if error.filename else ""
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise CannotMeasure(
                f"The disk is full{where}. Free some, for instance with `bisector cache prune --max-size 0`, then "
                "`bisector resume` the run."
            ) from None
        if error.errno in (errno.EACCES, errno.EROFS, errno.EPERM, errno.ENOTDIR):
            raise CannotMeasure(f"{error.strerror}{where}. Check --out and BISECTOR_CACHE_DIR.") from None
        raise


def _first_axis(lister: Lister) -> tuple[str, list[Candidate], bool]:
    command = lister.shop.question.command
    return (MAIN, *lister.axis()) if command == "run" else (GATE if command == "gate" else MAIN, lister.sides(), False)


def _sayer(listener: Listener, began: float) -> Callable[[str], None]:
    return lambda text: listener.say(stamped(time.monotonic() - began, text))


def dry_run(question: Question, listener: Listener) -> Plan:
    """Submits no job and pulls no image, so the device is this machine's unless it is given."""
    question = replace(question, executor="local", base_image=None)
    with machine_faults(), open_workshop(question, Path(), listener, _sayer(listener, time.monotonic())) as (shop, _):
        shop = (
            replace(shop, device="gpu")
            if question.device == "gpu"
            else for_machine(shop, describe_machine(), question.device)
        )
        lister = Lister(shop)
        return plan(lister, _first_axis(lister)[1], lister.needs())


def start(question: Question, out: str | None, listener: Listener) -> tuple[Path, Record]:
    began, folder = time.monotonic(), files.choose_folder(out)
    say = _sayer(listener, began)
    with machine_faults(), open_workshop(question, folder, listener, say) as (shop, executor):
        machine = look_at_machine(shop, executor)
        shop = for_machine(shop, machine, question.device)
        lister = Lister(shop)
        (name, candidates, reverse), needs = _first_axis(lister), lister.needs()
        planned = plan(lister, candidates, needs)
        for line in planned.lines():
            say(line)
        listener.guessed(needs.guesses)
        check_disk(shop, planned)
        folder.mkdir(parents=True, exist_ok=True)
        started = Started(
            FORMAT, VERSION, _now(), question, lister.package, "gpu" if shop.device == "gpu" else "cpu", machine
        )
        with contextlib.closing(Journal.create(folder, started, began)) as written:
            listener.began(str(folder))
            for check in question.checks:
                files.write(folder / check.workload.copy, check.workload.source)
            run = Run(folder, written, shop, lister, builder_for(shop, needs), executor, listener)
            files.write(folder / files.LOG, log(run.record))
            run.list_axis(name, candidates, reverse)
            return _carry_out(run)


def _carry_out(run: Run) -> tuple[Path, Record]:
    for name in ("logs", "locks"):
        (run.folder / name).mkdir(exist_ok=True)
    for notice in run.lister.notices:
        run.warn(notice.kind, notice.message)
    if run.shop.index.offline:
        run.warn("offline", "The index did not answer, so its listing from an earlier run was used.")
    run.judge_failures()
    run.note(COMMANDS[run.shop.question.command](run))
    run.shop.activity.stopped.set()
    files.write_reports(run.folder, run.record)
    return run.folder, run.record


def _as_asked(folder: Path, saved: Question, sources: Sources) -> Question:
    """The question with what the journal hides put back, and the workloads from their saved copies."""
    checks = []
    for check in saved.checks:
        workload, copy = check.workload, folder / check.workload.copy
        source = read_text(copy) if copy.is_file() else restore(workload.source)
        cwd = workload.cwd if Path(workload.cwd).is_dir() else str(folder)
        checks.append(
            replace(check, workload=replace(workload, source=source, cwd=cwd, args=tuple(map(restore, workload.args))))
        )
    return replace(
        saved,
        checks=tuple(checks),
        sources=with_credentials(saved.sources, sources),
        env=tuple(map(restore, saved.env)),
        requirements=tuple(map(restore, saved.requirements)),
        build_command=saved.build_command and restore(saved.build_command),
    )


def _check_siblings(question: Question) -> None:
    for workload in (check.workload for check in question.checks):
        home = Path(workload.path).parent
        if changed := [name for name, mark in workload.siblings if fingerprint(home / name) != mark]:
            raise InputError(
                f"{listed(changed)} beside {workload.name} changed since the run began, so new blocks would time "
                "other work. Put it back, or start a new run."
            )


def _check_machine(run: Run, now: Machine) -> None:
    """Only ratios within a block are used, so another machine is a warning: its ratio may be another."""
    then = run.record.start.machine
    if now.id != then.id and run.executor.shares_our_cores:
        run.warn("machine-changed", f"The run began on another machine ({then.cpu}) and went on here ({now.cpu}).")
    if then.gpu and now.gpu and now.gpu.uuid != then.gpu.uuid and run.shop.device == "gpu":
        run.warn(
            "gpu-changed", f"The run began on one GPU ({then.gpu.name}) and went on with another ({now.gpu.name})."
        )


def _is_settled(record: Record) -> bool:
    if not record.finished:
        return False
    if record.finished.diagnose:
        return record.finished.diagnose.complete
    return all(verdict.answer != "inconclusive" and not verdict.unsettled for verdict in record.verdicts.values())


def resume(folder: Path, budget: float | None, sources: Sources, listener: Listener) -> tuple[Path, Record]:
    """`budget` is the new total. Without one, a run that used up its budget gets as much again."""
    folder = folder.absolute()
    with machine_faults(), contextlib.closing(Journal.reopen(folder)) as written:
        record, last = written.record, written.record.resumed
        if _is_settled(record):
            files.write_reports(folder, record)
            return folder, record
        listener.began(str(folder))
        if budget is not None and budget <= record.age:
            raise InputError(
                f"The run has used {record.age:.0f} s already, and --budget is its total. Give a larger one."
            )
        earlier = (last or record.question).budget
        budget = budget or (earlier and (record.age + earlier if record.finished else earlier))
        patience = (last.patience if last else 1) * (2 if record.finished else 1)
        question = _as_asked(folder, record.question, sources)
        _check_siblings(question)
        say = _sayer(listener, time.monotonic() - record.age)
        with open_workshop(question, folder, listener, say) as (shop, executor):
            machine = look_at_machine(shop, executor)
            shop = for_machine(shop, machine, record.start.device)
            lister = Lister(shop, record.start.package)
            run = Run(folder, written, shop, lister, builder_for(shop, lister.needs()), executor, listener)
            run.note(Resumed(_now(), budget, patience))
            _check_machine(run, machine)
            for workload in (check.workload for check in question.checks):
                files.write(folder / workload.copy, workload.source)
            if not record.axes:
                run.list_axis(*_first_axis(lister))
            return _carry_out(run)


def report(folder: Path) -> Record:
    record = journal.read(folder)
    if not record.finished:
        raise InputError(f"The run in {folder} has not finished. Go on with `bisector resume {folder}`.")
    with machine_faults():
        files.write_reports(folder, record)
    return record
