"""Tests that use pytest-benchmark's fixture: a folder, a file, or a node as pytest writes it."""

import ast
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from bisector.errors import InputError
from bisector.model.question import Timing
from bisector.model.suite import Suite
from bisector.probe.protocol import kept_pytest_options
from bisector.workload.forms.function import USUAL_NAME
from bisector.workload.python.idle import never_used
from bisector.workload.python.syntax import Function, is_main_guard, required_parameters, top_level
from bisector.workload.reproducer import Form, Program, Reproducer
from bisector.workload.suite_files import TIMED_FUNCTION, description, python_files, shown, text_of, tree_of

FIXTURES = frozenset({"benchmark", "benchmark_weave"})
REQUIRES = ("pytest", "pytest-benchmark>=3.1")
"""3.0 lacks options that the probe gives. It would be chosen for the years in which py-cpuinfo had no wheel."""
SETTINGS = ("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg")
WEAVES = re.compile(r"\bbenchmark(_weave|\.weave|\.patch)\b")
REQUIRES_TO_WEAVE = ("pytest", "pytest-benchmark[aspect]>=3.1")
"""The extra brings aspectlib."""
ASV_BENCHMARK = re.compile(r"^ +def (time|peakmem|track)_\w+\(self", re.MULTILINE)
ASKED_BY_NAME = re.compile(r"getfixturevalue\('(\w+)'\)")
TEST_FILE = re.compile(r"test_.*\.py|.*_test\.py")


def _read(reproducer: Reproducer) -> Program | None:
    path = reproducer.path.resolve()
    root = path if path.is_dir() else path.parent
    candidates = python_files(path) if path.is_dir() else [path] if path.suffix == ".py" else []
    conftests = _conftests(root, candidates)
    fixtures = _fixtures(conftests, FIXTURES)
    files = [file for file in candidates if file.name != "conftest.py" and _has_benchmarks(file, fixtures)]
    files += [file for file in candidates if file not in files and _inherits_benchmarks(file, files, fixtures)]
    if path.is_file() and (tree := tree_of(path)):
        if _names_a_plain_function(tree, reproducer.part):
            return None
        if not files:
            _refuse_plain_tests(tree, reproducer)
    if not files:
        return None
    names = tuple(str(file.relative_to(root)) for file in files)
    sources = (*files, *_conftests(root, files))
    return Program(
        description("pytest-benchmark", root, files),
        TIMED_FUNCTION,
        timing=Timing("benchmark", reproducer.part or reproducer.path.name),
        suite=Suite("pytest", str(root), shown(root), names, reproducer.part, _options(root)),
        notes=_about_asv([file for file in candidates if file not in files]),
        requires=REQUIRES_TO_WEAVE if any(WEAVES.search(text_of(file)) for file in sources) else REQUIRES,
        files=sources,
    )


def _about_asv(others: Sequence[Path]) -> tuple[str, ...]:
    file = next((file for file in others if ASV_BENCHMARK.search(text_of(file))), None)
    if file is None:
        return ()
    return (f"{file.name} seems to hold benchmarks for asv, which were not run. Give it as a further --workload.",)


def _up_to_the_project(folder: Path) -> Iterator[Path]:
    for place in (folder, *folder.parents):
        yield place
        if any((place / name).exists() for name in (*SETTINGS, "setup.py", ".git")):
            return


def _conftests(root: Path, files: Collection[Path]) -> list[Path]:
    """Those that pytest loads for these files."""
    inside = {folder for file in files for folder in file.parents if folder.is_relative_to(root)}
    return sorted(filter(Path.is_file, (folder / "conftest.py" for folder in {*inside, *_up_to_the_project(root)})))


def _options(root: Path) -> tuple[str, ...]:
    *_, project = _up_to_the_project(root)
    texts = (text_of(project / name) for name in SETTINGS if (project / name).is_file())
    return tuple(next(filter(None, map(kept_pytest_options, texts)), ()))


