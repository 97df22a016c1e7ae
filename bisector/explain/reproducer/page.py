"""A script while it is being written: its imports, names and lines, and the finished text."""

import ast
import builtins
import itertools
import keyword
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from bisector.model.reproducer import FUNCTION, ScriptKind
from bisector.probe.protocol.recording import Public

MOST_LINES = 30
LONGEST_LINE = 100
"""An expression gets a name of its own where the line would be longer."""
INDENT = "    "
ALIASES = {
    "numpy": "np", "pandas": "pd", "tensorflow": "tf", "jax.numpy": "jnp", "polars": "pl", "pyarrow": "pa",
    "xarray": "xr", "cupy": "cp",
}  # fmt: skip
BRING_THEIR_MODULES = ("numpy", "pandas", "tensorflow")
"""Importing one of these imports the modules inside it too."""
STANDARD = ("copy", "datetime", "decimal", "operator", "pickle", "resource", "timeit")
SEEDS = {"numpy": "rng = np.random.RandomState(0)", "torch": "torch.manual_seed(0)"}
"""`RandomState` is in every release of NumPy, and gives the same numbers in each."""
TAKEN = {
    FUNCTION,
    "rng",
    "i",
    "n",
    "shape",
    "weight",
    "calls",
    "seconds",
    *ALIASES.values(),
    *STANDARD,
    *dir(builtins),
    *keyword.kwlist,
}
ENDINGS: dict[ScriptKind, tuple[str, ...]] = {
    "time": (
        f"{FUNCTION}()  # warm up",
        f"calls, seconds = timeit.Timer({FUNCTION}).autorange()",
        'print(f"VERSION{seconds / calls * 1e3:.4g} ms per call")',
    ),
    "first call": (
        f"seconds = timeit.timeit({FUNCTION}, number=1)",
        'print(f"VERSION{seconds * 1e3:.4g} ms for the first call")',
    ),
    "memory": (
        f"{FUNCTION}()",
        'print(f"VERSION{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MiB at the peak")',
    ),
}


@dataclass(eq=False)
class Section:
    """The set-up, the timed function or a callback."""

    lines: list[str] = field(default_factory=list)
    names: dict[str, str] = field(default_factory=dict)
    """What holds each call's result, each piece of data and each callback here."""


@dataclass
class Page:
    set_up: Section = field(default_factory=Section)
    timed: Section = field(default_factory=Section)
    imports: set[str] = field(default_factory=set)
    seeded: set[str] = field(default_factory=set)
    _names: set[str] = field(default_factory=set)

    def public(self, module: str, path: str = "") -> str:
        top, dot, inside = module.partition(".")
        if module == "builtins":
            return path
        module, inside = (top, dot + inside) if top in BRING_THEIR_MODULES else (module, "")
        self.imports.add(module)
        return ".".join(filter(None, (ALIASES.get(module, module) + inside, path)))

    def of(self, name: Public) -> str:
        return self.public(name.module, name.path)

    def seed(self, module: str) -> None:
        self.imports.add(module)
        self.seeded.add(module)

    def new_name(self, *wishes: str) -> str:
        numbered = (f"{wishes[0]}{number}" for number in itertools.count(2))
        taken = self._names | TAKEN | self.packages
        name = next(name for name in itertools.chain(wishes, numbered) if name not in taken)
        self._names.add(name)
        return name

    @property
    def packages(self) -> set[str]:
        return {module.partition(".")[0] for module in self.imports} - set(STANDARD)

    def text(self, kind: ScriptKind, versioned: Sequence[str]) -> str:
        """The first of the `versioned` modules that it imports has its version printed."""
        self.imports.add("resource" if kind == "memory" else "timeit")
        self.seeded |= self.packages & {"torch"}  # a layer's weights are random
        shown = next((module for module in versioned if module in self.packages), None)
        version = f"{shown} {{{self.public(shown, '__version__')}}}: " if shown else ""
        ending = [line.replace("VERSION", version) for line in ENDINGS[kind]]
        sections = (
            _imports(self.imports & set(STANDARD)),
            _imports(self.imports - set(STANDARD)),
            _tidy([*(SEEDS[module] for module in sorted(self.seeded)), *self.set_up.lines]),
            _tidy([f"def {FUNCTION}():", *indented(self.timed.lines)]),
            ['if __name__ == "__main__":', *indented(ending)],
        )
        text = "\n\n".join("\n".join(lines) for lines in sections if lines) + "\n"
        spacious = re.sub(r"(?m)^(def .*\n(?: .*\n)+)(?=\S)", r"\1\n", re.sub(r"(?<=\S)\ndef ", "\n\ndef ", text))
        forms = ("".join(map(_wrapped, one.splitlines(keepends=True))) for one in (spacious, text))
        return next((one for one in (*forms, spacious) if one.count("\n") <= MOST_LINES), text)


def indented(lines: Sequence[str]) -> list[str]:
    return [INDENT + line for line in lines]


def _wrapped(line: str) -> str:
    """A long line is broken inside its brackets, each time after the last of the outermost commas that fit."""
    depth, commas = 0, []
    for token in re.finditer(r'"[^"]*"|[][(){}]|, ', line):
        depth += (token[0] in "([{") - (token[0] in ")]}")
        commas += [(-depth, token.end())] if token[0] == ", " and depth else []
    margin, start, pieces = line[: len(line) - len(line.lstrip())] + INDENT, 0, []
    while len(line) - start > LONGEST_LINE:
        fitting = [comma for comma in commas if LONGEST_LINE // 3 < comma[1] - start <= LONGEST_LINE]
        if not fitting:
            break
        pieces.append(line[start : max(fitting)[1] - 1])
        start = max(fitting)[1]
    return f"\n{margin}".join([*pieces, line[start:]])


def _imports(modules: Collection[str]) -> list[str]:
    """`import jax.lax` names `jax` too."""
    plain = [module for module in modules if module not in ALIASES]
    needed = (one for one in modules if one in ALIASES or not any(other.startswith(f"{one}.") for other in plain))
    return [f"import {one} as {ALIASES[one]}" if one in ALIASES else f"import {one}" for one in sorted(needed)]


def tidy(code: str) -> str:
    """Without needless brackets. No text in a script has a quote in it."""
    return re.sub(
        r"(?<![\w.])\d{5,}\b(?![.'])", lambda found: f"{int(found[0]):_}", ast.unparse(ast.parse(code))
    ).replace("'", '"')


def _tidy(lines: Sequence[str]) -> list[str]:
    return [line for line in tidy("\n".join(lines)).splitlines() if line]


def importing(module: str) -> str:
    timing = 'print(f"{(time.perf_counter() - start) * 1e3:.4g} ms to import")'
    return f"import time\n\nstart = time.perf_counter()\nimport {module}\n{timing}\n"
