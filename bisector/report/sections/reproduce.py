"""Shell lines that rebuild one side and time it, for a maintainer who does not have bisector."""

import json
import re
import shlex
from collections.abc import Collection

from bisector.model.candidate import Side
from bisector.model.code import PACKED, Code
from bisector.model.forge import forge_page
from bisector.model.question import Check
from bisector.model.record import CheckRecord, Record
from bisector.model.suite import Benchmark, Suite
from bisector.options.printing import from_folder, shown_variable
from bisector.report.command_line import MASKED_SECRET, argument_words, index_words
from bisector.report.links import repository_of
from bisector.words import base_name

WITH_AN_OLD_PIP = ("3.6", "3.7", "3.8")
"""The pip that these bring may not know the platform tags of newer wheels."""
PORT = 8000
READS_ARGUMENTS = re.compile(r"argv|parse_(known_)?args")


def _install_words(record: Record, side: Side, venv: str, only: Collection[str] | None) -> list[str]:
    repository = repository_of(record, side) or "file:///path/to/the/repository"
    words = []
    loaded = {path for block in record.blocks for outcome in block.outcomes for path in outcome.loaded}
    for item in side.environment.installed:
        if only is not None and item.name not in only:
            continue
        if item.name in side.environment.from_base and loaded.isdisjoint(item.paths):
            continue  # a base environment holds hundreds of packages that have no part in it
        if item.version == PACKED:
            continue  # it is run from its folder
        pin = f"{item.name}=={item.version}"
        if item.build and (address := re.search(rf"^{re.escape(item.name)} @ (\S+)", side.environment.lock, re.M)):
            # An index may hold a stranger's package under that name.
            pin = f"./{base_name(address[1])}" if "file:" in address[1] else f"{item.name} @ {address[1]}"
            if (code := side.candidate.code) and address[1].startswith(f"file://{code.folder}"):
                pin = (f"./{venv}-code" if code.commit else ".") + address[1].removeprefix(f"file://{code.folder}")
        is_the_package = item.name == side.candidate.distribution
        words += side.candidate.source.install_words(pin, repository) if is_the_package else [pin]
    return words


def _with_its_own_tool(suite: Suite, benchmark: Benchmark, venv: str) -> str:
    if suite.kind == "pytest":
        return f"{venv}/bin/python -m pytest {shlex.quote(suite.address_of(benchmark))}"
    pattern = re.escape(benchmark.name.partition("(")[0])
    settings = json.dumps(
        {"version": 1, "project": venv, "repo": ".", "benchmark_dir": suite.shown_root, "environment_type": "existing"}
    )
    asv = f"{venv}/bin/asv"
    lines = (
        f"{venv}/bin/pip install asv && echo {shlex.quote(settings)} > {venv}.json",
        f"[ -e ~/.asv-machine.json ] || {asv} machine --yes --config {venv}.json",
        f'{asv} run --config {venv}.json --python="$PWD/{venv}/bin/python" -b {shlex.quote(pattern)}',
    )
    return "\n".join(lines)


def _running(check: Check, venv: str) -> str:
    """It times the workload, unless the metric asks only what that does."""
    workload, python = check.workload, f"{venv}/bin/python"
    arguments = f" {argument_words(workload.args)}".rstrip()
    time = "time " if check.metric.is_a_number else ""
    if workload.suite and workload.suite.benchmark:
        return _with_its_own_tool(workload.suite, workload.suite.benchmark, venv)
    if workload.shell:
        return f'{time}PATH="$PWD/{venv}/bin:$PATH" {shlex.join([*workload.shell, workload.copy])}{arguments}'
    if not workload.function:
        script = ["-m", workload.module] if workload.module else [workload.copy]
        return f"{time}{python} {shlex.join(script)}{arguments}"
    if not check.metric.is_a_number:
        file, function = (json.dumps(name, ensure_ascii=False) for name in (workload.copy, workload.function))
        code = f"import runpy; print(runpy.run_path({file})[{function}]())"
        return f"{python} {shlex.join(['-c', code])}{arguments}"
    module = workload.module or workload.copy.removesuffix(".py")
    if workload.is_main and "__main__" in workload.source:
        setup = f"names = dict(__name__='__main__'); exec(open({workload.copy!r}).read(), names)"
        setup += f"; f = names[{workload.function!r}]; f()"
    elif all(name.isidentifier() for name in module.split(".")):
        setup = f"from {module} import {workload.function} as f; f()"
    else:
        setup = f"import runpy; f = runpy.run_path({workload.copy!r})[{workload.function!r}]; f()"
    if workload.args or READS_ARGUMENTS.search(workload.source):  # it would otherwise see those of timeit
        argv = repr([workload.copy, *workload.args])
        if MASKED_SECRET.search(argv):
            argv = f"list(map(__import__('os').path.expandvars, {argv}))"
        setup = f"import sys; sys.argv = {argv}; {setup}"
    return f"{python} {shlex.join(['-m', 'timeit', '-s', setup, 'f()'])}"


