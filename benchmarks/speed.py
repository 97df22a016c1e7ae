"""The time to the confirmed answer and that of the whole run, from a cold cache, in turns with a shell loop.

python -m benchmarks.speed FOLDER... [--tries 3] [--link MB_PER_S] [--connection MB_PER_S] [-- OPTIONS]
python -m benchmarks.speed --script [--tries 3] [-- OPTIONS]

The shell loop gets a head start: it is told the Python, the releases, and each one's day. For each step it makes
a uv venv, installs, and runs the workload once. --script takes a made-up package in place of folders: a
script of 3 s becomes one of 12 s, at each of three places among 16 releases.
"""

import argparse
import compileall
import contextlib
import json
import os
import sys
import tempfile
import time
import timeit
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median

from uv import find_uv_bin

from benchmarks.bench import BISECTOR, call, project, table
from benchmarks.cases import bisect
from benchmarks.throttle import throttled
from bisector.activity import Activity
from bisector.cache import Cache
from bisector.environments.interpreter import obtain
from bisector.packages.uv import settings as uv_settings

ONE_RUN = """
import timeit, workload
def call():
    getattr(workload.workload(), "block_until_ready", int)()
call()
print(timeit.timeit(call, number=10))
"""
SCRIPT = "import demo\n\ndemo.work()\n"
RELEASES, STEPS, FAST, SLOW = 16, (3, 8, 13), 3, 12


def halve(count, timing):
    low, high = 0, count - 1
    limit = (timing(low) + timing(high)) / 2
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if timing(middle) > limit else (middle, high)
    return high


def shell_loop(folder, plan, python, scratch, variables):
    candidates, package = plan["candidates"], plan["package"]

    (settings := Path(scratch, "uv.toml")).write_text(uv_settings())  # as bisector's uv has
    variables = variables | {"UV_CONFIG_FILE": str(settings)}

    def timing(position):
        candidate, venv = candidates[position], Path(scratch, str(position))
        day = date.fromisoformat(candidate["date"][:10]) + timedelta(3)
        tools = [f"--exclude-newer-package={name}={max(day, date(2021, 1, 1))}" for name in ("setuptools", "wheel")]
        pins = [f"{package}=={candidate['version']}", "numpy"]
        pins += [f"jaxlib=={candidate['version']}"] * (package == "jax")
        for words in (["venv", "-p", python, venv], ["pip", "install", "-p", venv, *pins, *tools]):
            words += [f"--exclude-newer={day}"]
            call(find_uv_bin(), *words, cwd=scratch, UV_CACHE_DIR=f"{scratch}/uv", **variables).check_returncode()
        return float(call(venv / "bin/python", "-B", "-c", ONE_RUN, cwd=folder, PYTHONPATH="").stdout)

    return candidates[halve(len(candidates), timing)]["version"]


def race_on_a_case(folder, tries, words, variables):
    case = json.loads((folder / "case.json").read_text())
    ends = "--good", case["good"], "--bad", case["bad"]
    plan = json.loads(
        call(*BISECTOR, "run", "--workload", "workload.py", *ends, "--dry-run", "--json", cwd=folder).stdout
    )
    with contextlib.closing(Cache()) as cache:
        python = obtain(plan["pythons"][0], cache, Activity()).path
    return race(
        folder.name,
        tries,
        lambda scratch: bisect(folder, *words, BISECTOR_CACHE_DIR=scratch, **variables)[1],
        lambda scratch: shell_loop(folder, plan, python, scratch, variables),
    )


def race_on_a_script(step, tries, words):
    loops = 20_000_000
    a_second = loops / min(timeit.repeat(f"for i in range({loops}): i & 255", number=1))
    costs = [round(a_second * (FAST if minor < step else SLOW)) for minor in range(RELEASES)]
    with project(costs, code=lambda cost: f"def work():\n    for i in range({cost}):\n        i & 255\n") as demo:
        (demo.folder / "script.py").write_text(SCRIPT)

        def ours(scratch):
            command = demo.command("run", "--good=1.0", f"--bad=1.{RELEASES - 1}", *words, workload="script.py")
            done = call(*command, cwd=demo.folder, BISECTOR_CACHE_DIR=scratch)
            print(done.stderr, file=sys.stderr)
            return json.loads(done.stdout)

        def timing(scratch, minor):
            venv, uv = Path(scratch, str(minor)), [find_uv_bin(), f"--cache-dir={scratch}/uv"]
            install = ["pip", "install", "-p", venv, *demo.house.options, f"demo==1.{minor}"]
            for arguments in (["venv", "-p", sys.executable, venv], install):
                call(*uv, *arguments, cwd=scratch).check_returncode()
            began = time.monotonic()
            call(venv / "bin/python", "script.py", cwd=demo.folder).check_returncode()
            return time.monotonic() - began

        return race(f"step at 1.{step}", tries, ours, lambda scratch: f"1.{halve(RELEASES, partial(timing, scratch))}")


def race(title, tries, run, loop):
    """The median seconds to the answer, of the whole run and of the loop; and what each tool named."""
    to_the_answer = []

    def ours(scratch):
        result = run(scratch)
        to_the_answer.append(result["cost"]["seconds_to_answer"])
        return result["largest"]["first_bad"]

    tools = {"bisector": ours, "shell loop": loop}
    seconds, named = {name: [] for name in tools}, {name: set() for name in tools}
    for attempt in range(tries):
        for name in list(tools)[:: -1 if attempt % 2 else 1]:
            with tempfile.TemporaryDirectory() as scratch:
                os.sync()  # neither pays for what the other left unwritten
                began = time.monotonic()
                named[name].add(tools[name](scratch))
                seconds[name].append(time.monotonic() - began)
            print(f"{title}, {name}: {named[name]} in {seconds[name][-1]:.1f} s", file=sys.stderr, flush=True)
    names = [" or ".join(sorted(named[name])) for name in tools]
    return title, [median(to_the_answer), *(median(seconds[name]) for name in tools)], names


def main():
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="*")
    parser.add_argument("--script", action="store_true")
    parser.add_argument("--tries", type=int, default=3)
    parser.add_argument("--link", type=float, help="limit all downloads together")
    parser.add_argument("--connection", type=float, help="limit each connection")
    options = parser.parse_args(sys.argv[1:split])
    words = sys.argv[split + 1 :]
    compileall.compile_dir(Path(__file__).parents[1] / "bisector", quiet=1)  # as an installer does
    with throttled(options.link, options.connection) as variables:
        races = [race_on_a_case(folder, options.tries, words, variables) for folder in options.folders]
    races += [race_on_a_script(step, options.tries, words) for step in STEPS if options.script]
    rows, ratios = [], []
    for title, (answer, whole, loop), names in races:
        ratios.append((answer / loop, whole / loop))
        ours = f"{answer:.0f} s, {answer / loop:.2f}×", f"{whole:.0f} s, {whole / loop:.2f}×"
        rows.append([title, f"{loop:.0f} s", *ours, *names])
    means = [f"{geometric_mean(column):.2f}×" for column in zip(*ratios, strict=True)]
    rows.append(["geometric mean", "", *means, "", ""])
    table(["case", "shell loop", "to the answer", "whole run", "bisector names", "the loop names"], rows)


if __name__ == "__main__":
    main()
