"""Translates cells to Python. IPython's own transformer finds the magics, and each gets its meaning here."""

import ast
import io
import re
import textwrap
import tokenize
from dataclasses import dataclass, field
from typing import Any

from bisector.errors import InputError
from bisector.workload.ipython.cells import Cell
from bisector.workload.ipython.optional import END, Kind, kind_of, marked
from bisector.workload.python.editing import replaced, text_of, with_statements
from bisector.workload.python.syntax import Function, is_python, parse
from bisector.workload.shell.command import Command, python_call
from bisector.workload.shell.parser import commands_in

MARK = "_timed_magic_"
"""With its index, it stands where a `%time` or `%timeit` stood."""
TIMERS = ("time", "timeit")
TIMER_OPTIONS = re.compile(r"(?:\s*(?:-[qotc]*[nrp]\s*\d+|-v\s*\w+|-[qotc]+|--no-raise-error)(?=\s|$))*\s*")
PROFILERS = ("prun", "memit", "lprun", "mprun", "pyinstrument", "snakeviz")
PROFILER_OPTIONS = re.compile(r"(?:\s*-[nrpfmsTDliut]\s*[\w.]+|\s*-[qoc]\b)*\s*")
WITHOUT_PERCENT = re.compile(r"(?:timeit|time|prun|pip|conda|cd|ls|pwd|run|load_ext|matplotlib) +[^\s=(]")
"""IPython takes a magic without its `%` where the line is no Python."""
NOT_CODE = re.compile(r"(?:html|HTML|markdown|latex|svg|SVG|javascript|js|script false)\b")
SHELL_CELL = re.compile(r"(?:bash|sh|system|sx|!|script (?:ba)?sh)(?:\s|$)")
PYTHON_IN_BRACES = re.compile(r"\{[^\s{}][^{}\n]*\}")
"""IPython fills it in before the shell sees the line."""
RUNS_PYTHON = re.compile(r"(?:^|[ /])(?:python[\d.]*|ipython|pytest|torchrun|accelerate) (?!-m pip|-V|--version)|^\./")
ONLY_NAMES_PROGRAMS = re.compile(r"\b(?:pip3?|conda|mamba|apt|apt-get|which|echo) ")
HOLD_NO_WORK = ("env", "set_env", "config", "pip", "conda", "pinfo", "pinfo2")
READS_A_CLOCK = re.compile(r"\btimeit(?:\.repeat)?\(|\b(?:time|perf_counter|monotonic|default_timer|now)\(\)\s*-")
SHOW = "__import__('sys').displayhook"
CALL = re.compile(r"\w\(.*\)")


@dataclass(frozen=True)
class Timer:
    """A `%time` or `%timeit`, or its cell form."""

    label: str
    place: str
    code: str
    set_up: str
    """What follows `%%timeit` in its own line."""
    is_timeit: bool
    runs_once: bool
    """Its author ran it once after its set-up, so it may not bear a second run."""
    kept_as: str
    """The left side of `t = %timeit -o f()`."""