def _serving(check: Check, venv: str) -> list[str]:
    """The lines that run the workload, with its server or as far as its steps."""
    server, running = check.workload.server, _running(check, venv)
    if check.plan.job:
        return ["# Compare the pace of its steps, and stop it with Ctrl-C.", running.removeprefix("time ")]
    if server is None:
        return [running]
    files = shlex.join([server.copy, *([check.workload.copy] if check.workload.shell else [])])
    return [
        f"export PORT={PORT}; sed -i 's/{{port}}/{PORT}/g' {files}",
        f'PATH="$PWD/{venv}/bin:$PATH" setsid bash {server.copy} & server=$!',
        f"until (: < /dev/tcp/127.0.0.1/{PORT}) 2> /dev/null; do sleep 1; done",
        running.replace("{port}", str(PORT)),
        "kill -- -$server; wait $server",
    ]


def _export(variable: str) -> str:
    is_shown = "=" in shown_variable(variable)
    name = " ".join(variable.partition("=")[0].split())
    return f"export {shlex.quote(variable)}" if is_shown else f"# Export {name} first, as it was in the run."


def _clone(measured: CheckRecord, code: Code, venv: str) -> list[str]:
    """The reader's own checkout stays as it is."""
    origin = forge_page(measured.record.question.repo or "") or "$(git rev-parse --show-toplevel)"
    return [f'git clone -q "{origin}" {venv}-code && git -C {venv}-code checkout -q {code.commit}']


def _in_the_clone(check: Check, code: Code, venv: str) -> list[str]:
    """The modules beside a workload are its own, unless it lies at the top among the project's."""
    workload, inside = check.workload, from_folder(check.workload.cwd, code.folder)
    folder = shlex.quote(f"{venv}-code" if inside.startswith((".", "/", "$")) else f"{venv}-code/{inside}")
    is_the_project = workload.suite or (workload.command and not (workload.shell or workload.server))
    is_at_the_top = workload.path == f"{code.folder}/{base_name(workload.path)}"
    beside = [name for name, _ in workload.siblings if not (is_at_the_top or name.startswith("..") or workload.command)]
    files = [] if is_the_project else [workload.copy, *beside, *([workload.server.copy] if workload.server else [])]
    copying = [f"cp --parents {shlex.join(files)} {folder}"] if files else []
    return [*copying, f'ln -s "$PWD/{venv}" {folder}/ && cd {folder}', *_serving(check, venv), "cd -"]


def installing_lines(record: Record, side: Side, venv: str, only: Collection[str] | None = None) -> list[str]:
    """With `only` those packages, the user's own indexes are left out too."""
    minor = side.environment.minor
    upgrade = f" && {venv}/bin/pip install -U pip" if minor in WITH_AN_OLD_PIP else ""
    words = [*(index_words(record.question.indexes) if only is None else ()), *_install_words(record, side, venv, only)]
    return [f"python{minor} -m venv {venv}{upgrade}", f"{venv}/bin/pip install --no-deps {shlex.join(words)}"]


def reproducing_lines(measured: CheckRecord, side: Side, venv: str) -> list[str]:
    record = measured.record
    code = side.candidate.code if side.candidate.code and side.candidate.code.commit else None
    return [
        f"# {side.candidate.id}",
        *(_clone(measured, code, venv) if code else ()),
        *installing_lines(record, side, venv),
        *map(_export, record.question.env),
        *(f"export {name}={value}" for name, value in measured.plan.variables.items()),
        *(_in_the_clone(measured.check, code, venv) if code else _serving(measured.check, venv)),
    ]
