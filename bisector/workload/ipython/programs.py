"""From cells to what is run: each of its timings, its function, or all of it as a script."""

import re
from dataclasses import replace

from bisector.errors import InputError
from bisector.model.question import Timing
from bisector.workload.forms.function import function_to_time
from bisector.workload.ipython.cells import Cell
from bisector.workload.ipython.inputs import inputs_to_run
from bisector.workload.ipython.magics import Translator
from bisector.workload.ipython.optional import unmarked
from bisector.workload.ipython.support import with_its_pieces, with_top_level_await
from bisector.workload.ipython.timed import Timed, Timings, after_the_last, each_run_once
from bisector.workload.python import statement
from bisector.workload.python.header import BLOCK
from bisector.workload.reproducer import Program, Reproducer, numbered

CALLS_TIMEIT = re.compile(r"\btimeit(?:\.repeat)?\(")
"""What it is given is the work, and the lines around it are not."""


def programs_of(cells: list[Cell], reproducer: Reproducer) -> list[Program]:
    inputs = inputs_to_run(cells, keeps_errors=not (reproducer.as_posted or reproducer.part.isdecimal()))
    translator = Translator(inputs.cells, reproducer.shows_values)
    source = translator.python()
    whole = _runnable(with_top_level_await(each_run_once(source, translator.timers, whole=True)), translator)
    if not reproducer.part.isdecimal():
        function = function_to_time(whole, reproducer)
        if function or not (translator.timers and reproducer.as_posted):
            is_set_up = bool(function) or (reproducer.as_posted and CALLS_TIMEIT.search(whole) is not None)
            whole, optional = unmarked(whole, is_set_up)
            return [Program(whole, function, inputs.notes, written=translator.modules, optional_lines=optional)]
    header = "".join(f"{block[0]}\n" for block in BLOCK.finditer(whole))
    timings = Timings(source, translator.timers)
    timed = list(timings)
    programs = [_program(one, header, translator, inputs.notes) for one in timed]
    if translator.timers and not programs:
        raise InputError(f"{translator.timers[0].place} is in a function that is never called. Call it at the end.")
    if len(programs) > 1 and not reproducer.part:
        shared = timings.with_the_same_imports(timed)
        programs = [replace(program, read_as=text) for program, text in zip(programs, shared, strict=True)]
    if programs and not reproducer.part:
        afterwards = _runnable(with_top_level_await(after_the_last(source)), translator)
        programs = [replace(program, afterwards="") for program in programs]
        programs[-1] = replace(programs[-1], afterwards=afterwards)
    return numbered(_told_apart(programs), reproducer)


def _runnable(source: str, translator: Translator) -> str:
    return source and "\n".join([*translator.futures, with_its_pieces(source)])


def _told_apart(programs: list[Program]) -> list[Program]:
    """The same line is often timed again after a change in the set-up."""
    timings = [program.timing for program in programs]
    return [
        replace(program, timing=Timing(timing.kind, f"{timing.label} (number {number})"))
        if timing and timings.count(timing) > 1
        else program
        for number, (program, timing) in enumerate(zip(programs, timings, strict=True), 1)
    ]


def _program(timed: Timed, header: str, translator: Translator, notes: tuple[str, ...]) -> Program:
    source = _runnable(timed.source, translator)
    source, optional = unmarked(source if not header or BLOCK.search(source) else header + source, is_set_up=True)
    return Program(
        source,
        statement.NAME,
        notes=(*notes, timed.note) if timed.note else notes,
        timing=Timing("magic", f"{timed.timer.label} ({timed.remark})" if timed.remark else timed.timer.label),
        written=translator.modules,
        is_main=True,
        runs_once=timed.timer.runs_once,
        counts_import=statement.has_an_import(timed.timer.code),
        optional_lines=optional,
    )
