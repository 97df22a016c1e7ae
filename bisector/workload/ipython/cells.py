"""Finds the cells in pasted text: without its prompts, its outputs and the Markdown around it."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, replace

from bisector.workload.python.syntax import is_python
from bisector.workload.reproducer import as_typed

Lines = list[tuple[int, str]]
"""Each with its number in the file."""

FENCED = re.compile(
    r"^ *(?P<fence>```+|~~~+) *(?P<language>[\w+-]*)[^\n`]*\n(?P<code>.*?)(?:^ *(?P=fence)|\Z)", re.M | re.S
)
INDENTED_OR_TIMED = re.compile(
    r"(?:^(?: {4}|\t).*\n*)+|^ *(?:In ?\[\d*\]: *)?%time(?:it)?(?: +-\w ?\d*)* +(?P<timed>.*)", re.MULTILINE
)
PYTHON_FENCE = re.compile(r"i?py(thon|con)?\d?(-repl|-console)?|jupyter", re.I)
ANNOUNCES_OUTPUT = re.compile(r"\W*(?:\w+ ){0,3}(?:outputs?|results?|prints|gives|traceback)\W*", re.I)
"""The line above a fence that holds output, whatever language it names."""
PROMPT = re.compile(r"\s*(?:In ?\[ *(?P<number>\d{0,9})[ *]*\]:|>>>(?= |$)) ?")
CONTINUATION = re.compile(r"\s*\.{3,}:? ?")
MAGIC = re.compile(r"\s*(?:[\w, ]+=\s*)?(?:%%?[A-Za-z]|![^=])|(?:timeit|time) +[\w-]")
TIMING_MAGIC = re.compile(r"\s*(?:\w+\s*=\s*)?%%?time")
CELL_MARK = re.compile(r"# ?(?:%%(?!\w)|In ?\[[\d ]*\]|<codecell>|COMMAND -----)")
"""As editors and exporters write between cells."""
PRINTED = re.compile(
    r"\s*(?:[\d.]+ ?(?:min|[nuµμm]?s)\b.* per loop|[\d,]+ loops?, (?:best|average) of|CPU times:|Wall time:"
    r"|The slowest run took|Compiler(?: time)? *:|Out ?\[\d*\]:)"
)
ERROR = re.compile(r"\s*(?:[\w.]+Error|[\w.]*Exception)(?::| +Traceback)")
TRACEBACK = re.compile(r"\s*(?:[\w.]+ +)?Traceback \(most recent call last\)")
RULE = re.compile(r"-{20,}\s*$")
"""IPython draws it above a traceback."""


@dataclass(frozen=True)
class Cell:
    text: str
    file: str
    first_line: int = 1
    number: int | None = None
    """In a notebook, among its code cells."""
    prompt: int | None = None
    """The number in its `In [1]:`."""
    has_output: bool = False
    error: str = ""
    """The line of its output which shows that it failed for its author."""

    def place(self, line: int) -> str:
        """Where the user finds that line of it."""
        cell = f"cell {self.number}, " if self.number else ""
        return f"{self.file}, {cell}line {self.first_line + line - 1}"


def looks_pasted(text: str) -> bool:
    """For a file that may as well be plain Python."""
    if is_python(text):  # `In [1]: x = 1` is an annotation to Python, and exporters write magics as calls
        return bool(PROMPT.match(text) or re.search(r"^[ \w=]*get_ipython\(\)\.(run_\w+_)?magic\(", text, re.M))
    return bool(FENCED.search(text)) or _has_marks(text)


def is_code(cell: Cell) -> bool:
    """A shell's prompt may look like Python's."""
    return bool(cell.text.strip()) and (is_python(cell.text) or _has_marks(cell.text))


def _has_marks(text: str) -> bool:
    return any(PROMPT.match(line) or MAGIC.match(line) for line in text.split("\n"))


def cells_in(text: str, file: str) -> list[Cell]:
    text = as_typed(text)
    cells: list[Cell] = []
    for first, block in _blocks(text):
        lines = list(enumerate(textwrap.dedent(block).split("\n"), first))
        has_prompts = not is_python(block) and any(PROMPT.match(line) for _, line in lines)
        cells += _of_transcript(lines, file) if has_prompts or PROMPT.match(block) else _of_plain_text(lines, file)
    return cells


def _blocks(text: str) -> Iterator[tuple[int, str]]:
    """The code, with the number of its first line. A fence that names no language may hold output."""
    fences = [] if is_python(text) else list(FENCED.finditer(text))
    if not fences or any(text.count(quotes, 0, fences[0].start()) % 2 for quotes in ('"""', "'''")):
        yield 1, text  # any fence is in one of its strings
        return
    prose_from = 0
    for fence in fences:
        yield from _code_in_prose(text, prose_from, fence.start())
        code, language = fence["code"], fence["language"]
        above, prose_from = text[prose_from : fence.start()].strip().rpartition("\n")[2], fence.end()
        may_be_python = language.lower() in ("", "text", "console")
        is_code = _has_marks(code) or (is_python(textwrap.dedent(code)) and re.search(r"\(|\bimport ", code))
        is_output = ANNOUNCES_OUTPUT.fullmatch(above) or TRACEBACK.match(code) or RULE.match(code.partition("\n")[0])
        if is_output and not (_has_marks(code) or is_python(textwrap.dedent(code))):
            continue
        if PYTHON_FENCE.fullmatch(language) or (may_be_python and is_code):
            yield text.count("\n", 0, fence.start("code")) + 1, code
    yield from _code_in_prose(text, prose_from, len(text))


