"""Which of a session's inputs are run: not a second paste of it, and not what its author could not run either."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bisector.workload.ipython.cells import Cell
from bisector.workload.ipython.optional import is_a_fact, only_reads
from bisector.workload.python.syntax import is_python, parse

IMPORTS = re.compile(r"^ *(?:import|from)\s", re.MULTILINE)
TIMED = re.compile(r"^ *(?:(?:\w+ *= *)?%%?time|time(?:it)? +[\w-])", re.MULTILINE)
NO_CODE = re.compile(r"^ *(?:#|[!%]?(?:pip|conda) ).*| #[^'\"\n]*$", re.MULTILINE)
"""Comments and installs, in which two pastes name their versions."""


@dataclass(frozen=True)
class Inputs:
    cells: list[Cell]
    notes: tuple[str, ...]
    """They name each that is not run."""


def inputs_to_run(cells: Sequence[Cell], keeps_errors: bool) -> Inputs:
    """With `keeps_errors`, an error may be what the user came about."""
    pastes: list[list[Cell]] = []
    notes = []
    for paste in _pastes(cells):
        twin = next((earlier for earlier in pastes if _repeats(paste, earlier, earlier is pastes[-1])), None)
        if twin is None:
            pastes.append(paste)
            continue
        notes.append(f"From {paste[0].place(1)} on, the session repeats itself. It was run once.")
        if _code(paste) == _code(twin) and len(_worked(paste)) > len(_worked(twin)):
            twin[:] = paste  # an input that failed with one version only is no slip
    kept = [cell for paste in pastes for cell in paste]
    slips = [] if keeps_errors else [cell for cell in kept if _is_a_slip(cell)]
    if not any(map(_is_timed, _worked(kept))):
        slips = [cell for cell in slips if not _is_timed(cell)]  # or all the rest would be timed in its place
    notes += [f"The input at {cell.place(1)} was left out, since the session shows that it failed." for cell in slips]
    return Inputs([cell for cell in kept if cell not in slips], tuple(notes))


def _is_timed(cell: Cell) -> bool:
    return TIMED.search(cell.text) is not None


def _worked(cells: Sequence[Cell]) -> list[Cell]:
    return [cell for cell in cells if not cell.error]


def _is_a_slip(cell: Cell) -> bool:
    """Any other input that failed is run, and `optional.py` lets it fail. A notebook's may have been mended since."""
    if not cell.error or cell.number:
        return False
    if not is_python(cell.text) or "No module named" in cell.error:  # we would install the misspelt name
        return True
    return cell.error.startswith("NameError") and len(parse(cell.text, cell.file).body) == 1


def _pastes(cells: Sequence[Cell]) -> Iterator[list[Cell]]:
    """A new one begins where the prompts' numbers do not rise. Without numbers, where the first import comes again."""
    opening = next((_code([cell]) for cell in cells if IMPORTS.search(cell.text)), None)
    paste: list[Cell] = []
    for cell in cells:
        if paste and cell.prompt and paste[-1].prompt:
            is_new = cell.prompt <= paste[-1].prompt
        else:
            is_new = bool(paste and not cell.number and IMPORTS.search(cell.text)) and _code([cell]) == opening
        if is_new:
            yield paste
            paste = []
        paste.append(cell)
    if paste:
        yield paste


def _repeats(paste: Sequence[Cell], earlier: Sequence[Cell], follows_it: bool) -> bool:
    """It may begin afresh and stop sooner, or be only the end of the one that it follows. Either may have own slips."""
    is_timed, begins_afresh = any(map(_is_timed, paste)), any(IMPORTS.search(cell.text) for cell in paste)
    if not is_timed:
        return begins_afresh and _code(_worked(paste)) == _code(_worked(earlier))
    pairs = ((_code(paste), _code(earlier)), (_code(_worked(paste)), _code(_worked(earlier))))
    return any(
        new and ((begins_afresh and new == old[: len(new)]) or (follows_it and new == old[-len(new) :]))
        for new, old in pairs
    )


def _code(cells: Sequence[Cell]) -> list[str]:
    """Their lines that do something. Beside a timed line, one that only reads is not among them."""
    is_idle = only_reads if any(map(_is_timed, cells)) else is_a_fact
    found = []
    for line in (line.rstrip() for cell in cells for line in NO_CODE.sub("", cell.text).split("\n")):
        if is_python(line):
            found += [ast.unparse(statement) for statement in parse(line, "").body if not is_idle(statement)]
        else:
            found.append(line)
    return found
