"""From `FILE` or `FILE::name` to a Workload."""

import ast
import difflib
import hashlib
import re
import tomllib
import warnings
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from bisector.data import data_folder
from bisector.errors import InputError
from bisector.model.question import Workload
from bisector.text import decode, read_bytes, read_text
from bisector.workload.imports import find_imports
from bisector.workload.notebook import notebook_source

HEADER = re.compile(r"^# /// script\s*\n((?:#(?: .*)?\n)*?)# ///\s*$", re.M)
CODING = re.compile(rb"\A(?:.*\n)?[ \t]*#.*?coding[:=][ \t]*([-\w.]+)")
Function = ast.FunctionDef | ast.AsyncFunctionDef


def bundled() -> dict[str, str]:
    """Each bundled workload's name and first line."""
    files = sorted(data_folder("workloads").glob("*.py"))
    return {file.name: (ast.get_docstring(ast.parse(read_text(file))) or "").split("\n")[0] for file in files}


def _locate(name: str) -> Path:
    path = Path(name).expanduser()
    if path.is_file():
        return path.absolute()
    if path.is_dir():
        raise InputError(f"The workload {name} is a folder. Give a Python file or a notebook.")
    known = bundled() if path.name == name else {}
    for option in (name, f"{name}.py"):
        if option in known:
            return data_folder("workloads") / option
    nearby = [file.name for file in path.parent.glob("*") if file.suffix in (".py", ".ipynb")]
    close = difflib.get_close_matches(path.name, [*nearby, *known], 1)
    hint = f"Did you mean {path.parent / close[0]}?" if close else "`bisector workloads` lists the bundled ones."
    raise InputError(f"There is no workload {name}. {hint}")


def source_of(path: Path) -> str:
    data = read_bytes(path)
    if path.suffix.lower() == ".ipynb":
        return notebook_source(decode(data), path.name)
    coding = CODING.match(data)
    return decode(data, coding[1].decode() if coding else "utf-8")


def parse(source: str, name: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        try:
            return ast.parse(source, name)
        except (SyntaxError, ValueError) as error:
            try:
                return ast.parse(source, name, feature_version=(3, 6))  # where `async` could be a name
            except (SyntaxError, ValueError):
                line = f" at line {error.lineno}" if isinstance(error, SyntaxError) and error.lineno else ""
                raise InputError(f"{name} has a syntax error{line}: {error.args[0]}. Mend it first.") from None


def top_level(body: Sequence[ast.stmt]) -> Iterator[ast.stmt]:
    """The statements that run on import, those inside `if`, `with` and `try` too."""
    for node in body:
        yield node
        if isinstance(node, ast.With | ast.Try | ast.If) and "__main__" not in ast.unparse(node).split("\n")[0]:
            yield from top_level([*node.body, *getattr(node, "orelse", [])])


def _function(tree: ast.Module, wanted: str, name: str, given: Sequence[str]) -> str | None:
    functions = {node.name: node for node in top_level(tree.body) if isinstance(node, Function)}
    found = functions.get(wanted or "workload")
    if found is None:
        names = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and type(node.ctx) is ast.Store}
        names |= {node.asname or node.name for node in ast.walk(tree) if isinstance(node, ast.alias)}
        if wanted and wanted not in names:
            raise InputError(f"{name} has no function {wanted}. It has: {', '.join(functions) or 'none'}.")
        return wanted or None
    positional = [*found.args.posonlyargs, *found.args.args]
    required = [arg.arg for arg in positional[: len(positional) - len(found.args.defaults)]]
    if (missing := [arg for arg in required if arg not in given]) and not found.decorator_list:
        raise InputError(f"{found.name}() in {name} is called without arguments. Give {missing[0]} a default.")
    return found.name


def _header(source: str, name: str) -> tuple[tuple[str, ...], str]:
    found = HEADER.search(source)
    try:
        table = tomllib.loads("\n".join(line[2:] for line in found[1].splitlines())) if found else {}
        requirements = tuple(str(Requirement(line)) for line in table.get("dependencies", []))
        return requirements, str(SpecifierSet(table.get("requires-python", "")))
    except (ValueError, TypeError) as error:
        raise InputError(f"The `# /// script` header of {name} is not valid: {error}") from None


def _named_files(tree: ast.Module, folder: Path) -> list[str]:
    words = {node.value for node in ast.walk(tree) if isinstance(node, ast.Constant) and type(node.value) is str}
    names = (str(word) for word in words if re.fullmatch(r"\w[\w ./-]{0,100}", str(word)))
    return sorted(name for name in names if (folder / name).is_file())


def fingerprint(path: Path) -> str:
    """A hash; for a large data file, its size."""
    if not path.is_file():
        return "missing"
    size = path.stat().st_size
    return f"{size} bytes" if size > 16 << 20 else hashlib.sha256(path.read_bytes()).hexdigest()[:16]


def read_workload(
    spec: str, args: Sequence[str] = (), keywords: Sequence[str] = (), under_test: Collection[str] = ()
) -> Workload:
    file, _, wanted = spec.partition("::")
    path = _locate(file)
    source = source_of(path)
    tree = parse(source, path.name)
    imports = find_imports(tree, path, under_test)
    data = _named_files(tree, path.parent)
    # Python would run it in the current folder; but data that is only beside the script shows where it lives.
    moved = any(not Path(name).exists() for name in data) and not any(Path(arg).exists() for arg in args)
    dependencies, requires_python = _header(source, path.name)
    return Workload(
        name=path.name + (f"::{wanted}" if wanted else ""),
        path=str(path),
        copy=f"{path.stem}.py",
        source=source,
        function=_function(tree, wanted, path.name, keywords),
        cwd=str(path.parent if moved else Path.cwd()),
        args=tuple(args),
        imports=tuple(sorted(imports.external)),
        dependencies=dependencies,
        requires_python=requires_python,
        indirect=imports.indirect,
        siblings=tuple((name, fingerprint(path.parent / name)) for name in sorted({*imports.siblings, *data})),
    )