def _code_in_prose(text: str, start: int, end: int) -> Iterator[tuple[int, str]]:
    """Markdown's indented blocks with a magic or a prompt, and a timed line that its author has not marked as code."""
    for found in INDENTED_OR_TIMED.finditer(text, start, end):
        if is_python(found["timed"]) if found["timed"] else _has_marks(found[0]):
            yield text.count("\n", 0, found.start()) + 1, found[0]


def _cell(lines: Lines, file: str) -> Cell:
    return Cell("\n".join(line for _, line in lines), file, lines[0][0])


def _error_in(output: list[str]) -> str:
    """An input that its author interrupted has not failed."""
    if any(line.startswith("KeyboardInterrupt") for line in output):
        return ""
    return next((line for sign in (ERROR, TRACEBACK) for line in reversed(output) if sign.match(line)), "")


def _of_transcript(lines: Lines, file: str) -> Iterator[Cell]:
    starts = [index for index, (_, line) in enumerate(lines) if PROMPT.match(line)]
    # What stands before the first prompt is a banner, or the code that the session goes on from.
    if starts[0] and is_python(_cell(lines[: starts[0]], file).text):
        yield _cell(lines[: starts[0]], file)
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=True):
        (number, first), *rest = lines[start:end]
        typed = [(number, PROMPT.sub("", first, count=1))]
        while rest and (prompt := CONTINUATION.match(rest[0][1])):
            number, line = rest.pop(0)
            typed.append((number, line[prompt.end() :]))
        if len(typed) == 1 and (more := _without_prompts(typed[0][1], rest, len(first) - len(typed[0][1]))):
            typed, rest = typed + more, rest[len(more) :]
        output = [line.strip() for _, line in rest if line.strip()[:1] not in ("", "#")]
        opening = PROMPT.match(first)
        count = int(opening["number"]) if opening and opening["number"] else None
        yield replace(_cell(typed, file), prompt=count, has_output=bool(output), error=_error_in(output))


def _without_prompts(first: str, rest: Lines, width: int) -> Lines:
    """The further lines of a cell that was copied from Jupyter, which marks only the first."""
    signs = (PRINTED, ERROR, TRACEBACK, RULE)
    count = next((index for index, (_, line) in enumerate(rest) if any(sign.match(line) for sign in signs)), len(rest))
    lines = rest[:count]
    if all(line.startswith(" " * width) or not line.strip() for _, line in lines):
        lines = [(number, line[width:]) for number, line in lines]
    elif not (first.startswith("%%") or first.rstrip().endswith(":") or not first.strip()):
        return []
    is_code = first.startswith("%%") or _has_marks(text := "\n".join([first, *(line for _, line in lines)]))
    return lines if is_code or is_python(text) else []


def _of_plain_text(lines: Lines, file: str) -> Iterator[Cell]:
    cell: Lines = []
    for index, (number, line) in enumerate(lines):
        is_output = PRINTED.match(line) and not is_python(line.strip())
        is_a_cell_magic = bool(cell) and cell[0][1].startswith("%%")
        ends = is_output or re.match(r"%%\w", line) or CELL_MARK.match(line)
        if cell and (ends or (is_a_cell_magic and _ends_a_cell_magic(cell, lines[index:]))):
            yield _cell(cell, file)
            cell = []
        if not is_output:
            cell.append((number, line))
    if cell:
        yield _cell(cell, file)


def _ends_a_cell_magic(cell: Lines, ahead: Lines) -> bool:
    """Where nothing marks its end and another timing follows, it ends with its paragraph."""
    line = ahead[0][1]
    if cell[-1][1].strip() or not line[:1].strip() or not any(text.strip() for _, text in cell[1:]):
        return False
    marks = (text for _, text in ahead if TIMING_MAGIC.match(text) or PRINTED.match(text) or CELL_MARK.match(text))
    return bool(TIMING_MAGIC.match(next(marks, ""))) and is_python("\n".join(text for _, text in cell[1:]))
