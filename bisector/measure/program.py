"""A workload as the probe is told of it, with the paths that the process will see."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from bisector.measure.own_loop import line_in
from bisector.measure.view import View
from bisector.model import job
from bisector.model.candidate import Environment
from bisector.model.explaining import Tweak
from bisector.model.optional_lines import without
from bisector.model.plan import Plan
from bisector.model.question import Workload
from bisector.probe.protocol import Loop, Program, Suite
from bisector.text import read_text

PORT = re.compile(r"(?<!\$)\{port\}")


def program_for(
    workload: Workload,
    plan: Plan,
    view: View,
    environment: Environment,
    tweaks: Sequence[Tweak],
    files: Sequence[str] | None,
) -> Program:
    """With `files`, a suite's process loads those and opens no benchmark."""
    return Program(
        path=view.seen(workload.path),
        source=view.moved(without(_source(workload, environment), plan.conditions.left_out), is_code=True),
        function=workload.function,
        args=list(map(view.moved, workload.args)),
        shell=workload.shell,
        module=workload.module,
        is_main=workload.is_main,
        suite=_suite(workload, view, files),
        package_modules=environment.modules,
        after_import=[(tweak.module, tweak.statement) for tweak in tweaks if tweak.statement],
        prefix=view.prefix,
        runs_plans=plan.conditions.runs_plans,
        waits_for_all=plan.conditions.waits_for_all,
        loop=loop_for(plan.job.loop, view) if plan.job else None,
    )


def _source(workload: Workload, environment: Environment) -> str:
    """`--command 'python app.py'` runs the app.py of the commit."""
    path = environment.code.source_of(os.path.realpath(workload.path)) if environment.code else None
    if path is None or workload.shell:
        return workload.source
    return read_text(Path(path)) if os.path.isfile(path) else f"raise FileNotFoundError({Path(path).name!r})"


def with_its_port(program: Program, workload: Workload, port: int) -> Program:
    """In a file, `{port}` may be a Python f-string's own."""

    def filled(text: str) -> str:
        return PORT.sub(str(port), text)

    is_a_line = workload.command and Path(workload.path).stem == "command"
    program = program._replace(args=list(map(filled, program.args)))
    program = program._replace(source=filled(program.source)) if is_a_line or not workload.server else program
    return program._replace(is_a_client=True) if workload.server else program._replace(serves_on=port)


def loop_for(loop: job.Loop, view: View) -> Loop:
    file = view.seen(loop.file) if loop.file.startswith("/") else loop.file
    return Loop(file, line_in(loop, view.need.code), loop.head, loop.function, loop.calls, loop.rounds)


def _suite(workload: Workload, view: View, files: Sequence[str] | None) -> Suite | None:
    suite = workload.suite
    if suite is None:
        return None
    if files is not None:
        return Suite(suite.kind, view.seen(suite.root), suite.options, files)
    assert suite.benchmark
    return Suite(suite.kind, view.seen(suite.root), suite.options, [suite.benchmark.file], suite.benchmark.key)
