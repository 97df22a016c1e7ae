"""From cells to what is run: each of its timings, its function, or all of it as a script."""

from dataclasses import replace

from bisector.errors import InputError
from bisector.model.question import Timing
from bisector.workload.forms.function import function_to_time
from bisector.workload.ipython.cells import Cell
from bisector.workload.ipython.magics import Translator
from bisector.workload.ipython.support import runnable
from bisector.workload.ipython.timed import Timed, after_the_last, each_run_once, each_timed
from bisector.workload.python import statement
from bisector.workload.python.header import BLOCK
from bisector.workload.reproducer import Program, Reproducer, numbered


def programs_of(cells: list[Cell], reproducer: Reproducer) -> list[Program]:
    if reproducer.as_posted or reproducer.part.isdecimal():
        # A slip that its author went on from would stop us. With a metric of the user's, it may be the point.
        cells = [cell for cell in cells if not cell.failed]
    translator = Translator(cells, reproducer.shows_values)
    source = translator.python()
    whole = runnable(each_run_once(source, translator.timers, whole=True))
    if not reproducer.part.isdecimal():
        function = function_to_time(whole, reproducer)
        if function or not (translator.timers and reproducer.as_posted):
            return [Program(whole, function, written=translator.modules)]
    header = "".join(f"{block[0]}\n" for block in BLOCK.finditer(whole))
    programs = [_program(timed, header, translator) for timed in each_timed(source, translator.timers)]
    if translator.timers and not programs:
        raise InputError(f"{translator.timers[0].place} is in a function that is never called. Call it at the end.")
    if programs and not reproducer.part:
        programs = [replace(program, afterwards="") for program in programs]
        programs[-1] = replace(programs[-1], afterwards=runnable(after_the_last(source)))
    return numbered(_told_apart(programs), reproducer)


def _told_apart(programs: list[Program]) -> list[Program]:
    """The same line is often timed again after a change in the set-up."""
    timings = [program.timing for program in programs]
    return [
        replace(program, timing=Timing(timing.kind, f"{timing.label} (number {number})"))
        if timing and timings.count(timing) > 1
        else program
        for number, (program, timing) in enumerate(zip(programs, timings, strict=True), 1)
    ]


def _program(timed: Timed, header: str, translator: Translator) -> Program:
    source = runnable(timed.source)
    return Program(
        source if BLOCK.search(source) else header + source,
        statement.NAME,
        notes=(timed.note,) if timed.note else (),
        timing=Timing("magic", f"{timed.timer.label} ({timed.remark})" if timed.remark else timed.timer.label),
        written=translator.modules,
        is_main=True,
        runs_once=timed.timer.runs_once,
        counts_import=statement.has_an_import(timed.timer.code),
    )