@dataclass
class Translator:
    cells: list[Cell]
    shows_values: bool = False
    """Each cell's last value is printed, as a session would show it."""
    timers: list[Timer] = field(default_factory=list)
    modules: dict[str, str] = field(default_factory=dict)
    """The source of each that `%%writefile` makes."""
    futures: list[str] = field(default_factory=list)
    """The imports from `__future__`. Each cell may have them, and a file only at its start."""
    _times_in_a_function: bool = False

    def python(self) -> str:
        sources = ((cell, self._translated(cell)) for cell in self.cells)
        return "\n\n".join(self._shown(self._marked(source, cell)) for cell, source in sources if source) + "\n"

    def _marked(self, source: str, cell: Cell) -> str:
        """Whatever may lead to a timed line, or reads a clock, has to run."""
        functions = (node for node in ast.walk(parse(source, cell.file)) if isinstance(node, Function))
        self._times_in_a_function |= MARK in source and any(MARK in ast.unparse(node) for node in functions)
        is_needed = self._times_in_a_function or MARK in source or READS_A_CLOCK.search(source)
        return marked(source, cell, self._kind_of, has_failed=bool(cell.error) and not is_needed)

    def _kind_of(self, statement: ast.stmt, has_output: bool) -> Kind | None:
        kind = kind_of(statement, has_output)
        text = ast.unparse(statement) if kind else ""
        if text.startswith(MARK):  # in the set-up of a later one, a `%timeit` has only shown its time
            timer = self.timers[int(text.removeprefix(MARK))]
            body = parse(timer.code, timer.place).body
            only_shows = timer.is_timeit and not (timer.kept_as or timer.set_up) and len(body) == 1
            kind = kind_of(body[0], has_output=True) if only_shows else None
        return None if READS_A_CLOCK.search(text) or (kind == "call" and self._times_in_a_function) else kind

    def _shown(self, source: str) -> str:
        """A last value that is a time is always shown. Another is not, where showing it would be timed as work."""
        match parse(source, "The cell").body[-1:]:
            case [ast.Expr() as last] if not source.removesuffix(END).rstrip().endswith(";"):
                text = text_of(source, last)
                if (self.shows_values and not text.startswith(MARK)) or READS_A_CLOCK.search(text):
                    is_printed = re.match(r"(print|display)\(", text)
                    return source if is_printed else replaced(source, last, f"{SHOW}(({text}))")
        return source

    def _translated(self, cell: Cell) -> str:
        cell = _tidy(cell)
        source = self._without_futures(_transformed(cell))
        found = [(node, call) for node in ast.walk(parse(source, cell.file)) if (call := _ipython_call(node))]
        edits = []
        for node, (method, arguments) in sorted(found, key=lambda each: getattr(each[0], "lineno", 0)):
            assert isinstance(node, ast.stmt)
            kept_as = text_of(source, node.targets[0]) if isinstance(node, ast.Assign) else ""
            edits.append((node, self._meaning(method, arguments, kept_as, cell, node.lineno)))
        for node, code in reversed(edits):
            source = with_statements(source, node, code or "pass")
        return source.strip("\n") if source.strip() != "pass" else ""

    def _without_futures(self, source: str) -> str:
        for node in reversed(parse(source, "The cell").body if "__future__" in source else []):
            if isinstance(node, ast.ImportFrom) and node.module == "__future__":
                self.futures.append(ast.unparse(node))
                source = replaced(source, node, "pass")
        return source

    def _inner(self, code: str, cell: Cell, line: int) -> str:
        return self._translated(Cell(code, cell.file, cell.first_line + line - 1, cell.number))

    def _meaning(self, method: str, arguments: list[str], kept_as: str, cell: Cell, line: int) -> str:
        if method in ("system", "getoutput"):
            return self._shell(arguments[0], cell, line)
        name, _, rest = " ".join(arguments[:2]).strip().partition(" ")
        body = arguments[2] if method == "run_cell_magic" else None
        typed = f"{'%' if body is None else '%%'}{name} {rest}".strip()
        if name in TIMERS:
            return self._timer(typed, body, kept_as, cell, line)
        if name in PROFILERS:
            code = self._inner(PROFILER_OPTIONS.sub("", rest, count=1), cell, line)
            return f"{code}\n{self._inner(body, cell, line + 1)}".strip() if body else _kept(code, kept_as)
        if body is not None:
            return self._cell_magic(name, rest, body, cell, line)
        if name in ("env", "set_env") and (setting := re.fullmatch(r"(\w+)[= ](.*)", rest)):
            return f"__import__('os').environ[{setting[1]!r}] = {setting[2]!r}"
        if name == "mkdir":
            return self._shell(f"mkdir {rest}", cell, line)
        if name in ("cd", "pushd"):
            folder = rest.removeprefix("-q").strip().strip("'\"")
            return f"_change_folder({folder!r})"
        if name == "run" or (name not in HOLD_NO_WORK and CALL.search(rest)):
            raise _untimed(typed, cell.place(line))
        return ""

    def _timer(self, typed: str, body: str | None, kept_as: str, cell: Cell, line: int) -> str:
        name, _, rest = typed.partition(" ")
        options = TIMER_OPTIONS.match(rest)
        assert options
        earlier = len(self.timers)
        first = self._inner(rest[options.end() :], cell, line)
        code, set_up = (first, "") if body is None else (self._inner(body, cell, line + 1), first)
        if len(self.timers) > earlier or not parse(code, cell.file).body:  # the timers inside it say more
            return f"{set_up}\n{code}".strip()
        is_timeit = name.endswith("timeit")
        counts = dict(re.findall(r"([nr])\s*(\d+)", options[0]))
        runs_once = not is_timeit or (counts.get("n") == "1" and (counts.get("r") == "1" or bool(set_up)))
        saved = re.search(r"-v\s*(\w+)", options[0])
        kept_as = saved[1] if saved else kept_as
        statements = [text.strip() for text in (body or "").split("\n") if text.strip()[:1] not in ("", "#")]
        label = " ".join([typed, "; ".join(statements)]).strip()
        self.timers.append(Timer(label, cell.place(line), code, set_up, is_timeit, runs_once, kept_as))
        return f"{MARK}{len(self.timers) - 1}"

    def _cell_magic(self, name: str, rest: str, body: str, cell: Cell, line: int) -> str:
        if name == "capture":
            return self._inner(body, cell, line + 1)
        if name in ("writefile", "file") and rest:
            return self._written(rest, body, cell)
        if SHELL_CELL.match(f"{name} {rest}"):
            return self._shell(body, cell, line + 1)
        if not NOT_CODE.match(f"{name} {rest}"):
            raise _untimed(f"%%{name} {rest}".strip(), cell.place(line))
        return ""

    def _written(self, options: str, body: str, cell: Cell) -> str:
        appends = options.startswith(("-a ", "--append "))
        file = (options.partition(" ")[2] if appends else options).strip().strip("'\"")
        module = file.removesuffix(".py")
        if module != file and module.isidentifier():
            self.modules[module] = self.modules.get(module, "") + body if appends else body
            return f"_write_module({file!r}, {self.modules[module]!r})"
        return f"with open({file!r}, {'a' if appends else 'w'!r}, encoding='utf-8') as _file: _file.write({body!r})"

    def _shell(self, text: str, cell: Cell, first_line: int) -> str:
        """Only its `mkdir` is run, since that decides where the code after it writes."""
        folders = []
        for command in commands_in(PYTHON_IN_BRACES.sub(lambda found: "_" * len(found[0]), text)):
            if self._is_work(command):
                typed = text.split("\n")[command.line - 1].strip()
                raise _untimed(
                    typed, cell.place(first_line + command.line - 1), "Give it as --command, or take it out."
                )
            if command.words[0] == "mkdir":
                folders.append(text[command.start : command.end].removeprefix("mkdir").replace("\\\n", ""))
        return "; ".join(f"_make_folders({words.strip()!r})" for words in folders)

    def _is_work(self, command: Command) -> bool:
        """A program that is named like an import is taken for that package's own."""
        line = " ".join(command.run)
        if not line or ONLY_NAMES_PROGRAMS.search(line):
            return False
        if RUNS_PYTHON.search(line) or (command.document and python_call(command.run)):
            return True
        imported = re.compile(rf"^\s*(?:import|from)\s+{re.escape(command.run[0])}\b", re.MULTILINE)
        return any(imported.search(other.text) for other in self.cells)