def _functions(tree: ast.Module) -> list[Function]:
    return [node for node in ast.walk(tree) if isinstance(node, Function)]


def _asks_for(function: Function, fixtures: Collection[str]) -> bool:
    asked = [parameter.arg for parameter in (*required_parameters(function), *function.args.kwonlyargs)]
    asked += ASKED_BY_NAME.findall(ast.unparse(function))
    return any(name in fixtures for name in asked)


def _is_a_fixture(function: Function) -> bool:
    return any("fixture" in ast.unparse(decorator).partition("(")[0] for decorator in function.decorator_list)


def _fixtures(files: Sequence[Path], known: frozenset[str]) -> frozenset[str]:
    """With those of these files that ask for one of them, however indirectly."""
    defined = [function for tree in filter(None, map(tree_of, files)) for function in _functions(tree)]
    defined = list(filter(_is_a_fixture, defined))
    while more := {function.name for function in defined if _asks_for(function, known)} - known:
        known |= more
    return known


def _has_benchmarks(file: Path, fixtures: frozenset[str]) -> bool:
    text = text_of(file)
    if not any(name in text for name in fixtures):
        return False
    tree = tree_of(file)
    if tree is None:  # it may be for a newer Python
        return TEST_FILE.fullmatch(file.name) is not None
    fixtures = _fixtures([file], fixtures)
    called = {ast.unparse(node.func).rpartition(".")[2] for node in ast.walk(tree) if isinstance(node, ast.Call)}
    tests = [node for node in _functions(tree) if node.name.startswith(("test", "bench")) and node.name not in called]
    of_classes = [node for node in _functions(tree) if _is_a_fixture(node) and "autouse" in ast.unparse(node)]
    return any(_asks_for(function, fixtures) for function in (*tests, *(of_classes if tests else ())))


def _inherits_benchmarks(file: Path, others: Collection[Path], fixtures: frozenset[str]) -> bool:
    """A test file may have its tests from a base class in another file."""
    tree = tree_of(file) if TEST_FILE.fullmatch(file.name) else None
    if tree is None or not any(isinstance(node, ast.ClassDef) and node.bases for node in tree.body):
        return False
    modules = {(node.module or "").rpartition(".")[2] for node in tree.body if isinstance(node, ast.ImportFrom)}
    homes = [*others, *(file.with_name(f"{module}.py") for module in modules if module)]
    return any(home.stem in modules and home.is_file() and _has_benchmarks(home, fixtures) for home in homes)


def _names_a_plain_function(tree: ast.Module, part: str) -> bool:
    """One that is called without pytest, as that of any other file."""
    functions = {node.name: node for node in top_level(tree.body) if isinstance(node, Function)}
    function = functions.get(part or USUAL_NAME)
    return function is not None and not required_parameters(function) and not _is_a_fixture(function)


def _refuse_plain_tests(tree: ast.Module, reproducer: Reproducer) -> None:
    """Run as a script, such a file would only define its tests, and pass any gate."""
    tests = [node for node in never_used(tree) if node.name.startswith(("test", "Test"))]
    imports = {alias.name for node in tree.body if isinstance(node, ast.Import) for alias in node.names}
    imports |= {node.module for node in tree.body if isinstance(node, ast.ImportFrom) and node.module}
    runs_itself = any(map(is_main_guard, tree.body))
    is_for_pytest = "pytest" in imports or TEST_FILE.fullmatch(reproducer.path.name)
    definitions = [node for node in tree.body if isinstance(node, Function | ast.ClassDef)]
    is_one_function = len(definitions) == 1 and "pytest" not in imports  # the usual rules then find it, or refuse
    if tests and is_for_pytest and not runs_itself and not is_one_function:
        name = reproducer.path.name
        raise InputError(
            f"No test in {name} uses the `benchmark` fixture. To time its tests as a whole, give "
            f"--command 'pytest {name}'."
        )


FORM = Form(".py", _read)
