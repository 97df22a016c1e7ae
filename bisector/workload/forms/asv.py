"""A suite for asv: its asv.conf.json, a folder, a file, or `::` and a class or method."""

import ast
import os
import re
from pathlib import Path

from packaging.utils import canonicalize_name

from bisector.errors import InputError
from bisector.model.question import Timing
from bisector.model.suite import Suite
from bisector.probe.protocol import ASV_KIND
from bisector.workload.forms.function import USUAL_NAME
from bisector.workload.python.idle import never_used
from bisector.workload.python.syntax import Function, is_main_guard, top_level
from bisector.workload.reproducer import Form, Program, Reproducer
from bisector.workload.suite_files import (
    OF_A_SUITE,
    TIMED_FUNCTION,
    description,
    packages_around,
    python_files,
    shown,
    text_of,
    tree_of,
)

SETTINGS = ("asv.conf.json", "asv.conf.jsonc")
USUAL_FOLDER = "benchmarks"
"""asv's own default for `benchmark_dir`."""
STRING_OR_COMMENT = re.compile(r'("(?:\\.|[^"\\\n])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
SCRIPT_STATEMENTS = (ast.For, ast.While, ast.With)


def _read(reproducer: Reproducer) -> Program | None:
    path = reproducer.path.resolve()
    if settings := path if path.name in SETTINGS else _settings_in(path):
        path = _folder_named_in(settings)
        if not path.is_dir():
            raise InputError(f"{settings.name} has its benchmarks in {path}, which is no folder. Mend benchmark_dir.")
    settings = settings or _settings_around(path)
    root = _folder_named_in(settings) if settings else _root_without_settings(path)
    files = _files(path, reproducer.part, is_plainly_a_suite=bool(settings))
    if not files:
        return None
    files = _narrowed(files, root, reproducer.part)
    inits = {package / "__init__.py" for file in files for package in packages_around(file.parent)}
    suite = Suite(
        "asv",
        str(root),
        shown(root),
        tuple(str(file.relative_to(root)) for file in files),
        reproducer.part,
        options=_options(settings, root) if settings else (),
        project=canonicalize_name(_setting(settings, "project")) if settings else "",
    )
    return Program(
        description("asv", root, files),
        TIMED_FUNCTION,
        timing=Timing("benchmark", reproducer.part or reproducer.path.name),
        suite=suite,
        files=tuple(sorted({*files, *(init for init in inits if init.is_relative_to(root))})),
    )


def _settings_in(folder: Path) -> Path | None:
    return next(filter(Path.is_file, (folder / name for name in SETTINGS)), None)


def _settings_around(path: Path) -> Path | None:
    found = filter(None, map(_settings_in, path.parents))
    return next((settings for settings in found if path.is_relative_to(_folder_named_in(settings))), None)


def _setting(settings: Path, name: str) -> str:
    """The file is JSON with comments and spare commas, and only two plain strings are needed of it."""
    text = STRING_OR_COMMENT.sub(lambda found: found[1] or "", text_of(settings))
    found = re.search(rf"""["']?\b{name}["']?\s*:\s*["']([^"'\n]*)["']""", text)
    return found[1] if found else ""


def _options(settings: Path, root: Path) -> tuple[str, ...]:
    """For the variables that asv sets. A path from the root holds in a copy of the user's files too."""
    return f"project={_setting(settings, 'project')}", f"conf_dir={os.path.relpath(settings.parent, root)}"


def _folder_named_in(settings: Path) -> Path:
    return (settings.parent / (_setting(settings, "benchmark_dir") or USUAL_FOLDER)).resolve()


def _root_without_settings(path: Path) -> Path:
    folder = path if path.is_dir() else path.parent
    packages = packages_around(folder) or [folder]
    return next((package for package in reversed(packages) if OF_A_SUITE.match(package.name)), packages[-1])


def _files(path: Path, part: str, is_plainly_a_suite: bool) -> list[Path]:
    """Empty where it is no suite for asv."""
    if path.is_file():
        return [path] if path.suffix == ".py" and _is_of_a_suite(path, part, is_plainly_a_suite) else []
    everything = [file for file in python_files(path) if file.name not in ("__main__.py", "conftest.py", "setup.py")]
    with_benchmarks = [file for file in everything if _is_of_a_suite(file, "", is_plainly_a_suite)]
    if not with_benchmarks and not is_plainly_a_suite:
        return []
    # All of a package, as asv does, since a class may inherit its benchmarks. Elsewhere, a file may be a script.
    if (path / "__init__.py").is_file():
        return [file for file in everything if path in packages_around(file.parent)]
    return everything if is_plainly_a_suite else with_benchmarks


def _is_of_a_suite(file: Path, part: str, is_plainly_a_suite: bool) -> bool:
    """A script may have a function such as `time_it` too, but it calls that, or does other work."""
    tree = tree_of(file)
    if tree is None:
        return False
    functions = {node.name for node in top_level(tree.body) if isinstance(node, Function)}
    if (part or USUAL_NAME) in functions and not ASV_KIND.match(part):
        return False
    classes = [node for node in top_level(tree.body) if isinstance(node, ast.ClassDef)]
    methods = {node.name for owner in classes for node in owner.body if isinstance(node, Function)}
    if is_plainly_a_suite:
        return bool(classes) or any(map(ASV_KIND.match, functions))
    tree = ast.Module([node for node in tree.body if not _sets_an_attribute(node)], [])
    calls = (node.func for node in ast.walk(tree) if isinstance(node, ast.Call))
    called = {function.attr for function in calls if isinstance(function, ast.Attribute)}
    unused = {node.name for node in never_used(tree) if isinstance(node, Function)}
    if not any(map(ASV_KIND.match, unused | (methods - called))):
        return False
    return bool(part) or OF_A_SUITE.match(file.parent.name) is not None or not any(map(_does_work, tree.body))


def _sets_an_attribute(node: ast.stmt) -> bool:
    """As in `time_sum.params = [1, 2]`, which is no use of that function."""
    match node:
        case ast.Assign(targets=[ast.Attribute(value=ast.Name(id=name))]):
            return ASV_KIND.match(name) is not None
    return False


def _does_work(node: ast.stmt) -> bool:
    is_a_call = isinstance(node, ast.Expr) and isinstance(node.value, ast.Call) and "seed" not in ast.unparse(node)
    return is_a_call or is_main_guard(node) or isinstance(node, SCRIPT_STATEMENTS)


def _narrowed(files: list[Path], root: Path, part: str) -> list[Path]:
    """A part that begins with a module's name needs only that module, and only what that imports."""
    modules = {file: ".".join(file.relative_to(root).with_suffix("").parts) for file in files}
    return [file for file in files if f"{part}.".startswith(f"{modules[file]}.")] or files


FORM = Form(".py", _read)