def _untimed(work: str, place: str, next_step: str = "Write it as plain Python, or take it out.") -> InputError:
    return InputError(f"{place} has work in `{work}`, which cannot be run here and would go untimed. {next_step}")


def _kept(code: str, kept_as: str) -> str:
    return with_its_value_in(code, kept_as) if kept_as else code


def with_its_value_in(code: str, name: str) -> str:
    match parse(code, "The timed code").body[-1:]:
        case [ast.Expr() as last]:
            return replaced(code, last, f"{name} = {text_of(code, last)}")
    return f"{code}\n{name} = None"


def _tidy(cell: Cell) -> Cell:
    """It begins with its first line of code, so that the transformer keeps the lines' numbers."""
    lines = textwrap.dedent(cell.text).split("\n")
    start = next((index for index, line in enumerate(lines) if line.strip()), 0)
    code = next((index for index, line in enumerate(lines) if line.strip()[:1] not in ("", "#")), 0)
    if lines[code].startswith("%%"):  # Colab and editors put comments above it
        start = code
    if not is_python(cell.text):
        lines = [f"%{line}" if WITHOUT_PERCENT.match(line) and not is_python(line) else line for line in lines]
    return Cell("\n".join(lines[start:]), cell.file, cell.first_line + start, cell.number)


def _by_ipython(text: str) -> str:
    """As its `transform_cell`, which also ends a line at a form feed or U+2028. Python does not."""
    from IPython.core.inputtransformer2 import TransformerManager  # late, since it takes a quarter of a second

    manager: Any = TransformerManager()  # type: ignore[no-untyped-call]
    text = text.removesuffix("\n") + "\n"
    for transform in manager.cleanup_transforms + manager.line_transforms:
        text = "".join(transform(io.StringIO(text).readlines()))
    return "".join(manager.do_token_transforms(io.StringIO(text).readlines()))


def _transformed(cell: Cell) -> str:
    if is_python(cell.text):
        return cell.text
    try:
        source = _by_ipython(cell.text)
        if not is_python(source):
            ast.parse(source)
    except (SyntaxError, ValueError, RuntimeError, tokenize.TokenError) as error:
        lines = cell.text.split("\n")
        line = min(getattr(error, "lineno", None) or 1, len(lines))
        raise InputError(
            f"{cell.place(line)} has a syntax error: {error.args[0]}. Mend `{lines[line - 1].strip()}`, "
            "or take it out if it is output."
        ) from None
    return source


def _ipython_call(node: ast.AST) -> tuple[str, list[str]] | None:
    """The method and arguments of a statement that the transformer writes for a magic or a `!` line."""
    if not isinstance(node, ast.Expr | ast.Assign):
        return None
    match node.value:
        case ast.Call(func=ast.Attribute(value=ast.Call(func=ast.Name(id="get_ipython")), attr=method), args=given):
            texts = [item.value for item in given if isinstance(item, ast.Constant) and isinstance(item.value, str)]
            counts = {"run_cell_magic": 3, "run_line_magic": 2, "magic": 1, "system": 1, "getoutput": 1}
            if len(texts) == len(given) == counts.get(method):
                return method, texts
    return None
